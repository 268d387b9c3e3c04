#include "codec.h"
#include "report.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PNG_FIRST_BYTE = 0x89, JPEG_FIRST_BYTE = 0xff };

bool image_allocate(image *picture, const char *path, size_t width, size_t height)
{
    if (width > IMAGE_MAX_PIXELS / height)
        return complain("%s: too large: %zu x %zu is more than %zu pixels", path, width, height,
                        IMAGE_MAX_PIXELS);
    picture->width = width;
    picture->height = height;
    picture->channels = 4;
    picture->pixels = malloc(4 * width * height);
    return picture->pixels || complain("%s: no memory for %zu x %zu pixels", path, width, height);
}

bool image_keep_exif(image *picture, const char *path, const uint8_t *exif, size_t bytes)
{
    picture->exif = malloc(bytes);
    if (!picture->exif)
        return complain("%s: no memory for its Exif data", path);
    memcpy(picture->exif, exif, bytes);
    picture->exif_bytes = bytes;
    return true;
}

void image_free(image *picture)
{
    free(picture->pixels);
    free(picture->exif);
    *picture = (image){0};
}

static bool decode(FILE *file, const char *path, image *picture)
{
    /* One byte tells the formats apart, and can be put back even into a pipe. */
    int first = getc(file);
    switch (first == EOF ? EOF : ungetc(first, file)) {
    case PNG_FIRST_BYTE:
        return png_decode(file, path, picture);
    case JPEG_FIRST_BYTE:
        return jpeg_decode(file, path, picture);
    case EOF:
        return complain("%s: %s", path, ferror(file) ? strerror(errno) : "the file is empty");
    default:
        return complain("%s: not a PNG or JPEG picture", path);
    }
}

bool image_read(const char *path, image *picture)
{
    *picture = (image){0};
    FILE *file = fopen(path, "rbe");
    if (!file)
        return complain("%s: %s", path, strerror(errno));
    bool read = decode(file, path, picture);
    fclose(file);
    if (!read)
        image_free(picture);
    return read;
}

static bool cannot_write(const char *path)
{
    return complain("cannot write %s: %s", path, strerror(errno));
}

/* Closes the descriptor, whatever happens. */
static bool encode(int descriptor, const char *path, const image *picture)
{
    FILE *file = fdopen(descriptor, "wb");
    if (!file) {
        cannot_write(path);
        close(descriptor);
        return false;
    }
    bool written = png_encode(file, path, picture);
    return fclose(file) == 0 ? written : written && cannot_write(path);
}

/* Writes a new file beside `target`, and renames it over that. */
static bool replace(const char *target, mode_t mode, const char *path, const image *picture)
{
    const char *slash = strrchr(target, '/');
    char *temporary;
    if (asprintf(&temporary, "%.*s.png-XXXXXX", slash ? (int)(slash + 1 - target) : 0, target) < 0)
        return cannot_write(path);

    int descriptor = mkostemp(temporary, O_CLOEXEC);
    bool written = false;
    if (descriptor < 0) {
        cannot_write(path);
    } else {
        fchmod(descriptor, mode); /* some file systems have no modes */
        written = encode(descriptor, path, picture) &&
                  (rename(temporary, target) == 0 || cannot_write(path));
        if (!written)
            unlink(temporary);
    }
    free(temporary);
    return written;
}

static bool is_named(const char *path, const char *pattern)
{
    return fnmatch(pattern, path, FNM_CASEFOLD) == 0;
}

/* A pattern such as *.jpg on a command line puts somebody's second photo in the output's place. */
static bool holds_something_else(const char *path)
{
    FILE *file = is_named(path, "*.png") ? NULL : fopen(path, "rbe");
    if (!file)
        return false;
    int first = getc(file);
    fclose(file);
    return first != EOF && first != PNG_FIRST_BYTE;
}

bool image_write_png(const char *path, const image *picture)
{
    if (is_named(path, "*.jpg") || is_named(path, "*.jpeg"))
        return complain("cannot write %s: the output is a PNG, so end its name with .png", path);
    struct stat existing;
    if (stat(path, &existing) != 0) {
        mode_t mask = umask(0);
        umask(mask);
        return replace(path, 0666 & ~mask, path, picture);
    }
    if (!S_ISREG(existing.st_mode)) { /* such as /dev/stdout, which must not be renamed over */
        int descriptor = open(path, O_WRONLY | O_CLOEXEC);
        return descriptor >= 0 ? encode(descriptor, path, picture) : cannot_write(path);
    }
    if (holds_something_else(path))
        return complain("cannot write %s: it exists, and is not a PNG", path);
    /* A link stays a link, and a read-only file stays as it is. */
    char *target = realpath(path, NULL);
    bool written = target && access(target, W_OK) == 0
                       ? replace(target, existing.st_mode & 0777, path, picture)
                       : cannot_write(path);
    free(target);
    return written;
}
