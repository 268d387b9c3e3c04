/* One side of a move: the same bytes as ferry names them and as plain CUDA does. */
#ifndef FERRY_BENCH_SIDES_H
#define FERRY_BENCH_SIDES_H

#include "gpu.h"

typedef enum place { VALUE, PAGEABLE, PINNED, DEVICE, TEXTURE } place;

typedef struct shape {
    const char *name;
    size_t width, rows, planes, pitch; /* in bytes; the GPU's side of a transfer is packed */
    size_t calls;
} shape;

typedef struct side {
    place where;
    size_t pitch, height, planes, bytes; /* of all its memory, gaps included */
    uint8_t *pointer;
    cudaArray_t array;
    ferry_buffer buffer;
    ferry_texture texture;
    ferry_range range; /* the part that moves; for pageable memory, `host` */
    ferry_host_range host;
} side;

static inline bool is_on_host(place where)
{
    return where == PAGEABLE || where == PINNED;
}

static inline const uint8_t *side_row(const side *end, size_t y, size_t z)
{
    return end->pointer + (z * end->height + y) * end->pitch;
}

side side_create(place where, place other, shape size);
/* Pageable memory of the same layout. */
side side_twin(const side *end);
void side_destroy(const side *end);

/* Copies all the memory of a side from its twin, or to it, without ferry. */
void side_copy(const side *to, const side *from);
struct cudaMemcpy3DParms sides_as_box(const side *to, const side *from, shape size);

#endif
