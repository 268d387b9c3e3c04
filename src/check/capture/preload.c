/* The functions of the C library that the preloaded library stands in front of. */
#undef _FORTIFY_SOURCE /* which would define read and fread itself */
#include "check/capture/blocks.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#undef fread_unlocked
#undef fwrite_unlocked

#define EXPORT __attribute__((visibility("default")))

/* clang-format off */
#define HEAP_FUNCTIONS(F) \
    F(malloc) F(calloc) F(realloc) F(aligned_alloc) F(memalign) F(posix_memalign) F(free) F(munmap)
#define MASK_FUNCTIONS(F) F(sigprocmask) F(pthread_sigmask)

/* F(result, name, parameters, arguments, what it does to memory). A fortified program calls the
 * ones that end in _chk. */
#define IO_FUNCTIONS(F) \
    F(ssize_t, read, (int file, void *data, size_t size), (file, data, size), touch((uintptr_t)data, size, WRITES)) \
    F(ssize_t, __read_chk, (int file, void *data, size_t size, size_t room), (file, data, size, room), touch((uintptr_t)data, size, WRITES)) \
    F(ssize_t, write, (int file, const void *data, size_t size), (file, data, size), touch((uintptr_t)data, size, READS)) \
    F(ssize_t, readv, (int file, const struct iovec *parts, int count), (file, parts, count), touch_each(parts, count, WRITES)) \
    F(ssize_t, writev, (int file, const struct iovec *parts, int count), (file, parts, count), touch_each(parts, count, READS)) \
    POSITIONED(F, , off_t, 2) \
    POSITIONED(F, 64, off64_t, 64v2) \
    F(ssize_t, recv, (int file, void *data, size_t size, int flags), (file, data, size, flags), touch((uintptr_t)data, size, WRITES)) \
    F(ssize_t, __recv_chk, (int file, void *data, size_t size, size_t room, int flags), (file, data, size, room, flags), touch((uintptr_t)data, size, WRITES)) \
    F(ssize_t, send, (int file, const void *data, size_t size, int flags), (file, data, size, flags), touch((uintptr_t)data, size, READS)) \
    F(ssize_t, recvfrom, (int file, void *data, size_t size, int flags, __SOCKADDR_ARG peer, socklen_t *length), (file, data, size, flags, peer, length), touch((uintptr_t)data, size, WRITES)) \
    F(ssize_t, __recvfrom_chk, (int file, void *data, size_t size, size_t room, int flags, __SOCKADDR_ARG peer, socklen_t *length), (file, data, size, room, flags, peer, length), touch((uintptr_t)data, size, WRITES)) \
    F(ssize_t, sendto, (int file, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG peer, socklen_t length), (file, data, size, flags, peer, length), touch((uintptr_t)data, size, READS)) \
    F(ssize_t, recvmsg, (int file, struct msghdr *message, int flags), (file, message, flags), touch_message(message, WRITES)) \
    F(ssize_t, sendmsg, (int file, const struct msghdr *message, int flags), (file, message, flags), touch_message(message, READS)) \
    BUFFERED(F, ) \
    BUFFERED(F, _unlocked)
#define POSITIONED(F, bits, offset, flagged) \
    F(ssize_t, pread##bits, (int file, void *data, size_t size, offset at), (file, data, size, at), touch((uintptr_t)data, size, WRITES)) \
    F(ssize_t, __pread##bits##_chk, (int file, void *data, size_t size, offset at, size_t room), (file, data, size, at, room), touch((uintptr_t)data, size, WRITES)) \
    F(ssize_t, pwrite##bits, (int file, const void *data, size_t size, offset at), (file, data, size, at), touch((uintptr_t)data, size, READS)) \
    F(ssize_t, preadv##bits, (int file, const struct iovec *parts, int count, offset at), (file, parts, count, at), touch_each(parts, count, WRITES)) \
    F(ssize_t, pwritev##bits, (int file, const struct iovec *parts, int count, offset at), (file, parts, count, at), touch_each(parts, count, READS)) \
    F(ssize_t, preadv##flagged, (int file, const struct iovec *parts, int count, offset at, int flags), (file, parts, count, at, flags), touch_each(parts, count, WRITES)) \
    F(ssize_t, pwritev##flagged, (int file, const struct iovec *parts, int count, offset at, int flags), (file, parts, count, at, flags), touch_each(parts, count, READS))
#define BUFFERED(F, locking) \
    F(size_t, fread##locking, (void *data, size_t size, size_t count, FILE *file), (data, size, count, file), touch((uintptr_t)data, size * count, WRITES)) \
    F(size_t, __fread##locking##_chk, (void *data, size_t room, size_t size, size_t count, FILE *file), (data, room, size, count, file), touch((uintptr_t)data, size * count, WRITES)) \
    F(size_t, fwrite##locking, (const void *data, size_t size, size_t count, FILE *file), (data, size, count, file), touch((uintptr_t)data, size * count, READS))
/* clang-format on */

/* The same functions in whatever library comes next. */
#define DECLARE(name) typeof(&name) name;
#define DECLARE_IO(result, name, parameters, ...) result(*name) parameters;
static struct {
    HEAP_FUNCTIONS(DECLARE)
    MASK_FUNCTIONS(DECLARE)
    IO_FUNCTIONS(DECLARE_IO)
} next;

/* Runs before there are threads: in the constructor, or in a call that comes even earlier. */
static void look_up_next(void)
{
    static bool begun;
    if (begun)
        return;
    begun = true;
#define LOOK_UP(name) next.name = (typeof(next.name))dlsym(RTLD_NEXT, #name);
#define LOOK_UP_IO(result, name, ...) LOOK_UP(name)
    HEAP_FUNCTIONS(LOOK_UP)
    MASK_FUNCTIONS(LOOK_UP)
    IO_FUNCTIONS(LOOK_UP_IO)
}

#define NEXT(name) (next.name ? next.name : (look_up_next(), next.name))

enum { LOADER_SIZE = 1 << 18 }; /* of its code, at most */

EXPORT struct preload ferry_check_preload_1 = {block_find};
static struct preload *const hooks = &ferry_check_preload_1;

static bool overlaps(const struct address_range *range, uintptr_t address, size_t size)
{
    return address < range->end && address + size > range->begin;
}

static void announce_free(void *memory, size_t size)
{
    for (size_t i = hooks->watched_count; i-- > 0;) {
        if (overlaps(&hooks->watched[i], (uintptr_t)memory, size)) {
            hooks->on_free((uintptr_t)memory, size);
            return;
        }
    }
}

static void forget(void *memory)
{
    if (!memory)
        return;
    if (hooks->watched_count > 0)
        announce_free(memory, malloc_usable_size(memory));
    block_forget(memory);
}

#define CALLER __builtin_return_address(0)

/* LeakSanitizer knows the loader's blocks by malloc's return address, so for those the call to the
 * next malloc must be a jump. */
#define CALLER_IS_LOADER ((uintptr_t)CALLER - _r_debug.r_ldbase < LOADER_SIZE)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */
EXPORT void *malloc(size_t size)
{
    if (size < MIN_BLOCK || CALLER_IS_LOADER)
        return NEXT(malloc)(size);
    return block_remember(NEXT(malloc)(size), size, CALLER);
}

EXPORT void *calloc(size_t count, size_t size)
{
    /* Before glibc 2.34 dlsym calls calloc, and does without the memory if it must. */
    if (!NEXT(calloc))
        return NULL;
    if (CALLER_IS_LOADER)
        return next.calloc(count, size);
    return block_remember(next.calloc(count, size), count * size, CALLER);
}

EXPORT void *realloc(void *memory, size_t size)
{
    forget(memory);
    if (CALLER_IS_LOADER)
        return NEXT(realloc)(memory, size);
    return block_remember(NEXT(realloc)(memory, size), size, CALLER);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return block_remember(NEXT(aligned_alloc)(alignment, size), size, CALLER);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    return block_remember(NEXT(memalign)(alignment, size), size, CALLER);
}

EXPORT int posix_memalign(void **memory, size_t alignment, size_t size)
{
    int error = NEXT(posix_memalign)(memory, alignment, size);
    if (error == 0)
        block_remember(*memory, size, CALLER);
    return error;
}

EXPORT void free(void *memory)
{
    forget(memory);
    if (NEXT(free)) /* dlsym may free something too */
        next.free(memory);
}

EXPORT int munmap(void *memory, size_t size)
{
    announce_free(memory, size);
    return NEXT(munmap)(memory, size);
}

enum touch { READS, WRITES };

/* The kernel does not fault on a guarded page, but fails the call. So the guard must go first. */
static void touch(uintptr_t address, size_t size, enum touch how)
{
    if (size > 0 && overlaps(&hooks->guarded, address, size))
        hooks->on_io(address, size, how == WRITES);
}

static void touch_each(const struct iovec *parts, ssize_t count, enum touch how)
{
    for (ssize_t i = 0; hooks->guarded.end && parts && count <= UIO_MAXIOV && i < count; i++)
        touch((uintptr_t)parts[i].iov_base, parts[i].iov_len, how);
}

static void touch_message(const struct msghdr *message, enum touch how)
{
    if (hooks->guarded.end && message)
        touch_each(message->msg_iov, (ssize_t)message->msg_iovlen, how);
}

#define DEFINE_IO(result, name, parameters, arguments, touching)                                   \
    EXPORT result name parameters;                                                                 \
    result name parameters                                                                         \
    {                                                                                              \
        touching;                                                                                  \
        return NEXT(name) arguments;                                                               \
    }
IO_FUNCTIONS(DEFINE_IO)

/* A thread that touched a guard with SIGSEGV blocked would end the process, with no report. */
static int mask_all_but_faults(typeof(&sigprocmask) mask, int how, const sigset_t *set,
                               sigset_t *before)
{
    if (!set || how == SIG_UNBLOCK)
        return mask(how, set, before);
    sigset_t others = *set;
    sigdelset(&others, SIGSEGV);
    return mask(how, &others, before);
}

#define DEFINE_MASK(name)                                                                          \
    EXPORT int name(int how, const sigset_t *set, sigset_t *before)                                \
    {                                                                                              \
        return mask_all_but_faults(NEXT(name), how, set, before);                                  \
    }
MASK_FUNCTIONS(DEFINE_MASK)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void last_exit_handler(int status, void *)
{
    if (hooks->on_last_exit_handler)
        hooks->on_last_exit_handler(status);
}

__attribute__((constructor)) static void start(void)
{
    look_up_next();
    /* Handlers run in reverse order, and this is registered before any of the program's. */
    on_exit(last_exit_handler, NULL);
    blocks_start();
}
