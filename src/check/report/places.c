#include "check/report/places.h"

#include "check/model/signature.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const foreign_modules[] = {
    "libc.so*",    "libstdc++.so*", "libpthread.so*",
    "ld-linux*",   "libcuda.so*",   "libcudart.so*",
    "libcublas*",  "libcudnn*",     "libcufft*",
    "libcurand*",  "libcusolver*",  "libcusparse*",
    "libnccl.so*", "libnpp*",       "libnvjpeg*",
    "libasan.so*", "libferry.so*",  NULL,
};

static const char *const foreign_files[] = {
    "/usr/include/*",   "*/include/c++/*",   "*/targets/*/include/*", "*/include/cuda_*.h",
    "*/include/crt/*",  "*/include/cccl/*",  "*/include/thrust/*",    "*/include/cub/*",
    "*/include/cuda/*", "*/include/ferry/*", "*.cudafe1.stub.c",      NULL,
};

/* Only for frames without a file: a user's own cudaSomething has one. */
static const char *const foreign_functions[] = {
    "cuda[A-Z]*",   "__cuda*",   "libcudart_static_*", "std::*", "void std::*",
    "__gnu_cxx::*", "thrust::*", "void thrust::*",     "cub::*", "_start",
    NULL,
};

static bool matches_any(const char *text, const char *const *patterns)
{
    while (text && *patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return text && *patterns;
}

const char *base_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

struct location location_of(const struct frame *frame)
{
    struct location location;
    const char *module = frame->module ? base_name(frame->module) : "?";
    if (frame->file)
        snprintf(location.text, sizeof location.text, "%s:%" PRIu64, frame->file, frame->line);
    else if (frame->function)
        snprintf(location.text, sizeof location.text, "%.120s (%s+%#" PRIx64 ")", frame->function,
                 module, frame->offset);
    else
        snprintf(location.text, sizeof location.text, "%s+%#" PRIx64, module, frame->offset);
    return location;
}

static bool is_launch_stub(const struct frame *frame)
{
    return frame->function && strstr(frame->function, "__device_stub_");
}

/* nvcc puts a function with the kernel's own name and line between <<<>>> and its stub. */
static bool wraps_stub(const struct frame *frame, const struct frame *stub)
{
    if (!is_launch_stub(stub) || !frame->function)
        return false;
    struct signature signature = {0};
    signature_parse(&signature, frame->function);
    LIST_FREE(signature.parameters);
    const char *mangled = strstr(stub->function, "__device_stub_") + strlen("__device_stub_");
    char counted[sizeof signature.name + 24];
    snprintf(counted, sizeof counted, "%zu%s", strlen(signature.name), signature.name);
    size_t length = strlen(signature.name);
    return strstr(mangled, counted) ||
           (strncmp(mangled, signature.name, length) == 0 && strchr("<(", mangled[length]));
}

static bool is_foreign(const struct frame *frame)
{
    return is_launch_stub(frame) || matches_any(base_name(frame->module), foreign_modules) ||
           (frame->file ? matches_any(frame->file, foreign_files)
                        : matches_any(frame->function, foreign_functions));
}

/* Its lines, if it has them, say less than the name of the extension that it called. */
static bool is_interpreter(const struct frame *frame)
{
    return matches_any(base_name(frame->module),
                       (const char *const[]){"python*", "libpython*", NULL});
}

size_t own_frame(const struct frame *frames, size_t count)
{
    size_t first = count;
    for (size_t i = 0; i < count; i++) {
        if (is_foreign(&frames[i]) || (i > 0 && wraps_stub(&frames[i], &frames[i - 1])))
            continue;
        if (frames[i].file && (first == count || !is_interpreter(&frames[i])))
            return i;
        if (first == count)
            first = i;
    }
    return first < count ? first : 0;
}

bool is_worth_showing(const struct frame *caller, const struct frame *own)
{
    return !is_foreign(caller) && (own->file ? caller->file != NULL : caller->function != NULL);
}
