#include "base/stream_copy.h"

#include "base/numbers.h"

#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>

#define PAGE ((size_t)4096)
#define PAGES_AT_ONCE 4
/* How far prefetching runs ahead of the copy, and demoting behind it. */
#define DISTANCE 256
#define WITH_DEMOTE __attribute__((target("avx512f,cldemote,prfchw")))

/* The hardware prefetches one stream a page, so reading a few pages side by side keeps more loads
 * in flight. */
#define EACH_LINE(at, bytes, statement)                                                            \
    do {                                                                                           \
        size_t block = 0;                                                                          \
        for (; block + PAGES_AT_ONCE * PAGE <= (bytes); block += PAGES_AT_ONCE * PAGE)             \
            for (size_t line = block; line < block + PAGE; line += CACHE_LINE)                     \
                for (size_t at = line; at < line + PAGES_AT_ONCE * PAGE; at += PAGE)               \
                    statement;                                                                     \
        for (size_t at = block; at < (bytes); at += CACHE_LINE)                                    \
            statement;                                                                             \
    } while (0)

/* The newest sources whose demotion was put off: about as much as a core's cache holds. Demoting is
 * only a hint, so it does not matter if they have been unmapped since. */
static thread_local struct {
    struct {
        const char *data;
        size_t bytes;
    } runs[64];
    size_t oldest, end;
} put_off;

static void put_off_demoting(const char *data, size_t bytes)
{
    enum { PIECE = 32 * KIB };
    size_t newest = (put_off.end - 1) % COUNT_OF(put_off.runs);
    if (put_off.end > put_off.oldest && put_off.runs[newest].bytes < PIECE &&
        put_off.runs[newest].data + put_off.runs[newest].bytes == data) {
        put_off.runs[newest].bytes += bytes;
        return;
    }
    newest = put_off.end++ % COUNT_OF(put_off.runs);
    put_off.runs[newest].data = data;
    put_off.runs[newest].bytes = bytes;
    put_off.oldest += put_off.end - put_off.oldest > COUNT_OF(put_off.runs);
}

WITH_DEMOTE static void demote(const char *data, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        _cldemote((void *)(data + at));
}

bool ferry__stream_tidy(void)
{
    if (put_off.oldest == put_off.end)
        return false;
    size_t oldest = put_off.oldest++ % COUNT_OF(put_off.runs);
    demote(put_off.runs[oldest].data, put_off.runs[oldest].bytes);
    return true;
}

static inline void bypass_line(char *to, const char *from)
{
    __builtin_prefetch(from + DISTANCE, 0, 2);
    for (int i = 0; i < 4; i++)
        _mm_stream_si128((__m128i *)to + i, _mm_loadu_si128((const __m128i *)from + i));
}

WITH_DEMOTE static inline void move_line(char *to, const char *from, enum cache_policy policy)
{
    __builtin_prefetch(from + DISTANCE, 0, 2);
    if (policy == CACHE_DEMOTE_TARGET) {
        __builtin_prefetch(to + DISTANCE, 1, 3);
        _mm512_store_si512(to, _mm512_loadu_si512(from));
        _cldemote(to - DISTANCE);
        return;
    }
    if (policy == CACHE_BYPASS_HALF && (uintptr_t)to & PAGE) {
        __builtin_prefetch(to + 2 * DISTANCE, 0, 2);
        _mm512_store_si512(to, _mm512_loadu_si512(from));
        return;
    }
    _mm512_stream_si512((void *)to, _mm512_loadu_si512(from));
    if (policy == CACHE_DEMOTE_SOURCE)
        _cldemote((void *)(from - DISTANCE));
}

WITH_DEMOTE static void move_lines(char *to, const char *from, size_t bytes,
                                   enum cache_policy policy)
{
    /* What a device has just written is in the shared cache, and is fastest read plainly. */
    if (policy == CACHE_DEMOTE_SOURCE_LATER)
        for (size_t at = 0; at < bytes; at += CACHE_LINE)
            _mm512_stream_si512((void *)(to + at), _mm512_loadu_si512(from + at));
    else
        EACH_LINE(at, bytes, move_line(to + at, from + at, policy));
}

static bool can_demote(void)
{
    static atomic_int known; /* asking is slow in a virtual machine */
    if (known == 0) {
        unsigned a, b, c = 0, d;
        __get_cpuid_count(7, 0, &a, &b, &c, &d);
        known = c & bit_CLDEMOTE && __builtin_cpu_supports("avx512f") ? 1 : -1;
    }
    return known > 0;
}

void ferry__stream_copy(char *to, const char *from, size_t bytes, enum cache_policy policy)
{
    if (policy == CACHE_DEMOTE_SOURCE_LATER && can_demote())
        put_off_demoting(from, bytes);
    size_t head = policy == CACHE_AS_USUAL ? bytes : smaller(bytes, -(uintptr_t)to % CACHE_LINE);
    size_t body = (bytes - head) / CACHE_LINE * CACHE_LINE;
    memcpy(to, from, head);
    to += head;
    from += head;
    if (can_demote())
        move_lines(to, from, body, policy);
    else
        EACH_LINE(at, body, bypass_line(to + at, from + at));
    memcpy(to + body, from + body, bytes - head - body);
}

void ferry__stream_fence(void)
{
    _mm_sfence();
}
#else
void ferry__stream_copy(char *to, const char *from, size_t bytes, enum cache_policy)
{
    memcpy(to, from, bytes);
}

void ferry__stream_fence(void) {}

bool ferry__stream_tidy(void)
{
    return false;
}
#endif
