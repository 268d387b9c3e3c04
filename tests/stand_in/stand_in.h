/* A stand-in for libcuda.so.1, so that the CUDA back end is tested where there is no GPU. Put its
 * folder on LD_LIBRARY_PATH, and link it or use dlsym for the controls below.
 *
 * Each stream is a thread, and portable kernels run by their CPU entry. What the real driver
 * refuses, the stand-in refuses with the same result. What the real driver leaves undefined (a
 * destroyed handle, memory released under queued work) it reports on stderr, and aborts. */
#ifndef FERRY_STAND_IN_H
#define FERRY_STAND_IN_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Applies a list such as "gpus=3,1.mode=prohibited". The list in the environment variable
 * FERRY_STAND_IN is applied first. Defaults are in brackets.
 *
 *   gpus=N       [2] at most 8; with none, cuInit finds no device
 *   version=N    [that of cuda.h] what cuDriverGetVersion gives
 *   init=N       [0] what cuInit returns
 *   peers=0|1    [1] whether GPUs can reach each other's memory
 *   delay=N      [0] streams pause for up to N microseconds before each piece of work
 *   fault=NAME   the kernel NAME faults once it has started, which breaks the whole process
 *   leaks=0|1    [0] whether to abort on what is alive at exit, or at a primary context's release
 *   log=0|1      [0] whether to print each refusal
 *
 * These apply to every GPU or, after "N.", to one:
 *
 *   memory=N     [4096] in MiB
 *   map=0|1      [1] whether kernels can reach host memory
 *   mode=shared|exclusive|taken|prohibited   `taken` is exclusive, and held by another process */
void stand_in_configure(const char *list);

/* Fails the nth driver call from now, counting from 1; zero fails none. A call that releases
 * something still does so, as when the real one reports an error of earlier work. With `by_fault`,
 * a kernel faults at that moment instead.
 *
 * Pushing, popping and identifying a context are not counted. They are the thread's own bookkeeping
 * and fail only for a context that is gone, so destroy one to test them. */
void stand_in_fail_call(unsigned long nth, bool by_fault);

/* The name of the call that has failed since then, or NULL. */
const char *stand_in_failed_call(void);

/* Counts the calls so far whose names start with `prefix`. */
unsigned long stand_in_count_calls(const char *prefix);

/* Counts what has been made and not released, with a line for each in `text`, which may be NULL. */
size_t stand_in_live_objects(char *text, size_t capacity);

/* The stand-in cannot run PTX or machine code, so a kernel that is not portable needs a twin in C.
 * It is found by name in any module, and runs once for each launch. */
struct stand_in_kernel {
    const char *name;
    size_t parameter_count;
    size_t parameter_bytes[32]; /* each is aligned to its size's lowest bit, up to 8 */
    void (*run)(const void *parameters, const unsigned grid[3], const unsigned block[3]);
};

/* Keeps the pointer. */
void stand_in_define_kernel(const struct stand_in_kernel *kernel);

#ifdef __cplusplus
}
#endif

#endif
