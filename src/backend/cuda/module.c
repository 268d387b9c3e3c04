/* Loads kernels, and asks the driver what they take. */
#include "backend/cuda/driver.h"

#include "base/intern.h"
#include "base/numbers.h"

#include <elf.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t body_bytes;
};
#define FATBIN_MAGIC 0xba55ed50

/* The driver takes no length: it believes a binary's header, and reads text up to a NUL. */
static size_t claimed_bytes(const void *image, size_t bytes)
{
    union {
        struct fatbin_header fatbin;
        Elf64_Ehdr elf;
    } head = {.elf = {{0}}};
    memcpy(&head, image, smaller(bytes, sizeof head));
    if (head.fatbin.magic == FATBIN_MAGIC)
        return larger(sizeof head.fatbin,
                      capped_sum(head.fatbin.header_bytes, head.fatbin.body_bytes));
    if (memcmp(head.elf.e_ident, ELFMAG, SELFMAG) != 0)
        return bytes;
    size_t sections = capped_sum(head.elf.e_shoff, (size_t)head.elf.e_shnum * head.elf.e_shentsize);
    size_t segments = capped_sum(head.elf.e_phoff, (size_t)head.elf.e_phnum * head.elf.e_phentsize);
    return larger(sizeof head.elf, larger(sections, segments));
}

static ferry_status load_module(const void *image, void **module)
{
    char log[1024] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    CUmodule loaded;
    ferry_status status = DRIVER(cuModuleLoadDataEx, &loaded, image, 2, options, values);
    if (status == FERRY_OK)
        *module = loaded;
    else if (log[0])
        ferry__error_note(NO_SITE, "the compiler says: %.1000s", log);
    return status;
}

static ferry_status load_users_module(const struct kernel_source *source, void **module)
{
    size_t bytes = source->image_bytes, claimed = claimed_bytes(source->image, bytes);
    if (claimed > bytes)
        return FAIL(FERRY_INVALID_ARGUMENT,
                    "the image of \"%s\" is truncated: it has %zu bytes, and its header says %zu",
                    source->name, bytes, claimed);
    char *terminated = calloc(capped_sum(bytes, 1), 1);
    if (!terminated)
        return FAIL_NO_MEMORY();
    ferry_status status = load_module(memcpy(terminated, source->image, bytes), module);
    free(terminated);
    return status;
}

static ferry_status find_function(struct loaded_kernel *kernel, const char *symbol)
{
    CUfunction function;
    CUresult result = cu.cuModuleGetFunction(&function, kernel->module, symbol);
    if (result == CUDA_ERROR_NOT_FOUND)
        return FAIL(FERRY_INVALID_ARGUMENT,
                    "the image has no kernel \"%s\"; a C++ kernel goes by its mangled name, unless "
                    "it is extern \"C\"",
                    symbol);
    FERRY_TRY(driver_status(result, "cuModuleGetFunction"));
    kernel->function = function;
    return FERRY_OK;
}

static ferry_status read_up_to(struct loaded_kernel *kernel, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t offset, bytes;
        CUresult result = cu.cuFuncGetParamInfo(kernel->function, i, &offset, &bytes);
        if (result == CUDA_ERROR_INVALID_VALUE) /* the driver has no call that gives the count */
            return FERRY_OK;
        FERRY_TRY(driver_status(result, "cuFuncGetParamInfo"));
        if (i == FERRY_MAX_ARGS)
            return FAIL(FERRY_UNSUPPORTED, "\"%s\" has more than %d parameters, which is the limit",
                        kernel->name, FERRY_MAX_ARGS);
        kernel->parameter_offsets[i] = offset;
        kernel->parameter_bytes[i] = bytes;
        kernel->parameter_count = i + 1;
    }
    return FERRY_OK;
}

/* The call that finds the end fails, which is slow, and a C++ launch by symbol would make it each
 * time. A mangled name fixes the count, so that is remembered: in a word's low byte, under the
 * name. */
static ferry_status read_parameters(struct loaded_kernel *kernel)
{
    static _Atomic uint64_t counts[64];
    const char *name = ferry__intern(kernel->name);
    if (strncmp(name, "_Z", 2) != 0)
        return read_up_to(kernel, SIZE_MAX);
    uint64_t key = (uint64_t)(uintptr_t)name << 8;
    _Atomic uint64_t *entry = &counts[key * 0x9e3779b97f4a7c15u >> 58];
    uint64_t count = *entry ^ key;
    if (count <= FERRY_MAX_ARGS)
        return read_up_to(kernel, count);
    FERRY_TRY(read_up_to(kernel, SIZE_MAX));
    *entry = key | kernel->parameter_count;
    return FERRY_OK;
}

static ferry_status read_limits(struct loaded_kernel *kernel)
{
    CUfunction function = kernel->function;
    int threads, fixed, dynamic;
    FERRY_TRY(
        DRIVER(cuFuncGetAttribute, &threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    FERRY_TRY(DRIVER(cuFuncGetAttribute, &fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
    FERRY_TRY(DRIVER(cuFuncGetAttribute, &dynamic, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                     function));
    kernel->max_block_threads = (unsigned)threads;
    kernel->static_shared_bytes = (size_t)fixed;
    kernel->dynamic_shared_bytes = (size_t)dynamic;
    return FERRY_OK;
}

static ferry_status load_portable(const ferry_portable_kernel *portable,
                                  struct loaded_kernel *kernel)
{
    if (!portable->cuda_image)
        return FAIL(FERRY_UNSUPPORTED,
                    "\"%s\" was built without the CUDA toolkit, so it runs on CPU devices only",
                    portable->name);
    char symbol[256];
    snprintf(symbol, sizeof symbol, "%s_on_gpu", kernel->name = portable->name);
    FERRY_TRY(load_module(portable->cuda_image, &kernel->module));
    return find_function(kernel, symbol);
}

static ferry_status load(const struct kernel_source *source, struct loaded_kernel *kernel)
{
    if (source->portable) {
        FERRY_TRY(load_portable(source->portable, kernel));
        return read_limits(kernel);
    }
    if (source->image) {
        FERRY_TRY(load_users_module(source, &kernel->module));
        FERRY_TRY(find_function(kernel, kernel->name = source->name));
    } else {
        CUfunction function;
        FERRY_TRY(DRIVER(cuKernelGetFunction, &function, source->foreign));
        FERRY_TRY(DRIVER(cuFuncGetName, &kernel->name, kernel->function = function));
    }
    FERRY_TRY(read_limits(kernel));
    return read_parameters(kernel);
}

ferry_status ferry__cuda_kernel_load(struct context *context, const struct kernel_source *source,
                                     struct loaded_kernel *kernel)
{
    *kernel = (struct loaded_kernel){0};
    ferry_status status = WITHIN(context, load(source, kernel));
    if (status != FERRY_OK && kernel->module)
        ON(context, kernel_unload, kernel->module);
    return status;
}
