/* Pools keep freed buffers, with their memory and their unfinished work, for the next allocation.
 */
#ifndef FERRY_CORE_POOL_H
#define FERRY_CORE_POOL_H

#include "base/object.h"

#include <ferry/buffer.h>

struct device;
struct memory;

/* Eight sizes to each doubling. */
#define POOL_BINS (8 * 48)

struct pool {
    struct device *device;
    bool is_pinned;
    size_t default_limit;
    _Atomic size_t limit, reserved, peak;
    _Atomic uint64_t growths;
    struct pool_shard {
        alignas(CACHE_LINE) os_mutex lock;
        _Atomic size_t cached_bytes, reuses; /* written under the lock, and read without */
        struct object *bins[POOL_BINS];
    } shards[SHARDS];
};

void ferry__pool_open(struct pool *pool, struct device *device, bool is_pinned);
/* Gives a buffer without a handle, whose memory and capacity are set. */
ferry_status ferry__pool_take(struct pool *pool, size_t bytes, struct memory **memory);
void ferry__pool_keep(struct pool *pool, struct memory *memory);
/* Frees all that is cached, once its work has finished. */
void ferry__pool_trim(struct pool *pool);
ferry_pool_stats ferry__pool_stats(struct pool *pool);

#endif
