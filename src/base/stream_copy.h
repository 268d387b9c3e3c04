/* memcpy for large blocks, with a say in which cache the bytes pass through. */
#ifndef FERRY_BASE_STREAM_COPY_H
#define FERRY_BASE_STREAM_COPY_H

#include "base/os.h"

/* A device reaches the last-level cache as fast as the link allows. Lines that sit in some core's
 * own cache cost it a snoop each, which halves that, and lines in memory take bandwidth from the
 * copy itself. Demoting a line moves it from the first place to the second, at a cost to
 * the core. */
enum cache_policy {
    CACHE_AS_USUAL,
    CACHE_BYPASS,              /* write to memory, without reading the destination first */
    CACHE_BYPASS_HALF,         /* the same for every other page, which one core does fastest */
    CACHE_DEMOTE_SOURCE,       /* bypass, and leave the source for a device to overwrite */
    CACHE_DEMOTE_SOURCE_LATER, /* the same, once this thread has time: see ferry__stream_tidy */
    CACHE_DEMOTE_TARGET        /* leave the destination for a device to read */
};

/* Where the CPU cannot demote, those policies only bypass. */
void ferry__stream_copy(char *to, const char *from, size_t bytes, enum cache_policy policy);
/* Must come before the atomic store that tells another thread of such copies. */
void ferry__stream_fence(void);
/* Demotes some of what this thread has put off. False if there was nothing left. */
bool ferry__stream_tidy(void);

static inline void prefetch_for_reading(const char *data, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(data + at, 0, 2);
}

static inline void prefetch_for_writing(char *data, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(data + at, 1, 3);
}

#endif
