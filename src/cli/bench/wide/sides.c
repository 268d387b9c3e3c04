#include "sides.h"

#include <stdlib.h>

static void make_texture(side *end)
{
    ferry_texture_desc desc = {sizeof desc, FERRY_TYPE(uint8_t), 1,
                               end->pitch,  end->height,         end->planes > 1 ? end->planes : 0};
    ferry_native native;
    struct cudaResourceDesc resource = {0};
    if (BENCH_OK(ferry_texture_create(bench_device(), &desc, &end->texture)) &&
        BENCH_OK(ferry_assume_written(ferry_texels(end->texture))) &&
        BENCH_OK(ferry_native_begin(ferry_default_queue(bench_device()), &native,
                                    ferry_sampled(end->texture)))) {
        BENCH_CUDA(cudaGetTextureObjectResourceDesc(&resource, (uintptr_t)native.pointers[0]));
        BENCH_OK(ferry_native_end(native.section, true));
    }
    end->array = resource.res.array.array;
    end->range = ferry_texels(end->texture);
}

static void make_memory(side *end)
{
    ferry_section section;
    if (end->where == PAGEABLE) {
        end->pointer = bench_alloc(end->bytes);
    } else if (end->where == DEVICE) {
        bench_buffer device = bench_buffer_alloc(FERRY_TYPE(uint8_t), end->bytes);
        end->pointer = device.pointer;
        end->buffer = device.handle;
    } else if (end->where == PINNED &&
               BENCH_OK(ferry_alloc_pinned(bench_device(), uint8_t, end->bytes, &end->buffer)) &&
               BENCH_OK(ferry_host_begin(ferry_out(end->buffer), &end->pointer, &section))) {
        BENCH_OK(ferry_host_end(section));
    }
}

static void name_part(side *end, shape size)
{
    ptrdiff_t pitch = (ptrdiff_t)end->pitch;
    if (size.planes > 1) {
        end->range = ferry_box(end->buffer, end->pitch, end->height, 0, 0, 0, size.width, size.rows,
                               size.planes);
        end->host = ferry_host_3d(end->pointer, size.width, size.rows, size.planes, pitch,
                                  pitch * (ptrdiff_t)end->height);
    } else if (size.rows > 1) {
        end->range = ferry_rect(end->buffer, end->pitch, 0, 0, size.width, size.rows);
        end->host = ferry_host_2d(end->pointer, size.width, size.rows, pitch);
    } else {
        end->range = ferry_all(end->buffer);
        end->host = ferry_host(end->pointer, size.width);
    }
}

side side_create(place where, place other, shape size)
{
    bool packed = size.rows == 1 || where == TEXTURE || (where == DEVICE && is_on_host(other));
    /* Without a spare row between them, planes would be no more than further rows. */
    size_t spare_rows = !packed && size.planes > 1;
    side end = {where, packed ? size.width : size.pitch, size.rows + spare_rows, size.planes};
    end.bytes = end.pitch * end.height * end.planes;
    if (where == TEXTURE) {
        make_texture(&end);
    } else {
        make_memory(&end);
        name_part(&end, size);
    }
    return end;
}

side side_twin(const side *end)
{
    return (side){PAGEABLE,    end->pitch, end->height,
                  end->planes, end->bytes, bench_alloc(end->bytes)};
}

void side_destroy(const side *end)
{
    if (end->where == PAGEABLE)
        free(end->pointer);
    BENCH_OK(ferry_free(end->buffer));
    BENCH_OK(ferry_texture_destroy(end->texture));
}

void side_copy(const side *to, const side *from)
{
    if (to->where != TEXTURE && from->where != TEXTURE) {
        bench_device_copy(to->pointer, from->pointer, to->bytes);
        return;
    }
    struct cudaMemcpy3DParms all =
        sides_as_box(to, from, (shape){NULL, to->pitch, to->height, to->planes});
    BENCH_CUDA(cudaMemcpy3D(&all));
    BENCH_CUDA(cudaDeviceSynchronize());
}

static struct cudaPitchedPtr pitched(const side *end)
{
    return end->array ? (struct cudaPitchedPtr){0}
                      : (struct cudaPitchedPtr){end->pointer, end->pitch, end->pitch, end->height};
}

struct cudaMemcpy3DParms sides_as_box(const side *to, const side *from, shape size)
{
    return (struct cudaMemcpy3DParms){.dstPtr = pitched(to),
                                      .dstArray = to->array,
                                      .srcPtr = pitched(from),
                                      .srcArray = from->array,
                                      .extent = {size.width, size.rows, size.planes},
                                      .kind = cudaMemcpyDefault};
}
