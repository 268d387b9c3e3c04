/* Counts of elements given where bytes are wanted. No call fails, so the evidence is a size in
 * bytes that equals the number of elements that a kernel is given. */
#include "check/rules/rules.h"

enum {
    MAX_TRANSFERS = 32,
    FEW_BYTES = 64,
    MIN_COUNT = 16, /* smaller numbers coincide too often */
};

static bool count_matches(const struct launch_size *size, uint64_t count)
{
    return threads_match(size, count) || integers_match(size, count);
}

/* Whether the launch takes `bytes` for a count of elements, and not for their size. */
static bool mistaken_for_count(const struct launch_size *size, uint64_t bytes, uint64_t element)
{
    return bytes >= MIN_COUNT && element > 1 && count_matches(size, bytes) &&
           !(bytes % element == 0 && count_matches(size, bytes / element));
}

uint64_t implied_element(uint64_t whole, uint64_t part)
{
    uint64_t ratio = part && whole % part == 0 ? whole / part : 0;
    return ratio == 2 || ratio == 4 || ratio == 8 || ratio == 16 ? ratio : 0;
}

static bool covers(const struct transfer *transfer, uint64_t address)
{
    return address >= transfer->address && address - transfer->address < transfer->size;
}

/* Whether a transfer like this one has covered the byte that follows it. */
static bool is_continued(const struct history *history, const struct transfer *transfer)
{
    for (EACH(other, history->transfers))
        if (covers(other, transfer->address + transfer->size) &&
            (other->direction == transfer->direction ||
             (transfer->direction == TRANSFER_FILL && other->direction == TRANSFER_IN)))
            return true;
    return false;
}

static bool is_slot_of(const struct allocation *allocation, uint64_t address, uint64_t slot)
{
    return allocation->size % slot == 0 && (address - allocation->address) % slot == 0;
}

static void describe_short(struct finding *finding, const struct allocation *allocation,
                           const struct transfer *transfer, uint64_t element)
{
    static const char *const verbs[] = {"writes", "fills", "reads"};
    finding_begin(finding,
                  transfer->direction == TRANSFER_OUT ? RULE_SHORT_DOWNLOAD : RULE_SHORT_UPLOAD,
                  WARNING, transfer->site,
                  "%s %s %" PRIu64 " bytes of %" PRIu64 ", exactly 1/%" PRIu64
                  ": is that a count of elements?",
                  transfer->site->api, verbs[transfer->direction], transfer->size,
                  capped_product(transfer->size, element), element);
    mention_allocation(finding, allocation);
}

static void raise_doubt(struct checker *checker, struct allocation *allocation,
                        const struct finding *finding, uint64_t byte, bool outward)
{
    struct history *history = &allocation->history;
    history->doubt = doubt(checker, finding);
    history->doubted_byte = byte;
    history->doubted_outward = outward;
}

/* The first kernel covers the whole allocation, of which the only upload covered a part although
 * there was more: the size of a pointer, say, or of another type. */
static bool check_partial_upload(struct checker *checker, const struct work *work,
                                 const struct use *use, const struct transfer *transfer)
{
    struct allocation *allocation = use->allocation;
    bool is_fraction = implied_element(allocation->size, transfer->size);
    bool had_more = transfer->host_room ? transfer->host_room == allocation->size &&
                                              (is_fraction || transfer->size == sizeof(void *))
                                        : use->mode == MODE_READ && is_fraction;
    if (!use->whole || !use->element || !had_more || transfer->fits_a_launch ||
        allocation->size < FEW_BYTES || allocation->history.launch ||
        allocation->history.transfers.count != 1)
        return false;
    struct finding finding;
    finding_begin(&finding, RULE_SHORT_UPLOAD, WARNING, transfer->site,
                  "%s writes only %" PRIu64 " bytes of %" PRIu64 ": is that the size of %s?",
                  transfer->site->api, transfer->size, allocation->size,
                  transfer->size == sizeof(void *) ? "a pointer" : "another type");
    mention_allocation(&finding, allocation);
    finding_mention(&finding, work->event->site, "%s is then launched over all of it",
                    label_of(checker, work->event->site, use->kernel).text);
    allocation->history.closed = report(checker, &finding);
    return true;
}

static bool check_upload(struct checker *checker, const struct work *work, const struct use *use,
                         struct transfer *transfer)
{
    struct allocation *allocation = use->allocation;
    uint64_t bytes = transfer->size, element = use->element;
    if (!element && transfer->host_room == allocation->size)
        element = implied_element(allocation->size, bytes);
    transfer->fits_a_launch |=
        element && bytes % element == 0 && count_matches(&work->size, bytes / element);
    if (transfer->fits_a_launch || !mistaken_for_count(&work->size, bytes, element))
        return false;
    uint64_t meant = capped_product(bytes, element);
    bool fits = meant == allocation->size ? transfer->address == allocation->address
                                          : threads_match(&work->size, bytes) &&
                                                is_slot_of(allocation, transfer->address, meant);
    if (!fits || (transfer->host_room && transfer->host_room < meant) ||
        is_continued(&allocation->history, transfer))
        return false;
    struct finding finding;
    describe_short(&finding, allocation, transfer, element);
    finding_mention(&finding, work->event->site,
                    "%s is then launched over %" PRIu64 " elements of it",
                    label_of(checker, work->event->site, use->kernel).text, bytes);
    if (use->element)
        allocation->history.closed = report(checker, &finding);
    else if (!allocation->history.doubt)
        raise_doubt(checker, allocation, &finding, transfer->address + bytes, false);
    return true;
}

static bool check_allocation_size(struct checker *checker, const struct work *work,
                                  const struct use *use)
{
    struct allocation *allocation = use->allocation;
    uint64_t count = allocation->size;
    if (use->region.begin != allocation->address ||
        !mistaken_for_count(&work->size, count, use->element) ||
        !threads_match(&work->size, count) || !integers_match(&work->size, count))
        return false;
    /* If another allocation does hold that many, this one may well hold their sums. */
    for (size_t i = 0; i < work->use_count; i++)
        if (work->uses[i].allocation->size >=
            capped_product(count, larger(work->uses[i].element, 1)))
            return false;
    struct finding finding;
    finding_begin(&finding, RULE_SHORT_ALLOCATION, WARNING, allocation->created,
                  "%s allocates %" PRIu64 " bytes: is that a count of elements?",
                  allocation->created->api, count);
    finding_mention(&finding, work->event->site,
                    "%s is launched over %" PRIu64 " elements of it, which take %" PRIu64 " bytes",
                    label_of(checker, work->event->site, use->kernel).text, count,
                    capped_product(count, use->element));
    for (size_t i = 0; i < work->use_count; i++)
        work->uses[i].allocation->history.closed = true;
    return report(checker, &finding);
}

void check_launch_units(struct checker *checker, const struct work *work)
{
    for (const struct use *use = work->uses; use < work->uses + work->use_count; use++) {
        struct history *history = &use->allocation->history;
        if (history->closed || use->sampled || check_allocation_size(checker, work, use))
            continue;
        for (EACH(transfer, history->transfers))
            if (transfer->direction != TRANSFER_OUT && transfer->address == use->region.begin &&
                (check_upload(checker, work, use, transfer) ||
                 check_partial_upload(checker, work, use, transfer)))
                break;
        history->pointer = use->region.begin;
        history->element = use->element;
        history->size = work->size;
        history->launch = work->event->site;
    }
}

/* All of an allocation is read, of which the only write covered an exact fraction. */
static void check_source_was_written(struct checker *checker, struct allocation *allocation,
                                     const struct transfer *download)
{
    struct history *history = &allocation->history;
    const struct transfer *upload = history->transfers.items;
    if (history->transfers.count != 1 || download->size != allocation->size || history->sliced ||
        history->doubt || upload->direction == TRANSFER_OUT || upload->fits_a_launch ||
        upload->address != allocation->address || upload->size < MIN_COUNT)
        return;
    uint64_t element = implied_element(allocation->size, upload->size);
    bool typed = history->launch ? element == history->element : !history->reached;
    if (!element || (upload->host_room ? upload->host_room < allocation->size : !typed) ||
        (history->element && !typed))
        return;
    struct finding finding;
    describe_short(&finding, allocation, upload, element);
    finding_mention(&finding, download->site, "%s then reads all of it", download->site->api);
    history->closed = report(checker, &finding);
}

static void check_download(struct checker *checker, struct allocation *allocation,
                           const struct transfer *transfer)
{
    struct history *history = &allocation->history;
    uint64_t bytes = transfer->size;
    uint64_t element =
        history->element ? history->element : implied_element(allocation->size, bytes);
    uint64_t meant = capped_product(bytes, element);
    if (history->doubt || element < 2 || bytes < MIN_COUNT || is_continued(history, transfer) ||
        (transfer->host_room && transfer->host_room < meant))
        return;
    bool by_launch = history->element && history->pointer == transfer->address &&
                     mistaken_for_count(&history->size, bytes, element) &&
                     is_slot_of(allocation, transfer->address, meant);
    bool by_sizes = transfer->address == allocation->address && meant == allocation->size &&
                    transfer->host_room == meant && !history->sliced &&
                    !count_matches(&history->size, bytes / element);
    for (EACH(earlier, history->transfers)) /* as much comes back as went in */
        by_sizes &= earlier->size != bytes;
    if (!by_launch && !by_sizes)
        return;
    struct finding finding;
    describe_short(&finding, allocation, transfer, element);
    finding_mention(&finding, history->launch, "the last launch that was given the memory");
    raise_doubt(checker, allocation, &finding, transfer->address + bytes, true);
}

/* Every row of pitched memory or of an array is cut short by the same exact fraction. */
static void check_row_width(struct checker *checker, const struct event *event,
                            const struct use *use)
{
    struct allocation *allocation = use->allocation;
    uint64_t element = implied_element(allocation->width, event->width);
    const struct side *other = use->mode == MODE_READ ? &event->to : &event->from;
    if (!element || allocation->history.doubt || allocation->history.banded ||
        use->region.begin != allocation->address ||
        capped_product(capped_product(event->height, larger(event->depth, 1)), allocation->pitch) !=
            allocation->size ||
        (other->block.origin &&
         other->block.size < capped_product(allocation->width, event->height)))
        return;
    struct finding finding;
    finding_begin(&finding, use->mode == MODE_READ ? RULE_SHORT_DOWNLOAD : RULE_SHORT_UPLOAD,
                  WARNING, event->site,
                  "%s covers %" PRIu64 " bytes of each row of %" PRIu64 ", exactly 1/%" PRIu64
                  ": is that width a count of elements?",
                  event->site->api, event->width, allocation->width, element);
    mention_allocation(&finding, allocation);
    raise_doubt(checker, allocation, &finding, allocation->address + event->width,
                use->mode == MODE_READ);
}

static uint64_t host_room(const struct model *model, const struct side *side)
{
    const struct allocation *allocation = side_allocation(model, side);
    return allocation && !side->array ? allocation_end(allocation) - side->address
                                      : side->block.size;
}

static void remember(struct history *history, const struct transfer *transfer)
{
    for (EACH(earlier, history->transfers))
        if (earlier->address == transfer->address && earlier->size == transfer->size &&
            earlier->direction == transfer->direction)
            return;
    history->closed |= history->transfers.count == MAX_TRANSFERS;
    if (!history->closed)
        LIST_ADD(history->transfers, *transfer);
}

/* Another slice of the same memory shows that the program works in slices. */
static void review_doubt(struct checker *checker, const struct use *use)
{
    struct history *history = &use->allocation->history;
    history->banded |= use->region.begin != use->allocation->address;
    struct region byte = region_span(history->doubted_byte, 1);
    if (history->doubt && history->doubted_outward == (use->mode == MODE_READ) &&
        regions_overlap(&use->region, &byte)) {
        settle(checker, history->doubt, VERDICT_CLEARED);
        history->doubt = 0;
        history->closed = true;
    }
}

void check_transfer_units(struct checker *checker, const struct work *work)
{
    const struct event *event = work->event;
    for (const struct use *use = work->uses; use < work->uses + work->use_count; use++) {
        struct allocation *allocation = use->allocation;
        bool outward = use->mode == MODE_READ;
        review_doubt(checker, use);
        if (allocation->history.closed || is_page_locked(allocation) || (outward && !use->download))
            continue;
        if (!region_is_span(&use->region)) {
            check_row_width(checker, event, use);
            allocation->history.sliced = true;
            continue;
        }
        struct transfer transfer = {use->region.begin, use->region.end - use->region.begin,
                                    host_room(&checker->model, outward ? &event->to : &event->from),
                                    event->site,
                                    outward                     ? TRANSFER_OUT
                                    : event->kind == EVENT_FILL ? TRANSFER_FILL
                                                                : TRANSFER_IN};
        if (outward) {
            check_source_was_written(checker, allocation, &transfer);
            check_download(checker, allocation, &transfer);
        }
        remember(&allocation->history, &transfer);
    }
}
