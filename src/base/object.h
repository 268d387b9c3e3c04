/* The handle table. An object keeps its slot and its memory for good and is only ever recycled as
 * the same class, so any id, however stale, can be looked up without a lock. */
#ifndef FERRY_BASE_OBJECT_H
#define FERRY_BASE_OBJECT_H

#include "base/error.h"
#include "base/os.h"

/* What threads would contend for is split this many ways, by thread. */
#define SHARDS 16
static inline unsigned my_shard(void)
{
    return (unsigned)(ferry__thread_number() % SHARDS);
}

#define LABEL_BYTES 32

/* What is known of some consecutive generations of a slot. A thread with a stale id may read this
 * while another reuses the slot, hence the relaxed atomics. */
enum { LIFE_WORDS = 4 + LABEL_BYTES / 8 };
struct life {
    _Atomic uint64_t words[LIFE_WORDS];
    atomic_uint first_generation, last_generation;
};

struct object {
    _Atomic uint64_t state; /* generation, whether the handle is live, and references */
    struct object_class *class;
    void *_Atomic owner; /* the device, until the object has let go of all that is the device's */
    struct object *next; /* in a free list or a cache */
    uint32_t slot;
    unsigned past_count;
    struct life present, past[4];
};

struct object_class {
    const char *noun, *made, *released; /* "buffer", "allocated", "freed" */
    size_t bytes;
    /* Runs when the last reference goes. It recycles the object, or caches it and disowns it. */
    void (*finalize)(struct object *object);
    struct {
        alignas(CACHE_LINE) os_mutex lock;
        struct object *_Atomic first;
    } spare[SHARDS];
};

/* Gives an object without a handle: zeroed if it is new, and as it was left if it is recycled. */
ferry_status ferry__object_new(struct object_class *class, void *object);
void ferry__object_recycle(struct object *object);

/* Gives the object a new handle, which holds its one reference. A leading & leaves the label. */
uint64_t ferry__object_publish(struct object *object, void *owner, const char *label);

/* Checks a handle and takes a reference in one step. A NULL class accepts any. */
ferry_status ferry__object_acquire(uint64_t id, const struct object_class *class, void *object);
/* Checks a handle without taking a reference, for a class that has its own way to stay alive. */
ferry_status ferry__object_peek(uint64_t id, const struct object_class *class, void *object);
/* Makes a handle stale, and hands its reference to the caller. */
ferry_status ferry__object_retire(uint64_t id, const struct object_class *class, void *object);
/* Retires a handle, if it is live, and releases it, because its device is being closed. */
void ferry__object_release_with_owner(uint64_t id);
void ferry__object_retain(struct object *object);
void ferry__object_release(struct object *object);

/* Whether the caller has the only reference. */
bool ferry__object_is_sole(const struct object *object);
uint64_t ferry__object_id(const struct object *object);
/* The class that a handle has, or had; NULL if it never was one. */
const struct object_class *ferry__object_class_of(uint64_t id);

/* Walks every object there is, live or not: start `slot` at zero and stop at NULL. */
struct object *ferry__object_next(uint32_t *slot);
/* The same over live objects of a class (or any, for NULL), with a reference taken to each. */
struct object *ferry__object_next_live(uint32_t *slot, const struct object_class *class);

struct label {
    char text[LABEL_BYTES];
};
struct label ferry__object_label(const struct object *object);
#define LABEL(thing) ferry__object_label(&(thing)->object).text
void ferry__object_set_label(struct object *object, const char *label);
ferry_site ferry__object_site(const struct object *object);

#endif
