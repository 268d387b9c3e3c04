/* Copies and fills in the wrong direction, of the wrong shape, out of range or overlapping. */
#include "check/rules/rules.h"

/* One end of the copy under test. */
struct end {
    const struct side *side, *other;
    const struct allocation *allocation;
    const char *role, *verb;
};

static bool check_direction(struct checker *checker, const struct event *event,
                            const struct end *end, bool refused)
{
    const struct side *side = end->side;
    /* The driver goes by the addresses where it can, so some of these work all the same. */
    bool is_device = side->memory == MEMORY_PAGEABLE && is_on_device(end->allocation);
    bool is_host = side->memory == MEMORY_DEVICE && side->address && !end->allocation &&
                   side->actual == MEMORY_PAGEABLE;
    bool is_refused = is_host && refused;
    if (side->array || !(is_device || is_refused))
        return false;
    const struct allocation *other = side_allocation(&checker->model, end->other);
    bool swapped = is_host ? end->other->memory == MEMORY_PAGEABLE && is_on_device(other)
                           : end->other->memory == MEMORY_DEVICE && !is_on_device(other);
    struct finding finding;
    bool certain = refused || (swapped && end->other->actual == MEMORY_PAGEABLE);
    finding_begin(&finding, RULE_COPY_DIRECTION, certain ? ERROR : WARNING, event->site,
                  "%s takes its %s for %s memory, but it is %s memory%s", event->site->api,
                  end->role, is_host ? "device" : "host", is_host ? "ordinary host" : "device",
                  swapped ? ": the direction is reversed, or the pointers are" : "");
    if (is_device || swapped)
        mention_allocation(&finding, is_device ? end->allocation : other);
    mention_block(&finding, &side->block);
    return report(checker, &finding);
}

static bool check_pitch(struct checker *checker, const struct event *event, const struct end *end,
                        bool refused)
{
    const struct allocation *allocation = end->allocation;
    uint64_t pitch = end->side->pitch, allocated = allocation ? allocation->pitch : 0;
    if (end->side->array)
        return false;
    struct finding finding;
    finding_begin(&finding, RULE_COPY_SHAPE, WARNING, event->site, "%s ", event->site->api);
    bool has_rows = event->height > 1 || event->depth > 1;
    if (has_rows && pitch < event->width) {
        finding.severity = ERROR;
        finding_add(&finding,
                    "gives its %s a pitch of %" PRIu64 ", less than the row of %" PRIu64 " bytes%s",
                    end->role, pitch, event->width,
                    implied_element(event->width, pitch) ? ": is the pitch in elements?" : "");
    } else if (refused && event->depth > 1 && end->side->rows < event->height) {
        finding.severity = ERROR;
        finding_add(&finding, "covers %" PRIu64 " rows a slice, but its %s has %" PRIu64,
                    event->height, end->role, end->side->rows);
    } else if (has_rows && allocated && pitch % allocated != 0) {
        finding_add(&finding,
                    "gives its %s a pitch of %" PRIu64 ", but it was allocated with %" PRIu64 "%s",
                    end->role, pitch, allocated,
                    end->other->pitch == allocated ? ": the two pitches are swapped" : "");
    } else if (!has_rows && allocated && allocation->width != allocated &&
               allocation->size > allocated &&
               event->width == allocation->size / allocated * allocation->width &&
               end->side->address == allocation->address) {
        finding_add(&finding,
                    "treats its %s as packed rows of %" PRIu64
                    " bytes, but their pitch is %" PRIu64,
                    end->role, allocation->width, allocated);
    } else {
        return false;
    }
    if (allocation)
        mention_allocation(&finding, allocation);
    return report(checker, &finding);
}

static bool check_array_range(struct checker *checker, const struct event *event,
                              const struct end *end)
{
    const struct side *side = end->side;
    if (!side->array || !end->allocation)
        return false;
    const struct object *array = object_find(&checker->model, OBJECT_ARRAY, side->array, 0);
    uint64_t width = end->allocation->width;
    uint64_t height = larger(event->height, 1), depth = larger(event->depth, 1);
    if (capped_sum(side->x, event->width) <= width &&
        capped_sum(side->y, height) <= array->height && capped_sum(side->z, depth) <= array->depth)
        return false;
    struct finding finding;
    finding_begin(&finding, RULE_COPY_OUT_OF_RANGE, ERROR, event->site,
                  "%s %s %" PRIu64 " bytes x %" PRIu64 " x %" PRIu64 " at (%" PRIu64 ", %" PRIu64
                  ", %" PRIu64 ") of an array of %" PRIu64 " bytes x %" PRIu64 " x %" PRIu64 "%s",
                  event->site->api, end->verb, event->width, height, depth, side->x, side->y,
                  side->z, width, array->height, array->depth,
                  implied_element(event->width, width)
                      ? ": a 3D copy's width is in elements when an array takes part"
                      : "");
    mention_allocation(&finding, end->allocation);
    return report(checker, &finding);
}

/* Mappings that lie end to end act as one. */
static uint64_t usable_end(const struct memory *memory, const struct allocation *allocation,
                           uint64_t wanted)
{
    uint64_t end = allocation_end(allocation);
    while (allocation->kind == MEMORY_MAPPING && end < wanted &&
           (allocation = memory_find_live(memory, end)) && allocation->kind == MEMORY_MAPPING)
        end = allocation_end(allocation);
    return end;
}

static bool check_range(struct checker *checker, const struct event *event, const struct end *end,
                        bool refused)
{
    const struct allocation *allocation = end->allocation;
    const struct side *side = end->side;
    if (side->array)
        return false;
    /* A copy may run from registered memory into whatever follows it, if the driver agrees. */
    if (allocation ? allocation->kind == MEMORY_REGISTERED && !refused : !side->block.origin)
        return false;
    struct region region = side_region(&checker->model, event, side);
    uint64_t base = allocation ? allocation->address : side->address;
    uint64_t limit = allocation ? usable_end(&checker->model.memory, allocation, region.end)
                                : capped_sum(base, side->block.size);
    if (region.end <= limit)
        return false;

    uint64_t bytes = region.end - region.begin, offset = region.begin - base, size = limit - base;
    struct finding finding;
    finding_begin(&finding, RULE_COPY_OUT_OF_RANGE, ERROR, event->site, "%s %s %" PRIu64 " bytes",
                  event->site->api, end->verb, bytes);
    if (offset)
        finding_add(&finding, " at offset %" PRIu64, offset);
    finding_add(&finding, " of %s of %" PRIu64,
                !allocation                         ? "a host block"
                : allocation->kind == MEMORY_SYMBOL ? "a variable"
                                                    : "an allocation",
                size);
    if (implied_element(bytes, size))
        finding_add(&finding,
                    ", exactly %" PRIu64 " times too many: were bytes and elements confused?",
                    bytes / size);
    if (allocation)
        mention_allocation(&finding, allocation);
    mention_block(&finding, &side->block);
    return report(checker, &finding);
}

/* An offset in bytes that is added to a typed pointer lands an exact multiple too far. */
static bool check_overshoot(struct checker *checker, const struct event *event,
                            const struct end *end)
{
    enum { FARTHEST = 16 };
    const struct side *side = end->side;
    if (end->allocation || side->array || !side->address || side->actual == MEMORY_PAGEABLE ||
        side->memory == MEMORY_PAGEABLE)
        return false;
    const struct allocation *nearest = memory_find_before(&checker->model.memory, side->address);
    struct finding finding;
    finding_begin(&finding, RULE_COPY_OUT_OF_RANGE, ERROR, event->site, "%s %s ", event->site->api,
                  end->verb);
    uint64_t offset = nearest ? side->address - nearest->address : 0;
    if (!nearest || offset / FARTHEST > nearest->size) {
        finding_add(&finding, "at %#" PRIx64 ", which is in no allocation", side->address);
        return report(checker, &finding);
    }
    finding_add(
        &finding, "%" PRIu64 " bytes at offset %" PRIu64 " of an allocation of %" PRIu64 "%s",
        event->width, offset, nearest->size,
        implied_element(offset, event->width) ? ": was an offset in bytes added to a typed pointer?"
                                              : "");
    mention_allocation(&finding, nearest);
    return report(checker, &finding);
}

/* A copy onto itself changes nothing, and generic code does make those. */
static bool check_overlap(struct checker *checker, const struct event *event,
                          const struct allocation *allocation)
{
    struct region to = side_region(&checker->model, event, &event->to);
    struct region from = side_region(&checker->model, event, &event->from);
    if (memcmp(&to, &from, sizeof to) == 0 || !regions_overlap(&to, &from))
        return false;
    struct finding finding;
    finding_begin(&finding, RULE_COPY_OVERLAP, ERROR, event->site,
                  "%s copies between ranges that overlap, and moves the bytes in no set order",
                  event->site->api);
    mention_allocation(&finding, allocation);
    return report(checker, &finding);
}

bool check_copy(struct checker *checker, const struct event *event, bool refused)
{
    const struct model *model = &checker->model;
    const struct end ends[] = {
        {&event->to, &event->from, side_allocation(model, &event->to), "destination", "writes"},
        {&event->from, &event->to, side_allocation(model, &event->from), "source", "reads"},
    };
    size_t count = event->kind == EVENT_COPY ? 2 : 1;
    /* Device memory first: it is known for certain, and what is wrong with it explains the rest. */
    size_t first =
        count == 2 && !is_on_device(ends[0].allocation) && ends[0].side->memory != MEMORY_DEVICE;
    for (size_t i = 0; i < count; i++)
        if (check_direction(checker, event, &ends[i ^ first], refused) ||
            check_array_range(checker, event, &ends[i ^ first]))
            return true;
    for (size_t i = 0; i < count; i++)
        if (check_pitch(checker, event, &ends[i ^ first], refused))
            return true;
    for (size_t i = 0; i < count; i++)
        if (check_range(checker, event, &ends[i ^ first], refused) ||
            (refused && check_overshoot(checker, event, &ends[i ^ first])))
            return true;
    return count == 2 && ends[0].allocation && ends[0].allocation == ends[1].allocation &&
           check_overlap(checker, event, ends[0].allocation);
}
