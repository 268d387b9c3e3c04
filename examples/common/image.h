/* Reading and writing pictures. A call that fails has printed why, and returns false. */
#ifndef EXAMPLES_IMAGE_H
#define EXAMPLES_IMAGE_H

#include <stddef.h>
#include <stdint.h>

/* 1 GiB as RGBA. A file that claims more is refused from its header. */
#define IMAGE_MAX_PIXELS ((size_t)1 << 28)

typedef struct image {
    uint8_t *pixels; /* packed rows, top first */
    size_t width, height;
    unsigned channels; /* bytes in a pixel: 1 for grey, 3 for RGB, 4 for RGBA */
    bool opaque;       /* the fourth byte means nothing, and is not written */
    uint8_t *exif;     /* or NULL; it says which way up a camera's picture is */
    size_t exif_bytes;
} image;

/* Reads a PNG or a JPEG, whatever its name, as RGBA. Values are the file's own, scaled to 8 bits,
 * with no gamma or colour profile applied. */
bool image_read(const char *path, image *picture);

/* Writes a PNG. An existing file is replaced only once the new one is complete, and never if
 * neither its name nor its content is a PNG's. */
bool image_write_png(const char *path, const image *picture);

void image_free(image *picture);

#endif
