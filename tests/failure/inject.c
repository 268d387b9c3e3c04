#include "failure/inject.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
    atomic_long until_failure;
    atomic_bool armed, for_good;
} plans[THREAD + 1];
static const char *_Atomic failed;
static atomic_size_t mapped;

void fail_request(enum resource resource, unsigned long nth, bool for_good)
{
    plans[resource].armed = false;
    plans[resource].until_failure = (long)nth;
    plans[resource].for_good = for_good;
    failed = NULL;
    plans[resource].armed = nth > 0;
}

const char *failed_request(void)
{
    return failed;
}

size_t mapped_bytes(void)
{
    return mapped;
}

static bool fails(enum resource resource, const char *function)
{
    if (!plans[resource].armed)
        return false;
    long left = --plans[resource].until_failure;
    if (left == 0)
        failed = function;
    if (left > 0 || (left < 0 && !plans[resource].for_good))
        return false;
    errno = ENOMEM;
    return true;
}

#define WRAP(function) typeof(function) __real_##function, __wrap_##function
WRAP(malloc);
WRAP(calloc);
WRAP(realloc);
WRAP(aligned_alloc);
WRAP(mmap);
WRAP(munmap);
WRAP(pthread_create);

void *__wrap_malloc(size_t bytes)
{
    return fails(ALLOCATION, "malloc") ? NULL : __real_malloc(bytes);
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    return fails(ALLOCATION, "calloc") ? NULL : __real_calloc(count, bytes);
}

void *__wrap_realloc(void *block, size_t bytes)
{
    return fails(ALLOCATION, "realloc") ? NULL : __real_realloc(block, bytes);
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes)
{
    return fails(ALLOCATION, "aligned_alloc") ? NULL : __real_aligned_alloc(alignment, bytes);
}

static size_t in_whole_pages(size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (bytes + page - 1) / page * page;
}

void *__wrap_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset)
{
    if (fails(ALLOCATION, "mmap"))
        return MAP_FAILED;
    void *pages = __real_mmap(at, bytes, protection, flags, file, offset);
    if (pages != MAP_FAILED)
        mapped += in_whole_pages(bytes);
    return pages;
}

int __wrap_munmap(void *pages, size_t bytes)
{
    mapped -= in_whole_pages(bytes);
    return __real_munmap(pages, bytes);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument)
{
    if (fails(THREAD, "pthread_create"))
        return EAGAIN;
    return __real_pthread_create(thread, attributes, run, argument);
}
