/* A batch is a recorded list of steps that is submitted as one call. On a GPU it runs as a CUDA
 * graph whose edges come from the steps' accesses. Results are those of making the calls
 * in order. */
#ifndef FERRY_BATCH_H
#define FERRY_BATCH_H

#include <ferry/launch.h>

#define FERRY_MAX_STEPS 4096

FERRY_CALL ferry_batch_create_at(ferry_site site, ferry_device device, const char *label,
                                 ferry_batch *batch);
#define ferry_batch_create(device, batch) ferry_batch_create_at(FERRY_HERE, device, #batch, batch)

/* Releases a batch without waiting; what was submitted still runs. */
FERRY_API ferry_status ferry_batch_destroy_at(ferry_site site, ferry_batch batch);
#define ferry_batch_destroy(...) ferry_batch_destroy_at(FERRY_HERE, __VA_ARGS__)

/* Each adds a step, numbered from zero, and checks it as the plain call would. A refused step keeps
 * its number, and every submission fails with its error until ferry_batch_set_arg mends it. A copy
 * must stay within the device and its host buffers, with device memory on at least one side. */
FERRY_CALL ferry_batch_launch_at(ferry_site site, ferry_batch batch, ferry_kernel kernel,
                                 ferry_shape shape, const ferry_arg *args, size_t arg_count);
#define ferry_batch_launch(batch, kernel, shape, ...)                                              \
    ferry_batch_launch_at(FERRY_HERE, batch, kernel, shape, FERRY_ARGS_(__VA_ARGS__))
FERRY_CALL ferry_batch_fill_at(ferry_site site, ferry_batch batch, ferry_range range,
                               ferry_arg value);
#define ferry_batch_fill(...) ferry_batch_fill_at(FERRY_HERE, __VA_ARGS__)
FERRY_CALL ferry_batch_copy_at(ferry_site site, ferry_batch batch, ferry_range to,
                               ferry_range from);
#define ferry_batch_copy(...) ferry_batch_copy_at(FERRY_HERE, __VA_ARGS__)

/* Replaces an argument for later submissions, which check it. A fill's arguments are
 * ferry_out(range) and its value; a copy's are ferry_out(to) and ferry_in(from). */
FERRY_CALL ferry_batch_set_arg_at(ferry_site site, ferry_batch batch, size_t step, size_t index,
                                  ferry_arg arg);
#define ferry_batch_set_arg(...) ferry_batch_set_arg_at(FERRY_HERE, __VA_ARGS__)

/* Queues all of the steps. Fails if a buffer, texture or kernel of theirs has been released. */
FERRY_CALL ferry_batch_submit_at(ferry_site site, ferry_queue queue, ferry_batch batch);
#define ferry_batch_submit(...) ferry_batch_submit_at(FERRY_HERE, __VA_ARGS__)

#endif
