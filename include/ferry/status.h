/* Statuses, call sites and handles. */
#ifndef FERRY_STATUS_H
#define FERRY_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define FERRY_API extern "C" __attribute__((visibility("default")))
#else
#define FERRY_API extern __attribute__((visibility("default")))
#endif
#define FERRY_MUST_USE __attribute__((warn_unused_result))
/* A function whose status the compiler will not let the caller drop. */
#define FERRY_CALL FERRY_API FERRY_MUST_USE ferry_status

typedef enum ferry_status {
    FERRY_OK = 0,
    FERRY_INVALID_ARGUMENT,
    FERRY_OUT_OF_RANGE,  /* past the end of a buffer or of host memory, or sizes that differ */
    FERRY_WRONG_TYPE,    /* element types differ, or a kernel argument does not fit */
    FERRY_STALE_HANDLE,  /* released, zero, or never made by this copy of ferry */
    FERRY_WRONG_DEVICE,  /* a handle of one device, used on another */
    FERRY_NEVER_WRITTEN, /* a read of elements that nothing wrote */
    FERRY_BUSY,          /* the call would wait for its own thread, or for one that waits for it */
    FERRY_NO_DEVICE,     /* no such device, or no driver for it */
    FERRY_OUT_OF_MEMORY,
    FERRY_UNSUPPORTED,  /* this device or this build cannot do it */
    FERRY_DRIVER_ERROR, /* the driver refused a call, or does not work */
    FERRY_KERNEL_FAULT, /* a kernel crashed; CUDA is then lost to the whole process */
    FERRY_CONTEXT_LOST, /* the program destroyed or reset the device's context */
    FERRY_FORKED,       /* the process is a child, forked after its parent used ferry */
    FERRY_EXITING,      /* the process is exiting */
    FERRY_USER_ERROR    /* for the user's own callbacks to return: see ferry_fail */
} ferry_status;

/* Where a call was made. ferry copies the file name, so it need not outlive the call. */
typedef struct ferry_site {
    const char *file;
    int line;
} ferry_site;

static inline ferry_site ferry_site_of(const char *file, int line)
{
    ferry_site site = {file, line};
    return site;
}
#define FERRY_HERE ferry_site_of(__FILE__, __LINE__)

/* Returns from the enclosing function with the status of `call`, if it failed. */
#define FERRY_TRY(call)                                                                            \
    do {                                                                                           \
        ferry_status ferry_tried = (call);                                                         \
        if (__builtin_expect(ferry_tried != FERRY_OK, 0))                                          \
            return ferry_tried;                                                                    \
    } while (0)

/* The library's version, such as "0.1.0". */
FERRY_API const char *ferry_version(void);

/* The status as it is spelled in C, such as "FERRY_OUT_OF_RANGE". */
FERRY_API const char *ferry_status_name(ferry_status status);

/* Explains the calling thread's latest failure: a line for the cause, and an indented one for each
 * other place involved. Calls that succeed leave it alone. Valid until the thread's next failure.
 */
FERRY_API const char *ferry_error_message(void);

/* Sets the calling thread's message from a printf format, and returns `status`. It lets a callback
 * fail as ferry's own calls do. */
FERRY_CALL ferry_fail_at(ferry_site site, ferry_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define ferry_fail(...) ferry_fail_at(FERRY_HERE, __VA_ARGS__)

typedef void (*ferry_error_callback)(ferry_status status, const char *message, void *user);

/* Has `callback` called for each failure in the process, on the failing thread, just before the
 * call returns and with no lock held. NULL removes it, as a plug-in must before it is unloaded. */
FERRY_API void ferry_on_error(ferry_error_callback callback, void *user);

/* Handles are small values: copy them freely. Zero is never valid. */
typedef struct ferry_device {
    uint64_t id;
} ferry_device;
typedef struct ferry_queue {
    uint64_t id;
} ferry_queue;
typedef struct ferry_buffer {
    uint64_t id;
} ferry_buffer;
typedef struct ferry_texture {
    uint64_t id;
} ferry_texture;
typedef struct ferry_kernel {
    uint64_t id;
} ferry_kernel;
typedef struct ferry_batch {
    uint64_t id;
} ferry_batch;
typedef struct ferry_section {
    uint64_t id;
} ferry_section;

/* Names any handle in messages, with up to 31 bytes of `label`. A buffer, a texture or a batch
 * starts with the name of the variable that received it. */
FERRY_API ferry_status ferry_label_at(ferry_site site, uint64_t id, const char *label);
#define ferry_label(handle, label) ferry_label_at(FERRY_HERE, (handle).id, label)

/* Counts the handles that have not been released, and writes a line for each, with the place where
 * it was made, into `text` as far as `capacity` bytes allow. Closing a device releases all that was
 * made on it, so ask first. */
FERRY_API size_t ferry_live_handles(char *text, size_t capacity);

#endif
