/* Runs a portable kernel by its CPU entry, which takes the same parameters as its GPU function. */
#include "driver.h"

#include <link.h>

struct search {
    const void *image;
    const char *gpu_name;
    const ferry_portable_kernel *found;
};

static bool names_match(const char *name, const char *gpu_name)
{
    return strncmp(gpu_name, name, strlen(name)) == 0 &&
           strcmp(gpu_name + strlen(name), "_on_gpu") == 0;
}

/* The driver is given only the image, but the kernel's description points at it from the data of
 * the same program or library. That data has red zones in it, and other threads' variables. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static int
search_object(struct dl_phdr_info *object, size_t, void *argument)
{
    struct search *search = argument;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_filesz;
        for (start = (start + 7) & ~7ul; start + sizeof *search->found <= end; start += 8) {
            const ferry_portable_kernel *kernel = (const void *)start;
            if (kernel->abi == FERRY_KERNEL_ABI && kernel->cuda_image == search->image &&
                names_match(kernel->name, search->gpu_name)) {
                search->found = kernel;
                return 1;
            }
        }
    }
    return 0;
}

const ferry_portable_kernel *find_portable_kernel(const void *image, const char *gpu_name)
{
    struct search search = {image, gpu_name};
    dl_iterate_phdr(search_object, &search);
    return search.found;
}

static bool bind_bytes(struct work *work, const struct context *context, const char *name,
                       const void *start, size_t bytes)
{
    struct memory *memory = reachable_memory(context, start, bytes);
    if (memory)
        use_object(work, &memory->object);
    else
        log_refusal(CUDA_ERROR_ILLEGAL_ADDRESS,
                    "the kernel cannot reach the %zu bytes of \"%s\" at %p", bytes, name, start);
    return memory != NULL;
}

static bool bind_range(struct work *work, const struct context *context,
                       const ferry_parameter *parameter, const char *value)
{
    const ferry_layout *layout = (const ferry_layout *)(value + sizeof(void *));
    if (layout->width == 0 || layout->height == 0 || layout->depth == 0)
        return true;
    size_t span = (layout->depth - 1) * layout->plane_stride +
                  (layout->height - 1) * layout->row_stride + layout->width;
    return bind_bytes(work, context, parameter->name, *(void *const *)value,
                      span * FERRY_TYPE_BYTES(parameter->type));
}

static void bind_texture(struct work *work, const struct context *context,
                         const ferry_sampler *sampler)
{
    struct texture *texture = object_of((void *)sampler->native, TEXTURE);
    if (texture->object.context != context)
        misuse("a texture object of another context would sample zeros");
    check_sampler(texture, sampler);
    use_object(work, &texture->object);
}

bool bind_portable(struct work *work, const struct context *context,
                   const ferry_portable_kernel *kernel, const char *parameters)
{
    bool reachable = true;
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const ferry_parameter *parameter = &kernel->parameters[i];
        const char *value = parameters + parameter->offset;
        if (parameter->use == FERRY_USE_TEXTURE)
            bind_texture(work, context, (const ferry_sampler *)value);
        else if (parameter->use != FERRY_USE_VALUE)
            reachable &= bind_range(work, context, parameter, value);
    }
    const void *stamp = (const void *)((const ferry_launch_header *)parameters)->stamp;
    if (stamp && !bind_bytes(work, context, "stamp", stamp, sizeof(uint32_t)))
        misuse("the launch's stamp at %p is not mapped", stamp);
    return reachable;
}

void stamp_portable(const void *parameters)
{
    const ferry_launch_header *header = parameters;
    if (header->stamp)
        __atomic_store_n(header->stamp, header->number, __ATOMIC_RELEASE);
}

void run_portable(const ferry_portable_kernel *kernel, const void *parameters, size_t blocks)
{
    const size_t *extent = ((const ferry_launch_header *)parameters)->extent;
    size_t indexes = extent[0] * extent[1] * extent[2];
    ferry_block block = {{extent[0], extent[1], extent[2]}, .count = blocks};
    for (; block.index < blocks; block.index++) {
        block.begin = block.end;
        block.end += indexes / blocks + (block.index < indexes % blocks);
        kernel->run_on_cpu(parameters, &block);
    }
}
