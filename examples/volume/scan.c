#include "scan.h"

#include "geometry.h"
#include "report.h"

#include <zlib.h>

#include <errno.h>
#include <stdckdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The most that deflate can shrink anything by. */
#define BEST_GZIP_RATIO 1032

struct scan_source {
    Nrrd *nrrd;        /* its data is NULL while the samples are in the file */
    scan_part decoded; /* what that data holds */
    NrrdIoState *io;
    off_t start;
};

/* Teem's message is a stack of lines, "[nrrd] function: text", with the cause last. */
static bool teem_failed(const scan *volume, const char *what)
{
    char *stack = biffGetDone(NRRD), cause[512] = "", *rest;
    for (char *line = strtok_r(stack, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *text = strstr(line, ": ");
        size_t used = strlen(cause);
        if (text && strncmp(text, ": trouble", 9) != 0)
            snprintf(cause + used, sizeof cause - used, "%s", text);
    }
    free(stack);
    return complain("%s: %s%s", volume->path, what, cause);
}

static bool check_header(scan *volume)
{
    const Nrrd *nrrd = volume->source->nrrd;
    if (volume->source->io->format != nrrdFormatNRRD)
        return complain("%s: not a NRRD file", volume->path);
    if (nrrd->dim != 3)
        return complain("%s: the data has dimension %u, but a volume has 3", volume->path,
                        nrrd->dim);
    if (nrrd->type == nrrdTypeBlock)
        return complain("%s: the samples are of type block, not numbers", volume->path);

    size_t bytes = volume->sample_bytes = nrrdElementSize(nrrd);
    for (int axis = 0; axis < 3; axis++) {
        int kind = nrrd->axis[axis].kind;
        volume->grid.size[axis] = nrrd->axis[axis].size;
        if (kind != nrrdKindUnknown && kind != nrrdKindList && !nrrdKindIsDomain(kind) &&
            nrrd->axis[axis].size > 1)
            return complain("%s: not a scalar volume, since axis %d is of kind %s", volume->path,
                            axis, airEnumStr(nrrdKind, kind));
        if (ckd_mul(&bytes, bytes, nrrd->axis[axis].size))
            return complain("%s: the sizes are too large for any memory", volume->path);
    }
    volume->count = bytes / volume->sample_bytes;
    return true;
}

static bool make_room(scan *volume, scan_part part)
{
    size_t bytes = part.planes * part.rows * volume->grid.size[0] * volume->sample_bytes;
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    if (bytes > memory)
        return complain(
            "%s: the sizes are too large: they need %zu bytes, and this machine has %zu",
            volume->path, bytes, memory);
    /* Decoders expect zeros. nrrdLoad would write them, which for a false size takes seconds. */
    volume->source->nrrd->data = calloc(1, bytes);
    volume->source->decoded = part;
    return volume->source->nrrd->data ||
           complain("%s: no memory for %zu bytes", volume->path, bytes);
}

static void mend_byte_order(const scan *volume, void *samples, size_t count)
{
    const struct scan_source *source = volume->source;
    if (source->io->encoding->endianMatters && source->io->endian != airMyEndian())
        nrrdSwapEndian(&(Nrrd){samples, source->nrrd->type, 1, {{count}}});
}

static bool decode(scan *volume)
{
    Nrrd *nrrd = volume->source->nrrd;
    NrrdIoState *io = volume->source->io;
    if (!make_room(volume, (scan_part){0, volume->grid.size[1], 0, volume->grid.size[2]}))
        return false;
    if (!io->dataFile) /* there are several */
        return !nrrdLoad(nrrd, volume->path, NULL) || teem_failed(volume, "damaged or truncated");
    if (io->encoding->read(io->dataFile, nrrd->data, volume->count, nrrd, io))
        return teem_failed(volume, "damaged or truncated");
    mend_byte_order(volume, nrrd->data, volume->count);
    return true;
}

/* Teem decodes all or nothing, and a rank of many needs only its part. */
static bool inflate_part(scan *volume, scan_part part)
{
    struct scan_source *source = volume->source;
    if (!make_room(volume, part))
        return false;
    int file = fileno(source->io->dataFile), error = Z_OK;
    gzFile stream = lseek(file, source->start, SEEK_SET) < 0 ? NULL : gzdopen(dup(file), "rb");
    if (!stream)
        return complain("%s: %s", volume->path, strerror(errno));

    size_t count = part.rows * volume->grid.size[0], bytes = count * volume->sample_bytes,
           got = bytes;
    char *plane = source->nrrd->data;
    for (size_t z = part.z; z < part.z + part.planes && got == bytes; z++, plane += bytes) {
        size_t offset = scan_index(volume, part.y, z) * volume->sample_bytes;
        gzseek(stream, (z_off_t)offset + source->io->byteSkip, SEEK_SET);
        got = gzfread(plane, 1, bytes, stream);
        mend_byte_order(volume, plane, count);
    }
    gzgetc(stream); /* past the last sample, this compares the checksum */
    gzerror(stream, &error);
    gzclose(stream);
    return (got == bytes && error == Z_OK) ||
           complain("%s: the compressed data is damaged or truncated", volume->path);
}

static bool find_samples(scan *volume)
{
    struct scan_source *source = volume->source;
    struct stat file;
    /* A negative skip counts from the end, which only decoding finds. */
    bool is_gzip = source->io->encoding == nrrdEncodingGzip && source->io->byteSkip >= 0;
    if ((source->io->encoding != nrrdEncodingRaw && !is_gzip) || !source->io->dataFile ||
        fstat(fileno(source->io->dataFile), &file) != 0 || !S_ISREG(file.st_mode))
        return decode(volume);

    source->start = ftello(source->io->dataFile);
    size_t present = file.st_size > source->start ? (size_t)(file.st_size - source->start) : 0;
    const size_t *size = volume->grid.size;
    size_t bytes = volume->count * volume->sample_bytes;
    return present >= bytes / (is_gzip ? BEST_GZIP_RATIO : 1) ||
           complain(
               "%s: truncated: sizes of %zux%zux%zu need %zu bytes of data, but there are %zu%s",
               volume->path, size[0], size[1], size[2], bytes, present,
               is_gzip ? ", compressed" : "");
}

/* Teem drops such a line in silence, whatever field it holds. */
static bool last_line_is_unended(const char *path)
{
    struct stat about;
    FILE *file = stat(path, &about) == 0 && S_ISREG(about.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    char line[4096];
    bool in_header = fgets(line, sizeof line, file) && strncmp(line, "NRRD", 4) == 0;
    while (in_header && !feof(file))
        in_header = fgets(line, sizeof line, file) && !strchr("\r\n", line[0]);
    fclose(file);
    return in_header && line[0] != '#' && !strchr(line, '\r');
}

bool scan_open(const char *path, scan *volume)
{
    *volume = (scan){path, .source = calloc(1, sizeof *volume->source)};
    struct scan_source *source = volume->source;
    if (!source || !(source->nrrd = nrrdNew()) || !(source->io = nrrdIoStateNew()))
        return complain("no memory to read %s", path);

    if (last_line_is_unended(path))
        return complain("%s: the header is truncated, or its last line needs a newline", path);
    nrrdStateVerboseIO = 0;
    source->io->skipData = source->io->keepNrrdDataFileOpen = AIR_TRUE;
    if (nrrdLoad(source->nrrd, path, source->io)) {
        source->io->dataFile = NULL; /* teem has closed it */
        return teem_failed(volume, "cannot be read as NRRD");
    }
    if (!check_header(volume))
        return false;
    geometry_read(source->nrrd, &volume->grid);
    return find_samples(volume);
}

bool scan_keep(scan *volume, scan_part part)
{
    const struct scan_source *source = volume->source;
    volume->part = part;
    return part.planes == 0 || source->nrrd->data || source->io->encoding == nrrdEncodingRaw ||
           inflate_part(volume, part);
}

#define WIDEN(nrrd_type, T)                                                                        \
    case nrrd_type:                                                                                \
        for (size_t i = 0; i < count; i++)                                                         \
            samples[i] = (double)((const T *)stored)[i];                                           \
        break

static void widen(int type, const void *stored, size_t count, double *samples)
{
    switch (type) {
        WIDEN(nrrdTypeChar, int8_t);
        WIDEN(nrrdTypeUChar, uint8_t);
        WIDEN(nrrdTypeShort, int16_t);
        WIDEN(nrrdTypeUShort, uint16_t);
        WIDEN(nrrdTypeInt, int32_t);
        WIDEN(nrrdTypeUInt, uint32_t);
        WIDEN(nrrdTypeLLong, int64_t);
        WIDEN(nrrdTypeULLong, uint64_t);
        WIDEN(nrrdTypeFloat, float);
        WIDEN(nrrdTypeDouble, double);
    default:
        abort(); /* refused when the scan is opened */
    }
}

bool scan_read(const scan *volume, size_t z, size_t first, size_t count, double *samples)
{
    const struct scan_source *source = volume->source;
    if (source->nrrd->data) {
        const scan_part *held = &source->decoded;
        size_t row = (z - held->z) * held->rows + volume->part.y - held->y;
        size_t offset = (row * volume->grid.size[0] + first) * volume->sample_bytes;
        widen(source->nrrd->type, (char *)source->nrrd->data + offset, count, samples);
        return true;
    }

    double stored[SCAN_CHUNK];
    size_t offset = (scan_index(volume, volume->part.y, z) + first) * volume->sample_bytes;
    size_t bytes = count * volume->sample_bytes;
    ssize_t got = pread(fileno(source->io->dataFile), stored, bytes, source->start + (off_t)offset);
    if (got != (ssize_t)bytes)
        return complain("%s: %s", volume->path,
                        got < 0 ? strerror(errno) : "truncated while it was being read");
    mend_byte_order(volume, stored, count);
    widen(source->nrrd->type, stored, count, samples);
    return true;
}

void scan_close(scan *volume)
{
    struct scan_source *source = volume->source;
    if (source && source->io) {
        airFclose(source->io->dataFile);
        nrrdIoStateNix(source->io);
    }
    if (source)
        nrrdNuke(source->nrrd);
    free(source);
    volume->source = NULL;
}
