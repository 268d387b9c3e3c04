/* Lists and hash tables. All zeros is an empty one. */
#ifndef FERRY_CHECK_CONTAINERS_H
#define FERRY_CHECK_CONTAINERS_H

#include "base/numbers.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A checker that has lost events would mislead, so running out of memory ends the process. */
[[noreturn]] void out_of_memory(void);
void *zeroed(size_t size) __attribute__((returns_nonnull));
char *copy_text(const char *text); /* NULL for NULL */

#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

void *list_with_room(void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));

#define LIST_ADD(list, ...)                                                                        \
    ((list).items =                                                                                \
         list_with_room((list).items, (list).count, &(list).capacity, sizeof *(list).items),       \
     (list).items[(list).count++] = (__VA_ARGS__))

/* Keeps the order of the other items. */
#define LIST_REMOVE(list, index)                                                                   \
    ((list).count--, memmove((list).items + (index), (list).items + (index) + 1,                   \
                             ((list).count - (index)) * sizeof *(list).items))

#define LIST_FREE(list) (free((list).items), memset(&(list), 0, sizeof(list)))

/* for (EACH(item, list)) makes `item` point at each item in turn. */
#define EACH(item, list)                                                                           \
    typeof(&*(list).items) item = (list).items;                                                    \
    item &&item < (list).items + (list).count;                                                     \
    item++

struct table {
    struct table_slot {
        uint64_t key;
        void *value; /* NULL in an empty slot */
    } *slots;
    size_t count, capacity;
};

void *table_get(const struct table *table, uint64_t key);
/* Sets the value, or removes it with NULL. Returns the one that was there. */
void *table_set(struct table *table, uint64_t key, void *value);
/* The next value, or NULL at the end. Start `cursor` at zero, and leave the table as it is. */
void *table_next(const struct table *table, size_t *cursor);
/* Calls `release`, if there is one, on each value. */
void table_free(struct table *table, void (*release)(void *value));

static inline uint64_t hash_step(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 29;
}

#endif
