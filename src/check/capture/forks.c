/* In a forked child the driver refuses its own API before it makes any callback. So that a program
 * on that API still gets an explanation, its imports of the calls that a child begins with are
 * pointed here. Only the child is changed. */
#include "check/capture/capture.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each takes at most four integers or pointers. */
#define FIRST_CALLS(CALL)                                                                          \
    CALL(cuInit, cuInit)                                                                           \
    CALL(cuDeviceGet, cuDeviceGet)                                                                 \
    CALL(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain)                                       \
    CALL(cuCtxCreate_v2, cuCtxCreate)                                                              \
    CALL(cuCtxCreate_v4, cuCtxCreate)                                                              \
    CALL(cuCtxSetCurrent, cuCtxSetCurrent)                                                         \
    CALL(cuCtxPushCurrent_v2, cuCtxPushCurrent)                                                    \
    CALL(cuMemAlloc_v2, cuMemAlloc)                                                                \
    CALL(cuMemcpyHtoD_v2, cuMemcpyHtoD)                                                            \
    CALL(cuMemcpyDtoH_v2, cuMemcpyDtoH)                                                            \
    CALL(cuModuleLoadData, cuModuleLoadData)                                                       \
    CALL(cuStreamCreate, cuStreamCreate)

typedef CUresult any_call(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static CUresult explained(CUresult result, const char *api)
{
    if (result != CUDA_ERROR_NOT_INITIALIZED)
        return result;
    struct event failure = {EVENT_FAILED, .site = site_here(api, false), .code = result,
                            .name = "initialization error"};
    session_lock();
    session_feed(&failure);
    session_unlock();
    return result;
}

#define DEFINE(symbol, api)                                                                        \
    static any_call *real_##symbol;                                                                \
    static CUresult watched_##symbol(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d)           \
    {                                                                                              \
        return explained(real_##symbol(a, b, c, d), #api);                                         \
    }
FIRST_CALLS(DEFINE)

static const struct import {
    const char *symbol;
    any_call **real, *watched;
} imports[] = {
#define IMPORT(symbol, api) {#symbol, &real_##symbol, watched_##symbol},
    FIRST_CALLS(IMPORT)};

/* The loader has added the module's base to the addresses among these. */
static const void *dynamic_entry(const struct link_map *module, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return (const void *)entry->d_un.d_ptr;
    return NULL;
}

static bool links_driver(const struct link_map *module)
{
    const char *names = dynamic_entry(module, DT_STRTAB);
    for (const ElfW(Dyn) *entry = module->l_ld; names && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strcmp(names + entry->d_un.d_val, "libcuda.so.1") == 0)
            return true;
    return false;
}

static void redirect(any_call **slot, const char *name)
{
    uintptr_t page = (uintptr_t)getpagesize();
    for (const struct import *import = imports; import < imports + COUNT_OF(imports); import++)
        if (*import->real && strcmp(name, import->symbol) == 0 &&
            mprotect((void *)((uintptr_t)slot / page * page), page, PROT_READ | PROT_WRITE) == 0)
            *slot = import->watched;
}

static void redirect_table(const struct link_map *module, ElfW(Sxword) table, ElfW(Sxword) size)
{
    const ElfW(Rela) *relocations = dynamic_entry(module, table);
    const ElfW(Sym) *symbols = dynamic_entry(module, DT_SYMTAB);
    const char *names = dynamic_entry(module, DT_STRTAB);
    size_t count = (uintptr_t)dynamic_entry(module, size) / sizeof *relocations;
    /* A large library has many relocations without a symbol, and they come first. */
    size_t first = table == DT_RELA ? (uintptr_t)dynamic_entry(module, DT_RELACOUNT) : 0;
    for (size_t i = first; relocations && symbols && i < count; i++) {
        const char *name = names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name;
        if (strncmp(name, "cu", 2) == 0)
            redirect((any_call **)(module->l_addr + relocations[i].r_offset), name);
    }
}

void find_imports(void)
{
    for (const struct import *import = imports; import < imports + COUNT_OF(imports); import++)
        *import->real = (any_call *)dlsym(RTLD_NEXT, import->symbol);
    dlerror(); /* no driver has them all, and the program must not find that error */
}

void redirect_imports(void)
{
    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next) {
        if (!links_driver(module))
            continue;
        redirect_table(module, DT_JMPREL, DT_PLTRELSZ);
        redirect_table(module, DT_RELA, DT_RELASZ); /* for code built with -fno-plt */
    }
}
