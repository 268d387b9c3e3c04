/* Ordinary memory, which CUDA's calls do not describe. */
#include "check/capture/capture.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

static struct preload *preloaded;

struct preload *preload(void)
{
    return preloaded;
}

/* The preloaded library reads the ranges without the lock, so they never move. */
static void remove_ranges(uint64_t begin, uint64_t end)
{
    size_t count = 0;
    for (size_t i = 0; i < preloaded->watched_count; i++) {
        struct address_range *range = &preloaded->watched[i];
        if (range->begin < end && range->end > begin)
            range->end = 0;
        if (range->end)
            count = i + 1;
    }
    preloaded->watched_count = count;
}

void stop_watching(uint64_t address)
{
    session_lock();
    if (preloaded)
        remove_ranges(address, address + 1);
    session_unlock();
}

void watch_for_free(uint64_t address, uint64_t size)
{
    stop_watching(address);
    session_lock();
    for (size_t i = 0; preloaded && i < WATCHED_RANGES; i++) {
        if (preloaded->watched[i].end)
            continue;
        preloaded->watched[i].begin = address;
        preloaded->watched[i].end = address + size;
        preloaded->watched_count = larger(preloaded->watched_count, i + 1);
        break;
    }
    session_unlock();
}

static void on_free(uintptr_t address, size_t size)
{
    if (session_reentered() || in_cuda_call())
        return;
    int error = errno;
    struct site *site = site_here("free", false);
    session_lock();
    remove_ranges(address, address + size);
    if (session_checker())
        session_feed(&(struct event){EVENT_HOST_ACCESS, FLAG_FREE, .site = site, .address = address,
                                     .size = size});
    session_unlock();
    errno = error;
}

void host_open(void)
{
    preloaded = dlsym(RTLD_DEFAULT, PRELOAD_SYMBOL);
    if (!preloaded)
        return;
    preloaded->on_free = on_free;
    preloaded->on_io = on_io;
}

bool read_safely(void *to, uint64_t address, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)(uintptr_t)address, size};
    return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* Libraries pass the same few host addresses again and again, and a system call costs as much as
 * the rest of the checks. An address that was once ordinary memory is not CUDA's until the model
 * says so. */
static bool was_readable(uint64_t address)
{
    static _Atomic uint64_t readable[64];
    _Atomic uint64_t *slot = &readable[hash_step(0, address) % COUNT_OF(readable)];
    if (*slot == address)
        return true;
    if (!read_safely(&(char){0}, address, 1))
        return false;
    *slot = address;
    return true;
}

/* The driver's own mappings are shared, or else cannot be read. */
static bool is_private_mapping(uint64_t address)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    uint64_t begin = 0, end = 0;
    char access[5] = "";
    while (maps && end <= address &&
           fscanf(maps, "%" SCNx64 "-%" SCNx64 " %4s%*[^\n]", &begin, &end, access) == 3)
        continue;
    if (maps)
        fclose(maps);
    return begin <= address && address < end && access[0] == 'r' && access[3] == 'p';
}

/* Whether malloc, or CUDA by a way that is not followed, has put something new at the address. */
static bool is_taken_over(enum memory_kind freed, uint64_t address)
{
    CUdeviceptr start = 0;
    if (is_private_mapping(address))
        return true;
    /* Pools and reservations go on answering for memory that has been given back. */
    return freed != MEMORY_POOL && freed != MEMORY_MAPPING &&
           cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address) ==
               CUDA_SUCCESS &&
           start != 0;
}

bool is_pageable(const struct call *call, uint64_t address, bool may_probe,
                 struct host_block *block)
{
    enum { LOWEST_ADDRESS = 1 << 16 };
    if (address < LOWEST_ADDRESS)
        return false;
    const struct allocation *found = memory_find(&session_lock_model()->memory, address);
    /* Inside a struct, only the address that was allocated counts as a use. */
    bool in_doubt =
        found && found->freed && !found->blamed && (may_probe || address == found->address);
    enum memory_kind kind = found ? found->kind : MEMORY_UNKNOWN;
    session_unlock();
    if (found) {
        if (!in_doubt || !is_taken_over(kind, address))
            return false;
        emit(call, (struct event){EVENT_FORGET, .address = address});
    }
    struct heap_block heap;
    if (!preloaded || !preloaded->find_block(address, &heap))
        return may_probe && was_readable(address);
    *block = (struct host_block){heap.size, site_of_block(&heap)};
    return true;
}
