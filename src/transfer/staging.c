/* A staged transfer has two legs: the crew moves chunks between the caller's memory and a pinned
 * stage, and the device moves them between the stage and its own memory. The calling thread alone
 * talks to the driver, and copies pieces with the crew whenever it has nothing to tell it. */
#include "transfer/staging.h"

#include "base/mover.h"
#include "base/numbers.h"
#include "base/os.h"
#include "transfer/transfer.h"

/* A destination up to this size can be fetched into the cache while the device works. */
#define PREFETCHED_BYTES (32 * KIB)

/* The legs overlap except in the first and last chunks, so those are small. Those between are
 * large, since each costs the device a pause. */
#define CHUNK_STEP (64 * KIB)
#define FIRST_CHUNK (256 * KIB)
#define CHUNKS_PER_STAGE 4

struct chunk {
    size_t origin[3], extent[3];
    size_t offset, bytes; /* in the stage */
    bool is_reused;       /* a later chunk will take its place there */
    size_t ticket;        /* of the crew's leg */
};

struct staging {
    struct context *context;
    struct stream *stream;
    struct stage *stage;
    struct place host, device;
    bool is_upload;
    size_t extent[3], bytes;
    size_t cut_bytes; /* already in chunks */
    /* Chunks that have begun their first leg, begun their second, and finished it. */
    size_t started, forwarded, retired;
    struct chunk chunks[STAGE_EVENTS];
    struct mover mover;
};

/* The next box that the device can copy in one command: whole planes, whole rows, or part
 * of one. */
static struct chunk next_chunk(const struct staging *s)
{
    size_t width = s->extent[0], height = s->extent[1], left = s->bytes - s->cut_bytes;
    size_t largest = s->stage->bytes / CHUNKS_PER_STAGE / CACHE_LINE * CACHE_LINE;
    size_t quarter = round_up(divide_up(s->bytes, 4), CHUNK_STEP);
    size_t smallest = s->mover.helpers > 0 ? smaller(FIRST_CHUNK, quarter) : FIRST_CHUNK;
    size_t wanted = larger(smallest, smaller(s->cut_bytes, left) / 2 / CHUNK_STEP * CHUNK_STEP);
    wanted = smaller(left < wanted + wanted / 2 ? left : wanted, largest);

    size_t x = s->cut_bytes % width, y = s->cut_bytes / width % height;
    size_t z = s->cut_bytes / width / height;
    struct chunk chunk = {{x, y, z}, {smaller(wanted, width - x), 1, 1}};
    if (chunk.extent[0] == width)
        chunk.extent[1] = smaller(wanted / width, height - y);
    if (chunk.extent[0] == width && chunk.extent[1] == height)
        chunk.extent[2] = smaller(wanted / (width * height), s->extent[2] - z);
    chunk.bytes = capped_volume(chunk.extent);
    chunk.is_reused = left > s->stage->bytes;
    return chunk;
}

/* Chunks follow each other around the stage, and leave it in the same order. */
static bool find_room(const struct staging *s, struct chunk *chunk)
{
    if (s->started == s->retired)
        return true;
    if (s->started - s->retired == STAGE_EVENTS)
        return false;
    const struct chunk *newest = &s->chunks[(s->started - 1) % STAGE_EVENTS];
    size_t oldest = s->chunks[s->retired % STAGE_EVENTS].offset;
    chunk->offset = round_up(newest->offset + newest->bytes, 4 * KIB);
    if (newest->offset >= oldest) {
        if (chunk->offset + chunk->bytes <= s->stage->bytes)
            return true;
        chunk->offset = 0;
    }
    return chunk->offset + chunk->bytes <= oldest;
}

static struct place part_of(struct place place, const size_t origin[3])
{
    if (place.kind == PLACE_ARRAY)
        for (int axis = 0; axis < 3; axis++)
            place.origin[axis] += origin[axis];
    else
        place.memory.data = strided_at(place.memory, origin[0], origin[1], origin[2]);
    return place;
}

static struct strided staged(const struct staging *s, const struct chunk *chunk)
{
    return packed_at(s->stage->memory + chunk->offset, chunk->extent);
}

static void start_crew_leg(struct staging *s, size_t index)
{
    struct chunk *chunk = &s->chunks[index % STAGE_EVENTS];
    struct strided host = part_of(s->host, chunk->origin).memory;
    struct host_copy copy = {
        .to = s->is_upload ? staged(s, chunk) : host,
        .from = s->is_upload ? host : staged(s, chunk),
        .extent = {chunk->extent[0], chunk->extent[1], chunk->extent[2]},
        .policy = s->is_upload ? ferry__mover_fill_policy(&s->mover)
                               : ferry__mover_drain_policy(&s->mover, chunk->is_reused),
    };
    chunk->ticket = ferry__mover_push(&s->mover, copy);
}

static ferry_status issue_until(struct context *context, struct stream *stream, struct copy copy,
                                struct event *finished)
{
    ferry__copy_simplify(&copy);
    FERRY_TRY(ON(context, issue, stream, &(struct command){COMMAND_COPY, .copy = copy}));
    return ON(context, event_record, stream, finished);
}

static ferry_status start_device_leg(struct staging *s, size_t index)
{
    const struct chunk *chunk = &s->chunks[index % STAGE_EVENTS];
    struct place stage = {PLACE_HOST, staged(s, chunk)}, device = part_of(s->device, chunk->origin);
    struct copy copy = {s->is_upload ? device : stage,
                        s->is_upload ? stage : device,
                        {chunk->extent[0], chunk->extent[1], chunk->extent[2]}};
    return issue_until(s->context, s->stream, copy, s->stage->events[index % STAGE_EVENTS]);
}

static ferry_status start_leg(struct staging *s, size_t index, bool on_device)
{
    if (on_device)
        return start_device_leg(s, index);
    start_crew_leg(s, index);
    return FERRY_OK;
}

/* Waits for the device only once the crew has nothing left to do. */
static ferry_status leg_has_finished(struct staging *s, size_t index, bool on_device, bool wait,
                                     bool *finished)
{
    if (on_device)
        return ON(s->context, event_finish, s->stage->events[index % STAGE_EVENTS], wait, finished);
    *finished = mover_has_finished(&s->mover, s->chunks[index % STAGE_EVENTS].ticket);
    return FERRY_OK;
}

/* Does the most urgent thing that can be done now, if there is any. */
static ferry_status step(struct staging *s, bool *progressed)
{
    bool up = s->is_upload;
    bool has_next = s->cut_bytes < s->bytes;
    struct chunk next = has_next ? next_chunk(s) : (struct chunk){0};
    bool can_start = has_next && find_room(s, &next);
    bool nothing_else = !can_start && mover_is_idle(&s->mover);

    *progressed = false;
    if (s->forwarded < s->started) {
        bool wait = nothing_else && s->retired == s->forwarded;
        FERRY_TRY(leg_has_finished(s, s->forwarded, !up, wait, progressed));
        if (*progressed)
            return start_leg(s, s->forwarded++, up);
    }
    if (can_start) {
        *progressed = true;
        s->chunks[s->started % STAGE_EVENTS] = next;
        s->cut_bytes += next.bytes;
        return start_leg(s, s->started++, !up);
    }
    if (s->retired < s->forwarded && (has_next || !up)) {
        FERRY_TRY(leg_has_finished(s, s->retired, up, nothing_else, progressed));
        s->retired += *progressed;
    }
    return FERRY_OK;
}

static ferry_status run(struct staging *s)
{
    for (unsigned round = 0;
         s->cut_bytes < s->bytes || (s->is_upload ? s->forwarded : s->retired) < s->started;) {
        bool progressed;
        FERRY_TRY(step(s, &progressed));
        if (progressed || mover_help(&s->mover))
            round = 0;
        else
            ferry__back_off(&round);
    }
    if (s->is_upload)
        s->stage->last_use = s->stage->events[(s->started - 1) % STAGE_EVENTS];
    return FERRY_OK;
}

static ferry_status in_chunks(struct context *context, struct stream *stream,
                              const struct copy *copy, struct stage *stage)
{
    struct staging s; /* its arrays are large, and are written before they are read */
    s.context = context;
    s.stream = stream;
    s.stage = stage;
    s.is_upload = copy->from.kind == PLACE_HOST;
    s.host = s.is_upload ? copy->from : copy->to;
    s.device = s.is_upload ? copy->to : copy->from;
    memcpy(s.extent, copy->extent, sizeof s.extent);
    s.bytes = capped_volume(copy->extent);
    s.cut_bytes = s.started = s.forwarded = s.retired = 0;

    ferry__mover_begin(&s.mover, copy->extent, !ferry__staging_pays(0));
    ferry_status status = run(&s);
    ferry__mover_end(&s.mover);
    return status;
}

/* With no helper, overlapping the legs would save less than its calls cost. */
static ferry_status download_at_once(struct context *context, struct stream *stream,
                                     const struct copy *copy, struct stage *stage, size_t bytes)
{
    struct host_copy drain = {
        copy->to.memory,
        packed_at(stage->memory, copy->extent),
        {copy->extent[0], copy->extent[1], copy->extent[2]},
        bytes <= PREFETCHED_BYTES ? CACHE_AS_USUAL : CACHE_DEMOTE_SOURCE_LATER,
    };
    struct copy fetch = *copy;
    fetch.to.memory = drain.from;
    FERRY_TRY(issue_until(context, stream, fetch, stage->events[0]));
    if (bytes <= PREFETCHED_BYTES && bytes == copy->extent[0])
        prefetch_for_writing(drain.to.data, bytes);
    FERRY_TRY(ON(context, event_finish, stage->events[0], true, &(bool){0}));
    ferry__host_copy_part(&drain, 0, bytes);
    return FERRY_OK;
}

ferry_status ferry__through_stage(struct context *context, struct stream *stream,
                                  const struct copy *copy, struct stage *stage)
{
    size_t bytes = capped_volume(copy->extent);
    bool is_small = !ferry__mover_wants_help(copy->extent) && bytes <= stage->bytes;
    ferry_status status = is_small && copy->to.kind == PLACE_HOST
                              ? download_at_once(context, stream, copy, stage, bytes)
                              : in_chunks(context, stream, copy, stage);
    if (status != FERRY_OK) /* the device may still be using the stage */
        QUIETLY(ON(context, stream_finish, stream, true, &(bool){0}));
    ferry__ring_return(stage);
    return status;
}
