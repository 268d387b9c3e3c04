/* A map from ranges of addresses to values, in which neighbours with equal values merge. Every
 * operation takes logarithmic time, plus the ranges that it removes. Not synchronized. */
#ifndef FERRY_BASE_RANGE_MAP_H
#define FERRY_BASE_RANGE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct range_entry {
    uint64_t begin, end;
    uintptr_t value; /* never zero, which means "absent" */
};

/* All zeros is an empty map. */
struct range_map {
    struct range_node *root;
    /* Optional: told when an entry starts (+1) or stops (-1) holding a value. */
    void (*count_value)(uintptr_t value, int change);
};

/* Sets [begin, end) to `value`, or erases it with zero. False, with no change, if out of memory. */
bool ferry__range_map_set(struct range_map *map, uint64_t begin, uint64_t end, uintptr_t value);

/* The entry that holds `at`, else the next one, else NULL. Valid until the map changes. */
const struct range_entry *ferry__range_map_from(const struct range_map *map, uint64_t at);

void ferry__range_map_clear(struct range_map *map);

#endif
