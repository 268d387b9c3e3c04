/* PNG through libpng's full interface, since its simplified one applies gamma. */
#include "codec.h"
#include "report.h"

#include <errno.h>
#include <png.h>
#include <string.h>

static void fail_reading(png_structp png, const char *message)
{
    const char *path = png_get_error_ptr(png);
    FILE *file = png_get_io_ptr(png);
    if (file && feof(file))
        complain("%s: damaged PNG: the file is truncated", path);
    else
        complain("%s: damaged PNG: %s", path, message);
    png_longjmp(png, 1);
}

static void fail_writing(png_structp png, const char *message)
{
    FILE *file = png_get_io_ptr(png);
    complain("cannot write %s: %s", (const char *)png_get_error_ptr(png),
             file && ferror(file) ? strerror(errno) : message);
    png_longjmp(png, 1);
}

/* Warnings are about chunks that do not change the pixels. */
static void ignore_warning(png_structp, const char *) {}

static bool read_pixels(png_structp png, png_infop info, const char *path, image *picture)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT); /* tRNS is "ancillary" */
    png_read_info(png, info);
    if (!image_allocate(picture, path, png_get_image_width(png, info),
                        png_get_image_height(png, info)))
        return false;
    picture->opaque = !(png_get_color_type(png, info) & PNG_COLOR_MASK_ALPHA) &&
                      !png_get_valid(png, info, PNG_INFO_tRNS);

    png_set_expand(png);
    png_set_scale_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, 0xff, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < picture->height; y++)
            png_read_row(png, picture->pixels + 4 * picture->width * y, NULL);
    png_read_end(png, info);

    png_bytep exif;
    png_uint_32 exif_bytes;
    return !png_get_eXIf_1(png, info, &exif_bytes, &exif) ||
           image_keep_exif(picture, path, exif, exif_bytes);
}

bool png_decode(FILE *file, const char *path, image *picture)
{
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, (void *)path, fail_reading, ignore_warning);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    bool read = info ? read_pixels(png, info, path, picture) : complain("no memory for libpng");
    png_destroy_read_struct(&png, &info, NULL);
    return read;
}

static int colour_type(const image *picture)
{
    if (picture->channels == 1)
        return PNG_COLOR_TYPE_GRAY;
    return picture->channels == 3 || picture->opaque ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_RGBA;
}

static bool write_pixels(png_structp png, png_infop info, const image *picture)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* At the default level, compressing takes far longer than all the rest of the job. */
    png_set_compression_level(png, 3);
    png_set_IHDR(png, info, (png_uint_32)picture->width, (png_uint_32)picture->height, 8,
                 colour_type(picture), PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    if (picture->exif)
        png_set_eXIf_1(png, info, (png_uint_32)picture->exif_bytes, picture->exif);
    png_write_info(png, info);

    if (picture->channels == 4 && picture->opaque)
        png_set_filler(png, 0, PNG_FILLER_AFTER);
    for (size_t y = 0; y < picture->height; y++)
        png_write_row(png, picture->pixels + picture->channels * picture->width * y);
    png_write_end(png, NULL);
    return true;
}

bool png_encode(FILE *file, const char *path, const image *picture)
{
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, (void *)path, fail_writing, ignore_warning);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    bool written = info ? write_pixels(png, info, picture) : complain("no memory for libpng");
    png_destroy_write_struct(&png, &info);
    return written;
}
