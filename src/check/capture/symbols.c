/* Turns return addresses into modules, functions and lines. All of it runs under the lock. */
#include "check/capture/capture.h"

#include "check/report/places.h"

#include <backtrace.h>
#include <limits.h>
#include <link.h>

enum { MAX_FUNCTION_NAME = 400 };

char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

char *demangle(const char *name)
{
    char *readable =
        strncmp(name, "_Z", 2) == 0 ? __cxa_demangle(name, NULL, NULL, &(int){0}) : NULL;
    return readable ? readable : copy_text(name);
}

struct module {
    uintptr_t address, base;
    const char *path;
};

static int find_module(struct dl_phdr_info *info, size_t, void *argument)
{
    struct module *module = argument;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        if (part->p_type == PT_LOAD &&
            module->address - info->dlpi_addr - part->p_vaddr < part->p_memsz) {
            module->base = info->dlpi_addr;
            module->path = info->dlpi_name;
            return 1;
        }
    }
    return 0;
}

static struct module module_at(uintptr_t address)
{
    static char program[PATH_MAX];
    struct module module = {address};
    dl_iterate_phdr(find_module, &module);
    if (module.path && !*module.path)
        module.path = *program ? program : realpath("/proc/self/exe", program);
    return module;
}

static int list_module(struct dl_phdr_info *info, size_t, void *bases)
{
    table_set(bases, info->dlpi_addr, bases);
    return 0;
}

/* A frame without debug information is shown by its module, so there is nothing to add. */
static void ignore_error(void *, const char *, int) {}

/* A state knows only the modules that were loaded when it was made, and cannot be freed. */
static struct backtrace_state *state_for(const struct module *module)
{
    static struct backtrace_state *state;
    static struct table bases;
    if (!table_get(&bases, module->base)) {
        dl_iterate_phdr(list_module, &bases);
        state = backtrace_create_state(NULL, 0, ignore_error, NULL);
    }
    return state;
}

struct lookup {
    LIST(struct frame) frames;
    struct module module;
    const char *symbol;
};

static int add_frame(void *argument, uintptr_t address, const char *file, int line,
                     const char *function)
{
    struct lookup *lookup = argument;
    function = function ? function : lookup->symbol;
    char *name = function ? demangle(function) : NULL;
    if (name && strlen(name) > MAX_FUNCTION_NAME)
        name[MAX_FUNCTION_NAME] = '\0';
    LIST_ADD(lookup->frames,
             (struct frame){copy_text(lookup->module.path), name, line > 0 ? copy_text(file) : NULL,
                            (uint64_t)line, address - lookup->module.base});
    return 0;
}

static void take_symbol(void *argument, uintptr_t, const char *name, uintptr_t, uintptr_t)
{
    ((struct lookup *)argument)->symbol = name;
}

bool is_in_driver(uintptr_t address)
{
    static const char *const names[] = {"libferry-check", "libcupti.so", "libcuda.so"};
    struct module module = {address};
    dl_iterate_phdr(find_module, &module);
    for (size_t i = 0; module.path && i < COUNT_OF(names); i++)
        if (strncmp(base_name(module.path), names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

static size_t first_outside_driver(const struct stack_site *stack)
{
    size_t first = 0;
    for (size_t i = 0; i < stack->depth; i++)
        if (is_in_driver(stack->addresses[i]))
            first = i + 1 + stack->in_runtime;
    return first;
}

void look_up_frames(struct site *site)
{
    const struct stack_site *stack = (const struct stack_site *)site;
    struct lookup lookup = {0};
    for (size_t i = first_outside_driver(stack); i < stack->depth; i++) {
        uintptr_t address = stack->addresses[i];
        size_t before = lookup.frames.count;
        lookup.module = module_at(address);
        lookup.symbol = NULL;
        struct backtrace_state *state = lookup.module.path ? state_for(&lookup.module) : NULL;
        if (state) {
            backtrace_syminfo(state, address, take_symbol, ignore_error, &lookup);
            backtrace_pcinfo(state, address, add_frame, ignore_error, &lookup);
        }
        if (lookup.frames.count == before)
            add_frame(&lookup, address, NULL, 0, NULL);
    }
    site->frames = lookup.frames.items;
    site->frame_count = lookup.frames.count;
    site->look_up = NULL;
}
