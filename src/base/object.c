#include "base/object.h"

#include "base/intern.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

/* An id is tag, slot, generation. The tag tells this copy of ferry from another plug-in's. */
enum { GENERATION_BITS = 30, SLOT_BITS = 22, PAGE_SLOTS = 4096 };
#define GENERATION_MASK ((1u << GENERATION_BITS) - 1)
#define MAX_SLOTS (1u << SLOT_BITS)

/* A state is generation, LIVE, references. */
#define LIVE ((uint64_t)1 << 31)

enum life_word { MADE_FILE, MADE_LINE, RELEASED_FILE, RELEASED_LINE, LABEL_WORDS };

/* Set above the line in RELEASED_LINE. */
#define WITH_OWNER ((uint64_t)1 << 32)

#define LOAD(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define STORE(atomic, value) atomic_store_explicit(&(atomic), value, memory_order_relaxed)

static struct {
    os_mutex growth;
    _Atomic uint64_t tag;
    atomic_uint count; /* its store publishes the page and the entry */
    struct object **pages[MAX_SLOTS / PAGE_SLOTS];
} table;

static uint32_t generation_in(uint64_t state)
{
    return (uint32_t)(state >> 32);
}

static uint64_t id_of(uint32_t slot, uint32_t generation)
{
    return (LOAD(table.tag) << SLOT_BITS | slot) << GENERATION_BITS | generation;
}

static struct object *object_in(uint32_t slot)
{
    return slot < atomic_load(&table.count) ? table.pages[slot / PAGE_SLOTS][slot % PAGE_SLOTS]
                                            : NULL;
}

static struct object *object_of(uint64_t id)
{
    if (id >> (GENERATION_BITS + SLOT_BITS) != LOAD(table.tag))
        return NULL;
    return object_in((uint32_t)(id >> GENERATION_BITS) % MAX_SLOTS);
}

static bool is_live_as(uint64_t state, uint64_t id)
{
    return (state & LIVE) && generation_in(state) == (id & GENERATION_MASK);
}

static ferry_status add_to_table(struct object *object)
{
    uint32_t slot = atomic_load(&table.count);
    if (slot == MAX_SLOTS)
        return FAIL(FERRY_OUT_OF_MEMORY, "the process has %u handles, which is the limit", slot);
    if (table.tag == 0)
        table.tag = ferry__process_unique_number() << 1 | 1;
    struct object ***page = &table.pages[slot / PAGE_SLOTS];
    if (!*page && !(*page = calloc(PAGE_SLOTS, sizeof **page)))
        return FAIL_NO_MEMORY();
    object->slot = slot;
    (*page)[slot % PAGE_SLOTS] = object;
    atomic_store(&table.count, slot + 1);
    return FERRY_OK;
}

static struct object *take_spare(struct object_class *class)
{
    struct object *object = NULL;
    for (unsigned tried = 0, mine = my_shard(); tried < SHARDS && !object; tried++) {
        unsigned shard = (mine + tried) % SHARDS;
        if (!LOAD(class->spare[shard].first))
            continue;
        os_lock(&class->spare[shard].lock);
        if ((object = LOAD(class->spare[shard].first)))
            STORE(class->spare[shard].first, object->next);
        os_unlock(&class->spare[shard].lock);
    }
    return object;
}

ferry_status ferry__object_new(struct object_class *class, void *object_out)
{
    struct object *object = take_spare(class);
    if (!object) {
        size_t bytes = round_up(class->bytes, CACHE_LINE);
        if (!(object = aligned_alloc(CACHE_LINE, bytes)))
            return FAIL_NO_MEMORY();
        memset(object, 0, bytes);
        object->class = class;
        os_lock(&table.growth);
        ferry_status status = add_to_table(object);
        os_unlock(&table.growth);
        if (status != FERRY_OK) {
            free(object);
            return status;
        }
    }
    memcpy(object_out, &object, sizeof object);
    return FERRY_OK;
}

void ferry__object_recycle(struct object *object)
{
    struct object_class *class = object->class;
    unsigned shard = my_shard();
    atomic_store_explicit(&object->owner, NULL, memory_order_release);
    os_lock(&class->spare[shard].lock);
    object->next = LOAD(class->spare[shard].first);
    STORE(class->spare[shard].first, object);
    os_unlock(&class->spare[shard].lock);
}

static void set_site(struct life *life, enum life_word at, ferry_site site)
{
    atomic_store_explicit(&life->words[at], (uintptr_t)ferry__intern(site.file),
                          memory_order_release);
    STORE(life->words[at + 1], (uint32_t)site.line);
}

static ferry_site site_of(const struct life *life, enum life_word at)
{
    return (ferry_site){(const char *)(uintptr_t)atomic_load(&life->words[at]),
                        (int)LOAD(life->words[at + 1])};
}

static struct label label_of(const struct life *life)
{
    struct label label;
    for (size_t word = 0; word < LABEL_BYTES / 8; word++)
        memcpy(label.text + 8 * word, &(uint64_t){LOAD(life->words[LABEL_WORDS + word])}, 8);
    return label;
}

void ferry__object_set_label(struct object *object, const char *label)
{
    uint64_t words[LABEL_BYTES / 8] = {0};
    size_t length = strnlen(label, LABEL_BYTES - 1);
    while (length > 0 && (label[length] & 0xc0) == 0x80)
        length--; /* never cut a UTF-8 sequence in two */
    memcpy(words, label, length);
    for (size_t word = 0; word < COUNT_OF(words); word++)
        STORE(object->present.words[LABEL_WORDS + word], words[word]);
}

/* Moves the present life into the past. A loop that reuses a slot from the same lines extends one
 * entry, so it does not push out what older handles need. */
static void remember(struct object *object, uint32_t generation)
{
    struct life *last = &object->past[object->past_count % COUNT_OF(object->past)];
    bool same = true;
    for (int word = 0; word < LIFE_WORDS; word++)
        same &= LOAD(last->words[word]) == LOAD(object->present.words[word]);
    if (!same) {
        last = &object->past[++object->past_count % COUNT_OF(object->past)];
        for (int word = 0; word < LIFE_WORDS; word++)
            atomic_store(&last->words[word], LOAD(object->present.words[word]));
        STORE(last->first_generation, generation);
    }
    STORE(last->last_generation, generation);
}

uint64_t ferry__object_publish(struct object *object, void *owner, const char *label)
{
    uint32_t previous = generation_in(LOAD(object->state));
    if (previous != 0)
        remember(object, previous);
    uint32_t generation = previous % GENERATION_MASK + 1;

    struct life *life = &object->present;
    STORE(life->first_generation, generation);
    STORE(life->last_generation, generation);
    set_site(life, MADE_FILE, ferry__errors.site);
    set_site(life, RELEASED_FILE, NO_SITE);
    ferry__object_set_label(object, !label ? object->class->noun : label + (*label == '&'));
    STORE(object->owner, owner);
    atomic_store_explicit(&object->state, (uint64_t)generation << 32 | LIVE | 1,
                          memory_order_release);
    return id_of(object->slot, generation);
}

static const struct life *life_of(const struct object *object, uint32_t generation)
{
    for (size_t i = 0; i <= COUNT_OF(object->past); i++) {
        const struct life *life = i == 0 ? &object->present : &object->past[i - 1];
        if (LOAD(life->first_generation) <= generation && generation <= LOAD(life->last_generation))
            return life;
    }
    return NULL;
}

static ferry_status explain(uint64_t id, const struct object_class *wanted)
{
    const char *noun = wanted ? wanted->noun : "object";
    const struct object *object = object_of(id);
    uint32_t generation = id & GENERATION_MASK;
    if (id == 0)
        return FAIL(FERRY_STALE_HANDLE,
                    "the %s handle is zero: it was never made, or the call to make it failed",
                    noun);
    if (!object || generation == 0)
        return FAIL(FERRY_STALE_HANDLE,
                    "0x%llx is no %s of this copy of ferry: it is uninitialized, or another "
                    "plug-in's copy made it",
                    (unsigned long long)id, noun);

    const struct object_class *class = object->class;
    const struct life *life = life_of(object, generation);
    if (!life)
        return FAIL(FERRY_STALE_HANDLE, "the %s was %s too long ago to say where", class->noun,
                    class->released);
    bool is_live = is_live_as(atomic_load(&object->state), id);
    if (is_live)
        ferry__error_start("\"%s\" is a %s, not a %s", label_of(life).text, class->noun, noun);
    else
        ferry__error_start("%s \"%s\" is used after it was %s", class->noun, label_of(life).text,
                           class->released);
    ferry__error_note(site_of(life, MADE_FILE), "it was %s here", class->made);
    if (!is_live)
        ferry__error_note(
            site_of(life, RELEASED_FILE), "it was %s here%s", class->released,
            LOAD(life->words[RELEASED_LINE]) & WITH_OWNER ? ", as its device was closed" : "");
    return FERRY_STALE_HANDLE;
}

/* Adds `change` to the state of a live object. */
static struct object *change_if_live(uint64_t id, const struct object_class *class, uint64_t change)
{
    struct object *object = object_of(id);
    if (!object || (class && object->class != class))
        return NULL;
    uint64_t state = atomic_load(&object->state);
    while (is_live_as(state, id))
        if (change == 0 || atomic_compare_exchange_weak(&object->state, &state, state + change))
            return object;
    return NULL;
}

static ferry_status hand_over(struct object *object, uint64_t id, const struct object_class *class,
                              void *result)
{
    memcpy(result, &object, sizeof object);
    return object ? FERRY_OK : explain(id, class);
}

ferry_status ferry__object_acquire(uint64_t id, const struct object_class *class, void *object_out)
{
    return hand_over(change_if_live(id, class, 1), id, class, object_out);
}

ferry_status ferry__object_peek(uint64_t id, const struct object_class *class, void *object_out)
{
    return hand_over(change_if_live(id, class, 0), id, class, object_out);
}

ferry_status ferry__object_retire(uint64_t id, const struct object_class *class, void *object_out)
{
    struct object *object = change_if_live(id, class, -LIVE);
    if (object)
        set_site(&object->present, RELEASED_FILE, ferry__errors.site);
    return hand_over(object, id, class, object_out);
}

void ferry__object_release_with_owner(uint64_t id)
{
    struct object *object;
    if (QUIETLY(ferry__object_retire(id, NULL, &object)) != FERRY_OK)
        return;
    object->present.words[RELEASED_LINE] |= WITH_OWNER;
    ferry__object_release(object);
}

void ferry__object_retain(struct object *object)
{
    atomic_fetch_add(&object->state, 1);
}

void ferry__object_release(struct object *object)
{
    /* Nobody can add to the last reference to a stale handle, so that needs no locked write. */
    uint64_t state = atomic_load_explicit(&object->state, memory_order_acquire);
    if ((uint32_t)state == 1)
        STORE(object->state, state - 1);
    else if ((uint32_t)atomic_fetch_sub(&object->state, 1) != 1)
        return;
    object->class->finalize(object);
}

bool ferry__object_is_sole(const struct object *object)
{
    return (uint32_t)atomic_load(&object->state) == 1;
}

uint64_t ferry__object_id(const struct object *object)
{
    return id_of(object->slot, generation_in(atomic_load(&object->state)));
}

const struct object_class *ferry__object_class_of(uint64_t id)
{
    const struct object *object = object_of(id);
    return object ? object->class : NULL;
}

struct object *ferry__object_next(uint32_t *slot)
{
    return object_in((*slot)++);
}

struct object *ferry__object_next_live(uint32_t *slot, const struct object_class *class)
{
    struct object *object;
    while ((object = ferry__object_next(slot)))
        if (change_if_live(ferry__object_id(object), class, 1))
            break;
    return object;
}

struct label ferry__object_label(const struct object *object)
{
    return label_of(&object->present);
}

ferry_site ferry__object_site(const struct object *object)
{
    return site_of(&object->present, MADE_FILE);
}
