#include "core/pool.h"

#include "base/numbers.h"
#include "core/memory.h"
#include "core/words.h"
#include "transfer/pinned.h"

#define SMALLEST 256
/* Large buffers are rounded no more than the driver rounds them, so that a device can be filled. */
#define COARSEST_STEP (2 * MIB)

static unsigned floor_log2(size_t value)
{
    return 63 - (unsigned)__builtin_clzll(value);
}

static size_t capacity_for(size_t bytes)
{
    size_t step = smaller((size_t)1 << floor_log2(larger(bytes / 8, SMALLEST)), COARSEST_STEP);
    return (larger(bytes, 1) + step - 1) & -step;
}

static size_t bin_of(size_t capacity)
{
    unsigned log = floor_log2(capacity);
    return smaller(8 * (log - floor_log2(SMALLEST)) + (capacity >> (log - 3)) % 8, POOL_BINS - 1);
}

void ferry__pool_open(struct pool *pool, struct device *device, bool is_pinned)
{
    pool->device = device;
    pool->is_pinned = is_pinned;
    pool->limit = pool->default_limit =
        is_pinned ? ferry__physical_memory() : device->info.memory_bytes;
    pool->reserved = pool->peak = pool->growths = 0;
    for (unsigned shard = 0; shard < SHARDS; shard++)
        pool->shards[shard].reuses = 0;
}

/* The shard's lock is held, so this need not pay for an atomic addition. */
static void add_to(_Atomic size_t *counter, size_t change)
{
    size_t before = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, before + change, memory_order_relaxed);
}

static struct memory *take_cached(struct pool_shard *shard, size_t capacity)
{
    os_lock(&shard->lock);
    struct object **link = &shard->bins[bin_of(capacity)];
    while (*link && ((struct memory *)*link)->capacity < capacity)
        link = &(*link)->next;
    struct memory *memory = (struct memory *)*link;
    if (memory) {
        *link = memory->object.next;
        add_to(&shard->cached_bytes, -memory->capacity);
        add_to(&shard->reuses, 1);
    }
    os_unlock(&shard->lock);
    return memory;
}

void ferry__pool_keep(struct pool *pool, struct memory *memory)
{
    ferry__contents_clear(&memory->own_ledger.contents);
    struct pool_shard *shard = &pool->shards[my_shard()];
    struct object **bin = &shard->bins[bin_of(memory->capacity)];
    os_lock(&shard->lock);
    memory->object.next = *bin;
    *bin = &memory->object;
    add_to(&shard->cached_bytes, memory->capacity);
    atomic_store_explicit(&memory->object.owner, NULL, memory_order_release);
    os_unlock(&shard->lock);
}

static ferry_status obtain(struct pool *pool, struct memory *memory)
{
    struct context *context = pool->device->context;
    if (pool->is_pinned && !context->backend->is_host)
        return ferry__pinned_alloc(context, memory->capacity, &memory->address, &memory->mapped);
    void *address;
    FERRY_TRY(ON(context, alloc, memory->capacity, &address));
    memory->address = memory->mapped = address;
    return FERRY_OK;
}

static void give_back(struct pool *pool, struct memory *memory)
{
    struct context *context = pool->device->context;
    ferry__ledger_finish(&memory->own_ledger, true);
    ferry__ledger_clear(&memory->own_ledger);
    if (pool->is_pinned && !context->backend->is_host)
        ferry__pinned_free(context, memory->address, memory->capacity);
    else
        ON(context, free, memory->address, memory->capacity);
    pool->reserved -= memory->capacity;
    ferry__object_recycle(&memory->object);
}

void ferry__pool_trim(struct pool *pool)
{
    for (struct pool_shard *shard = pool->shards; shard < pool->shards + SHARDS; shard++) {
        struct object *unused = NULL, *object;
        os_lock(&shard->lock);
        for (size_t bin = 0; shard->cached_bytes > 0 && bin < POOL_BINS; bin++) {
            while ((object = shard->bins[bin])) {
                shard->bins[bin] = object->next;
                object->next = unused;
                unused = object;
            }
        }
        shard->cached_bytes = 0;
        os_unlock(&shard->lock);

        while ((object = unused)) {
            unused = object->next;
            give_back(pool, (struct memory *)object);
        }
    }
}

static ferry_status grow(struct pool *pool, struct memory *memory)
{
    size_t before = pool->reserved, after, limit = pool->limit;
    do {
        if ((after = capped_sum(before, memory->capacity)) > limit)
            return FAIL(FERRY_OUT_OF_MEMORY, "the pool holds %s, and its limit is %s",
                        BYTES(before), BYTES(limit));
    } while (!atomic_compare_exchange_weak(&pool->reserved, &before, after));

    ferry_status status = obtain(pool, memory);
    if (status != FERRY_OK) {
        pool->reserved -= memory->capacity;
        return status;
    }
    pool->growths++;
    for (size_t peak = pool->peak; peak < after;)
        if (atomic_compare_exchange_weak(&pool->peak, &peak, after))
            break;
    return FERRY_OK;
}

ferry_status ferry__pool_take(struct pool *pool, size_t bytes, struct memory **memory_out)
{
    size_t capacity = capacity_for(bytes);
    for (unsigned tried = 0, mine = my_shard(); tried < SHARDS; tried++)
        if ((*memory_out = take_cached(&pool->shards[(mine + tried) % SHARDS], capacity)))
            return FERRY_OK;

    /* Others use the device too. Freeing must not stall, so this is where a cache is cut back. */
    if (ferry__pool_stats(pool).cached_bytes > pool->default_limit / 4)
        ferry__pool_trim(pool);

    struct memory *memory;
    FERRY_TRY(ferry__object_new(&ferry__buffer_class, &memory));
    memory->capacity = capacity;
    ferry_status status = QUIETLY(grow(pool, memory));
    if (status != FERRY_OK && capacity <= pool->limit)
        ferry__device_trim(pool->device);
    if (status != FERRY_OK && (status = grow(pool, memory)) != FERRY_OK)
        ferry__object_recycle(&memory->object);
    *memory_out = memory;
    return status;
}

ferry_pool_stats ferry__pool_stats(struct pool *pool)
{
    ferry_pool_stats stats = {.limit_bytes = pool->limit, .peak_bytes = pool->peak};
    stats.allocations = stats.growths = pool->growths;
    for (struct pool_shard *shard = pool->shards; shard < pool->shards + SHARDS; shard++) {
        stats.cached_bytes += shard->cached_bytes;
        stats.allocations += shard->reuses;
    }
    stats.used_bytes = larger(pool->reserved, stats.cached_bytes) - stats.cached_bytes;
    return stats;
}

void ferry__note_holders(struct device *device, bool pinned)
{
    struct holder {
        size_t bytes;
        struct label label;
        ferry_site site;
    } largest[4] = {{0}};
    size_t count = 0, total = 0, free_bytes;

    struct object *object;
    for (uint32_t slot = 0; (object = ferry__object_next_live(&slot, NULL));
         ferry__object_release(object)) {
        const struct memory *memory = (struct memory *)object;
        if ((object->class != &ferry__buffer_class && object->class != &ferry__texture_class) ||
            memory->device != device || (memory->kind != FERRY_DEVICE_MEMORY) != pinned ||
            memory->source == FROM_WRAP)
            continue;
        struct holder holder = {memory_bytes(memory), ferry__object_label(object),
                                ferry__object_site(object)};
        count++;
        total += holder.bytes;
        for (size_t i = 0; i < COUNT_OF(largest); i++) {
            struct holder displaced = largest[i];
            if (holder.bytes > displaced.bytes)
                largest[i] = holder, holder = displaced;
        }
    }

    ferry__error_note(NO_SITE, "ferry holds %s of it, in %zu allocation%s", BYTES(total), count,
                      count == 1 ? "" : "s");
    if (!pinned && QUIETLY(ON(device->context, free_bytes, &free_bytes)) == FERRY_OK) {
        size_t all = device->info.memory_bytes;
        ferry__error_append("; of the device's %s, %s are free and others hold %s", BYTES(all),
                            BYTES(free_bytes), BYTES(all - smaller(all, free_bytes + total)));
    }
    for (size_t i = 0; i < COUNT_OF(largest) && largest[i].bytes > 0; i++)
        ferry__error_note(largest[i].site, "\"%s\" holds %s", largest[i].label.text,
                          BYTES(largest[i].bytes));
}
