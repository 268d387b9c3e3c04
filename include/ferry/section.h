/* Sections lend memory to the caller's own code, and are ordered like any call. While one is open,
 * a call that conflicts with it waits for its end, or fails with FERRY_BUSY on the thread that
 * began it, or on one that that thread is waiting for in a ferry call. */
#ifndef FERRY_SECTION_H
#define FERRY_SECTION_H

#include <ferry/launch.h>

/* Lets the CPU use part of a host buffer. `access` is ferry_in(), ferry_out() or ferry_inout().
 * Waits for the work that it conflicts with, then points `data` at the range's first element. */
FERRY_CALL ferry_host_begin_at(ferry_site site, ferry_arg access, ferry_type type, void *data,
                               ferry_section *section);
#define ferry_host_begin(access, data, section)                                                    \
    ferry_host_begin_at(FERRY_HERE, access, FERRY_TYPE_OF(**(data)), data, section)

/* Ends it, from any thread. */
FERRY_API ferry_status ferry_host_end_at(ferry_site site, ferry_section section);
#define ferry_host_end(...) ferry_host_end_at(FERRY_HERE, __VA_ARGS__)

typedef struct ferry_native {
    ferry_section section;
    struct CUstream_st *stream;     /* a cudaStream_t and a CUstream; NULL on a CPU device */
    void *pointers[FERRY_MAX_ARGS]; /* for each access; for ferry_sampled(), the texture object */
} ferry_native;

/* Lends out a queue's stream and the pointers of the given accesses, for cuBLAS, cuFFT or <<<>>>.
 * Work put on the stream before the end is ordered as a launch with those arguments would be. The
 * device's context is current until then, so the same thread must end it, innermost first. On a CPU
 * device this waits, and the caller works on the pointers directly. */
FERRY_CALL ferry_native_begin_at(ferry_site site, ferry_queue queue, ferry_native *native,
                                 const ferry_arg *accesses, size_t access_count);
#define ferry_native_begin(queue, native, ...)                                                     \
    ferry_native_begin_at(FERRY_HERE, queue, native, FERRY_ARGS_(__VA_ARGS__))

/* Ends it, without waiting. If the work did not succeed, its outputs are spoiled and this fails. */
FERRY_CALL ferry_native_end_at(ferry_site site, ferry_section section, bool succeeded);
#define ferry_native_end(...) ferry_native_end_at(FERRY_HERE, __VA_ARGS__)

#endif
