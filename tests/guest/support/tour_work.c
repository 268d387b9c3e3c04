/* The legs that run kernels and functions. */
#include "guest/support/tour.h"

#include <stdlib.h>

FERRY_DECLARE_KERNEL(tour_add);
FERRY_DECLARE_KERNEL(tour_fetch);

#define COUNT 4096

/* A kernel, and a buffer that counts from zero. */
struct material {
    ferry_kernel add;
    ferry_buffer x, y, z;
};

static struct material prepare(const struct tour *tour)
{
    struct material made;
    uint32_t *words = counting_words(COUNT, 0);
    STEP(ferry_kernel_load(tour->device, &tour_add_kernel, &made.add));
    STEP(ferry_alloc(tour->device, uint32_t, COUNT, &made.x));
    STEP(ferry_alloc(tour->device, uint32_t, COUNT, &made.y));
    STEP(ferry_alloc(tour->device, uint32_t, COUNT, &made.z));
    STEP(ferry_upload(tour->queue, ferry_all(made.x), ferry_host(words, COUNT)));
    free(words);
    return made;
}

static void release(const struct tour *tour, struct material made)
{
    STEP(ferry_free(made.z));
    STEP(ferry_free(made.y));
    STEP(ferry_free(made.x));
    STEP(ferry_kernel_destroy(made.add));
}

void tour_launches(const struct tour *tour)
{
    struct material m = prepare(tour);
    ferry_queue side;
    ferry_event event;
    bool done;
    STEP(ferry_queue_create(tour->device, &side));
    for (uint32_t round = 1; round <= 2; round++) {
        STEP(ferry_launch(side, m.add, ferry_over(COUNT), ferry_out(m.y), ferry_in(m.x),
                          ferry_value(round)));
        STEP(ferry_launch(tour->queue, m.add, ferry_over(COUNT), ferry_out(m.z), ferry_in(m.y),
                          ferry_value(10u)));
        expect_counting_in(tour, ferry_all(m.z), COUNT, 10 + round);
    }
    STEP(ferry_event_record(side, &event));
    STEP(ferry_queue_after(ferry_default_queue(tour->other), event));
    STEP(ferry_event_status(event, &done));
    STEP(ferry_event_wait(event));
    STEP(ferry_queue_status(side, &done));
    STEP(ferry_queue_wait(side));
    STEP(ferry_queue_destroy(side));
    release(tour, m);
}

void tour_textures(const struct tour *tour)
{
    float texels[COUNT];
    for (int i = 0; i < COUNT; i++)
        texels[i] = (float)(500 + i);
    ferry_texture_desc desc = {sizeof desc, FERRY_TYPE(float), 1, 64, COUNT / 64};
    ferry_texture abroad, image;
    ferry_kernel fetch;
    ferry_buffer y;
    STEP(ferry_kernel_load(tour->device, &tour_fetch_kernel, &fetch));
    STEP(ferry_alloc(tour->device, uint32_t, COUNT, &y));
    STEP(ferry_texture_create(tour->other, &desc, &abroad));
    STEP(ferry_texture_create(tour->device, &desc, &image));
    STEP(ferry_upload(ferry_default_queue(tour->other), ferry_texels(abroad),
                      ferry_host(texels, COUNT)));
    STEP(ferry_copy(tour->queue, ferry_texels(image), ferry_texels(abroad)));
    STEP(ferry_launch(tour->queue, fetch, ferry_over(COUNT), ferry_out(y), ferry_sampled(image)));
    STEP(ferry_texture_destroy(image));
    STEP(ferry_texture_destroy(abroad));
    STEP(ferry_kernel_destroy(fetch));
    expect_counting_in(tour, ferry_all(y), COUNT, 500);
    STEP(ferry_free(y));
}

void tour_batches(const struct tour *tour)
{
    struct material m = prepare(tour);
    ferry_batch batch;
    STEP(ferry_batch_create(tour->device, &batch));
    STEP(ferry_batch_fill(batch, ferry_all(m.z), ferry_value(0u)));
    STEP(ferry_batch_launch(batch, m.add, ferry_over(COUNT), ferry_out(m.y), ferry_in(m.x),
                            ferry_value(20u)));
    STEP(ferry_batch_copy(batch, ferry_all(m.z), ferry_all(m.y)));
    STEP(ferry_batch_submit(tour->queue, batch));
    expect_counting_in(tour, ferry_all(m.z), COUNT, 20);
    STEP(ferry_batch_set_arg(batch, 1, 2, ferry_value(30u)));
    STEP(ferry_batch_submit(tour->queue, batch));
    STEP(ferry_batch_destroy(batch));
    expect_counting_in(tour, ferry_all(m.z), COUNT, 30);
    release(tour, m);
}

static ferry_status count_run(void *runs)
{
    __atomic_fetch_add((uint32_t *)runs, 1, __ATOMIC_RELAXED);
    return FERRY_OK;
}

static ferry_status count_continuation(ferry_status outcome, void *runs)
{
    count_run(runs);
    return outcome;
}

void tour_worker(const struct tour *tour)
{
    /* What was posted may outlive a wait that failed. */
    static thread_local uint32_t runs;
    struct material m = prepare(tour);
    ferry_event event;
    runs = 0;
    uint32_t accepted = STEP(ferry_worker_post(tour->device, count_run, &runs));
    accepted += STEP(ferry_worker_call(tour->device, count_run, &runs));
    STEP(ferry_event_record(tour->queue, &event));
    accepted += STEP(ferry_worker_post_after(tour->device, event, count_continuation, &runs));
    if (STEP(ferry_worker_wait(tour->device)))
        expect_counting(&runs, 1, accepted);
    release(tour, m);
}

static ferry_status add_to_strip(const ferry_strip *strip, void *kernels)
{
    return ferry_launch(strip->queue, ((ferry_kernel *)kernels)[strip->device_index],
                        ferry_over(strip->rows), ferry_out(strip->output), ferry_in(strip->input),
                        ferry_value(40u));
}

void tour_pipeline(const struct tour *tour)
{
    const size_t count = TOUR_WORDS / 4;
    ferry_device devices[] = {tour->device, tour->other};
    ferry_kernel kernels[2];
    uint32_t *input = counting_words(count, 0);
    for (int i = 0; i < 2; i++)
        STEP(ferry_kernel_load(devices[i], &tour_add_kernel, &kernels[i]));
    for (ferry_route route = FERRY_ROUTE_COPY; route <= FERRY_ROUTE_MAPPED; route++) {
        uint32_t *output = counting_words(count, 0);
        ferry_pipeline pipeline = {sizeof pipeline, devices, 2,     0,        add_to_strip,
                                   kernels,         route,   route, count / 5};
        if (STEP(
                ferry_pipeline_run(&pipeline, ferry_host(output, count), ferry_host(input, count))))
            expect_counting(output, count, 40);
        free(output);
    }
    for (int i = 0; i < 2; i++)
        STEP(ferry_kernel_destroy(kernels[i]));
    free(input);
}

void tour_bricks(const struct tour *tour)
{
    enum { SIDE = 16, BRICKS = 3 };
    uint32_t *voxels = counting_words(COUNT, 0);
    ferry_host_range volume =
        ferry_host_3d((float *)voxels, SIDE, SIDE, SIDE, 4 * SIDE, 4 * SIDE * SIDE);
    ferry_device devices[] = {tour->device, tour->other};
    ferry_texture_desc texture = {sizeof texture, FERRY_TYPE(float), 1, SIDE, SIDE, SIDE};
    ferry_bricks_desc desc = {sizeof desc, &texture, devices, 2, NULL, BRICKS, 1};
    ferry_capacity capacities[2];
    ferry_bricks bricks;
    size_t order[BRICKS];
    STEP(ferry_capacities(devices, 2, capacities));
    if (STEP(ferry_bricks_create(&desc, &bricks))) {
        STEP(ferry_bricks_upload(&bricks, volume));
        STEP(ferry_bricks_update(&bricks, 0, 0, 0, ferry_host_box(volume, 0, 0, 0, 2, 2, 2)));
        STEP(ferry_bricks_sort(&bricks, (double[]){-1, -1, -1}, order, BRICKS));
        const ferry_brick *last = &bricks.brick[BRICKS - 1];
        const size_t *origin = last->stored.origin;
        if (STEP(ferry_download(ferry_default_queue(last->device), ferry_host((float *)voxels, 1),
                                ferry_texel_box(last->texture, 0, 0, 0, 1, 1, 1))))
            expect_counting(voxels, 1,
                            (uint32_t)((origin[2] * SIDE + origin[1]) * SIDE + origin[0]));
        STEP(ferry_bricks_destroy(&bricks));
    }
    free(voxels);
}
