#include "check/model/memory.h"

/* Past this many accesses in flight on one allocation, the oldest is forgotten. */
enum { MAX_ACCESSES = 64 };

struct allocation *allocation_new(enum memory_kind kind, uint64_t address, uint64_t size,
                                  struct site *created)
{
    struct allocation *allocation = zeroed(sizeof *allocation);
    *allocation = (struct allocation){kind, address, size, .created = created, .references = 1};
    return allocation;
}

struct allocation *allocation_retain(struct allocation *allocation)
{
    if (allocation)
        allocation->references++;
    return allocation;
}

void allocation_release(struct allocation *allocation)
{
    if (!allocation || --allocation->references > 0)
        return;
    LIST_FREE(allocation->accesses);
    LIST_FREE(allocation->history.transfers);
    free(allocation);
}

/* Whatever races with `earlier` also races with `later`. */
static bool stands_for(const struct access *later, const struct access *earlier)
{
    if (later->moment.lane != earlier->moment.lane)
        return false;
    return earlier->use.mode == MODE_REACH ||
           (earlier->use.mode == later->use.mode && !earlier->use.kernel == !later->use.kernel &&
            earlier->use.guessed_place >= later->use.guessed_place &&
            memcmp(&earlier->use.region, &later->use.region, sizeof later->use.region) == 0);
}

void allocation_note_access(const struct order *order, const struct access *access)
{
    struct allocation *allocation = access->use.allocation;
    size_t kept = 0;
    for (EACH(earlier, allocation->accesses)) {
        if (!order_in_flight(order, earlier->moment) || stands_for(access, earlier))
            continue;
        if (earlier != &allocation->accesses.items[kept])
            allocation->accesses.items[kept] = *earlier;
        kept++;
    }
    allocation->accesses.count = kept;
    if (kept == MAX_ACCESSES)
        LIST_REMOVE(allocation->accesses, 0);
    LIST_ADD(allocation->accesses, *access);
}

static void count_reference(uintptr_t value, int change)
{
    if (change > 0)
        allocation_retain((struct allocation *)value);
    else
        allocation_release((struct allocation *)value);
}

static void set_range(struct memory *memory, uint64_t begin, uint64_t end,
                      struct allocation *allocation)
{
    memory->map.count_value = count_reference;
    if (!ferry__range_map_set(&memory->map, begin, end, (uintptr_t)allocation))
        out_of_memory();
}

struct allocation *memory_next(const struct memory *memory, uint64_t *at, uint64_t end)
{
    const struct range_entry *entry = *at < end ? ferry__range_map_from(&memory->map, *at) : NULL;
    if (!entry || entry->begin >= end)
        return NULL;
    *at = entry->end;
    return (struct allocation *)entry->value;
}

struct allocation *memory_find(const struct memory *memory, uint64_t address)
{
    /* Most words among a kernel's parameters are nowhere near an allocation. */
    if (address < memory->lowest || address >= memory->end)
        return NULL;
    return memory_next(memory, &address, address + 1);
}

struct allocation *memory_find_live(const struct memory *memory, uint64_t address)
{
    struct allocation *allocation = memory_find(memory, address);
    return allocation && !allocation->freed ? allocation : NULL;
}

struct allocation *memory_find_before(const struct memory *memory, uint64_t address)
{
    struct allocation *nearest = NULL;
    uint64_t at = 0;
    for (struct allocation *allocation; (allocation = memory_next(memory, &at, address));)
        if (!allocation->freed)
            nearest = allocation;
    return nearest;
}

/* Newer allocations may have taken parts of a freed one, and those parts stay. */
static void erase(struct memory *memory, const struct allocation *allocation)
{
    uint64_t at = allocation->address, end = allocation_end(allocation);
    for (const struct range_entry *entry;
         (entry = ferry__range_map_from(&memory->map, at)) && entry->begin < end;) {
        at = entry->end;
        if (entry->value == (uintptr_t)allocation)
            set_range(memory, entry->begin, entry->end, NULL);
    }
}

void memory_forget(struct memory *memory, struct allocation *allocation)
{
    erase(memory, allocation_retain(allocation));
    allocation_release(allocation);
}

struct allocation *memory_add(struct memory *memory, const struct event *event)
{
    uint64_t at = event->address, end = capped_sum(at, event->size);
    if (at == end)
        return NULL;
    for (struct allocation *old; (old = memory_next(memory, &at, end));)
        if (!old->freed)
            memory_forget(memory, old);

    struct allocation *allocation =
        allocation_new(event->memory, event->address, end - event->address, event->site);
    allocation->pitch = event->to.pitch;
    allocation->width = event->width;
    allocation->context = event->context;
    allocation->module = event->source;
    allocation->unguarded = event->flags & FLAG_UNGUARDED;
    /* The CPU, a loader or another process can write all other kinds unseen. */
    allocation->has_data = event->memory != MEMORY_DEVICE && event->memory != MEMORY_POOL;
    allocation->history.reached = event->memory == MEMORY_SYMBOL;
    memory->lowest = memory->end ? smaller(memory->lowest, event->address) : event->address;
    memory->end = larger(memory->end, end);
    set_range(memory, event->address, end, allocation);
    allocation->references--; /* the map has taken its own */
    return allocation;
}

void memory_mark_freed(struct memory *memory, struct allocation *allocation, struct site *site)
{
    allocation->freed = site;
    LIST_FREE(allocation->accesses);
    struct allocation **slot = &memory->freed[memory->next_freed++ % FREED_REMEMBERED];
    struct allocation *oldest = *slot;
    *slot = allocation_retain(allocation);
    if (oldest && oldest->freed && oldest != allocation)
        erase(memory, oldest);
    allocation_release(oldest);
}

void memory_free(struct memory *memory)
{
    ferry__range_map_clear(&memory->map);
    for (size_t i = 0; i < FREED_REMEMBERED; i++)
        allocation_release(memory->freed[i]);
}
