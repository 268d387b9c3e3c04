/* One thread drives every device. Each strip is filled by the crew, run by a device and drained by
 * the crew; a device takes the next strip whenever it has a free slot, so faster ones take more. */
#include "base/mover.h"
#include "base/numbers.h"
#include "core/call.h"
#include "core/submission.h"
#include "split/pipeline_station.h"
#include "transfer/ring.h"

#include <stdlib.h>

/* The crew works in order, so more would only keep finished strips waiting to be drained. */
#define MAX_FILLING 4

struct run {
    ferry_pipeline pipeline;
    struct flow flows[2];
    struct station *stations;
    struct mover mover;
    size_t next_row, next_station;
    struct slot *filling[MAX_FILLING]; /* in the order of their strips */
    size_t begun, launched, busy;
};

/* Opens a slot's staged range to the crew, and has the crew copy it. */
static ferry_status start_moving(struct run *run, struct slot *slot, enum direction side)
{
    const struct flow *flow = &run->flows[side];
    const ferry_strip *strip = &slot->strip;
    slot->ticket = 0;
    if (flow->rows == 0 || slot->station->is_direct || (side == INPUT && slot->station->is_inline))
        return FERRY_OK;

    void *staged;
    ferry_arg access =
        ferry_arg_of(side == INPUT ? FERRY_USE_OUT : FERRY_USE_IN, slot->staged[side]);
    FERRY_TRY(ferry_host_begin_at(SITE, access, flow->host.type, &staged, &slot->section));

    size_t above = side == INPUT ? strip->halo_above : 0;
    size_t below = side == INPUT ? strip->halo_below : 0;
    /* The crew has twice a transfer's work, and kernels mind snooping less than copy engines do. */
    struct host_copy copy = {.policy = side == INPUT ? CACHE_BYPASS : CACHE_DEMOTE_SOURCE_LATER};
    if (slot->station->is_copied[side])
        copy.policy = side == INPUT
                          ? ferry__mover_fill_policy(&run->mover)
                          : ferry__mover_drain_policy(&run->mover, run->next_row < flow->rows);
    struct strided host =
        ferry__flow_rows(flow, strip->first_row - above, above + strip->rows + below, copy.extent);
    copy.to = side == INPUT ? packed_at(staged, copy.extent) : host;
    copy.from = side == INPUT ? host : packed_at(staged, copy.extent);
    slot->ticket = ferry__mover_push(&run->mover, copy);
    return FERRY_OK;
}

static ferry_status end_moving(struct slot *slot)
{
    ferry_section section = slot->section;
    slot->section.id = 0;
    return ferry_host_end_at(SITE, section);
}

static struct slot *find_free_slot(struct run *run)
{
    for (size_t tried = 0; tried < run->pipeline.device_count; tried++) {
        struct station *station = &run->stations[run->next_station++ % run->pipeline.device_count];
        for (struct slot *slot = station->slots; slot < station->slots + station->slot_count;
             slot++)
            if (slot->state == SLOT_FREE)
                return slot;
    }
    return NULL;
}

/* Nothing overlaps the first strip's way up or the last one's way down, so those are thin. */
static size_t rows_for_strip(const struct run *run, const struct station *station, size_t left)
{
    size_t thinnest = station->thinnest_rows;
    size_t rows =
        larger(thinnest, smaller(run->next_row + thinnest, left / 2) / thinnest * thinnest);
    return smaller(left < rows + thinnest / 2 ? left : rows, station->strip_rows);
}

static ferry_status fill(struct run *run, struct slot *slot)
{
    ferry_strip *strip = &slot->strip;
    size_t left = run->flows[INPUT].rows - run->next_row;
    strip->first_row = run->next_row;
    strip->rows = rows_for_strip(run, slot->station, left);
    strip->halo_above = smaller(run->pipeline.halo, strip->first_row);
    strip->halo_below = smaller(run->pipeline.halo, left - strip->rows);
    ferry__slot_place(slot, run->flows);

    run->next_row += strip->rows;
    run->filling[run->begun++ % MAX_FILLING] = slot;
    run->busy++;
    slot->state = SLOT_FILLING;
    return start_moving(run, slot, INPUT);
}

static ferry_status check_written(const ferry_strip *strip)
{
    const char *what = "the pipeline";
    struct access output;
    FERRY_TRY(ferry__access_resolve(what, &strip->output, FERRY_USE_IN, &output));
    os_lock(&output.ledger->lock);
    ferry_status status = ferry__check_readable(what, &output, false);
    os_unlock(&output.ledger->lock);
    ferry__accesses_release(&output, 1);
    if (status != FERRY_NEVER_WRITTEN || ferry__errors.first_cause)
        return status;
    return FAIL(status,
                "some of the output of the strip of rows [%zu, %zu) was never written by "
                "the pipeline's function",
                strip->first_row, strip->first_row + strip->rows);
}

static ferry_status upload(const struct flow *input, const struct slot *slot)
{
    const ferry_strip *strip = &slot->strip;
    if (!slot->station->is_inline)
        return ferry_upload_async_at(SITE, strip->queue, strip->input, slot->staged[INPUT]);
    size_t rows = strip->halo_above + strip->rows + strip->halo_below;
    char *first =
        input->host.memory.data + (strip->first_row - strip->halo_above) * input->row_bytes;
    return ferry_upload_at(SITE, strip->queue, ferry_as(char, strip->input),
                           ferry_host(first, rows * input->row_bytes));
}

static ferry_status launch(struct run *run, struct slot *slot)
{
    const ferry_strip *strip = &slot->strip;
    const bool *is_copied = slot->station->is_copied;
    run->launched++;
    slot->state = SLOT_RUNNING;
    FERRY_TRY(end_moving(slot));
    if (is_copied[INPUT])
        FERRY_TRY(upload(&run->flows[INPUT], slot));
    /* Otherwise a strip that the user's function skips would pass for written, with old data. */
    if (run->flows[OUTPUT].rows > 0)
        FERRY_TRY(ferry__assume(&strip->output, false));
    FERRY_TRY(
        USER_CALL("the pipeline's function", run->pipeline.process(strip, run->pipeline.user)));
    if (run->flows[OUTPUT].rows > 0)
        FERRY_TRY(check_written(strip));
    if (is_copied[OUTPUT])
        FERRY_TRY(ferry_download_async_at(SITE, strip->queue, slot->staged[OUTPUT], strip->output));
    return ferry_event_record_at(SITE, strip->queue, &slot->finished);
}

/* Frees a station's drained slots, and gives its oldest running one. */
static ferry_status tend(struct run *run, struct station *station, struct slot **oldest)
{
    *oldest = NULL;
    for (struct slot *slot = station->slots; slot < station->slots + station->slot_count; slot++) {
        if (slot->state == SLOT_DRAINING && mover_has_finished(&run->mover, slot->ticket)) {
            slot->state = SLOT_FREE;
            run->busy--;
            FERRY_TRY(end_moving(slot));
        }
        if (slot->state == SLOT_RUNNING &&
            (!*oldest || slot->strip.first_row < (*oldest)->strip.first_row))
            *oldest = slot;
    }
    return FERRY_OK;
}

static ferry_status drain_finished(struct run *run, bool *progressed)
{
    size_t busy = run->busy, stations_running = 0;
    struct slot *running = NULL, *oldest;
    for (size_t i = 0; i < run->pipeline.device_count; i++) {
        bool finished = false;
        FERRY_TRY(tend(run, &run->stations[i], &oldest));
        if (oldest)
            FERRY_TRY(ferry_event_status_at(SITE, oldest->finished, &finished));
        if (finished) {
            oldest->state = SLOT_DRAINING;
            FERRY_TRY(start_moving(run, oldest, OUTPUT));
            *progressed = true;
        } else if (oldest) {
            running = oldest;
            stations_running++;
        }
    }
    *progressed |= run->busy < busy;

    /* With one thing left to wait for, there is no need to poll. */
    if (!*progressed && stations_running == 1 && run->launched == run->begun &&
        mover_is_idle(&run->mover)) {
        busy = run->busy;
        FERRY_TRY(tend(run, running->station, &oldest));
        if (run->busy == busy)
            FERRY_TRY(ferry_event_wait_at(SITE, running->finished));
        *progressed = true;
    }
    return FERRY_OK;
}

static ferry_status drive(struct run *run)
{
    size_t rows = run->flows[INPUT].rows;
    for (unsigned round = 0; run->next_row < rows || run->busy > 0;) {
        bool progressed = false;
        struct slot *slot;
        while (run->next_row < rows && run->begun - run->launched < MAX_FILLING &&
               (slot = find_free_slot(run))) {
            FERRY_TRY(fill(run, slot));
            progressed = true;
        }
        slot = run->launched < run->begun ? run->filling[run->launched % MAX_FILLING] : NULL;
        if (slot && mover_has_finished(&run->mover, slot->ticket)) {
            FERRY_TRY(launch(run, slot));
            progressed = true;
        }
        FERRY_TRY(drain_finished(run, &progressed));
        if (progressed || mover_help(&run->mover))
            round = 0;
        else
            ferry__back_off(&round);
    }
    return FERRY_OK;
}

static ferry_status run_on_stations(struct run *run)
{
    size_t count = run->pipeline.device_count;
    if (!(run->stations = calloc(count, sizeof *run->stations)))
        return FAIL_NO_MEMORY();
    size_t staged, bytes = flow_bytes(&run->flows[INPUT]) + flow_bytes(&run->flows[OUTPUT]);
    ferry_status status =
        ferry__stations_describe(run->stations, &run->pipeline, run->flows, &staged);
    if (status == FERRY_OK) {
        /* The crew wakes while the stations are set up. */
        bool is_first = staged > 0 && !ferry__staging_pays(bytes);
        ferry__mover_begin(&run->mover, (size_t[]){staged > 0 ? bytes : 0, 1, 1}, is_first);
        status = ferry__stations_open(run->stations, &run->pipeline, run->flows, staged, is_first);
        if (status == FERRY_OK)
            status = drive(run);
        ferry__mover_end(&run->mover);
    }
    for (size_t i = 0; i < count; i++)
        status = ferry__station_close(&run->stations[i], status);
    free(run->stations);
    return status;
}

static ferry_status read_flow(const ferry_host_range *host, enum direction side, struct flow *flow)
{
    FERRY_TRY(ferry__host_resolve(side == INPUT ? "the pipeline's input" : "the pipeline's output",
                                  host, side == OUTPUT, &flow->host));
    flow->axis = host->rank - 1;
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the rank has just been checked
    flow->rows = host->extent[flow->axis];
    flow->row_bytes = capped_volume(flow->host.extent) / larger(flow->rows, 1);
    if (flow->rows > 0 && flow->row_bytes == 0 && side == OUTPUT)
        return FAIL(FERRY_INVALID_ARGUMENT,
                    "the pipeline's output has empty rows; use FERRY_NO_OUTPUT");
    return FERRY_OK;
}

static ferry_status check(struct run *run, const ferry_pipeline *given,
                          const ferry_host_range *output, const ferry_host_range *input)
{
    const ferry_pipeline *pipeline = &run->pipeline;
    FERRY_TRY(READ_SIZED(ferry_pipeline, &run->pipeline, given));
    REQUIRE(pipeline->process);
    if (pipeline->device_count == 0 || pipeline->device_count > FERRY_MAX_DEVICES)
        return FAIL(FERRY_INVALID_ARGUMENT, "a pipeline runs on 1 to %d devices, not %zu",
                    FERRY_MAX_DEVICES, pipeline->device_count);
    REQUIRE(pipeline->devices);
    if ((unsigned)pipeline->input_route > FERRY_ROUTE_MAPPED ||
        (unsigned)pipeline->output_route > FERRY_ROUTE_MAPPED)
        return FAIL(FERRY_INVALID_ARGUMENT, "the pipeline has a route that is no ferry_route");

    FERRY_TRY(read_flow(input, INPUT, &run->flows[INPUT]));
    run->flows[OUTPUT] = (struct flow){0};
    if (output->rank == 0 && !output->data)
        return FERRY_OK;
    if (output->rank == input->rank &&
        capped_volume(input->extent) + capped_volume(output->extent) == 0)
        return FERRY_OK;
    FERRY_TRY(read_flow(output, OUTPUT, &run->flows[OUTPUT]));
    if (output->rank != input->rank)
        return FAIL(FERRY_INVALID_ARGUMENT,
                    "the pipeline's input has rank %d, but its output has rank %d", input->rank,
                    output->rank);
    if (run->flows[INPUT].rows != run->flows[OUTPUT].rows || run->flows[INPUT].row_bytes == 0)
        return FAIL(FERRY_OUT_OF_RANGE,
                    "the pipeline's input is %s and its output %s, but they need as many rows",
                    SHAPE(input->extent, 1), SHAPE(output->extent, 1));
    return FERRY_OK;
}

static ferry_status run_pipeline(const ferry_pipeline *pipeline, const ferry_host_range *output,
                                 const ferry_host_range *input)
{
    struct run run; /* the mover is large, and sets itself up */
    run.next_row = run.next_station = run.begun = run.launched = run.busy = 0;
    FERRY_TRY(check(&run, pipeline, output, input));
    struct host_span *in = &run.flows[INPUT].host, *out = &run.flows[OUTPUT].host;
    size_t bytes = capped_volume(in->extent);
    if (bytes == 0)
        return FERRY_OK;
    if ((uintptr_t)in->low >= (uintptr_t)out->high || (uintptr_t)out->low >= (uintptr_t)in->high)
        return run_on_stations(&run);

    /* One strip's output would overwrite what another has yet to read. */
    char *copy = ferry__pages_map(bytes);
    if (!copy)
        return FAIL_NO_MEMORY();
    ferry__move(packed_at(copy, in->extent), in->memory, in->extent);
    in->memory = packed_at(copy, in->extent);
    in->high = (in->low = copy) + bytes;
    ferry_status status = run_on_stations(&run);
    ferry__pages_unmap(copy, bytes);
    return status;
}

ferry_status ferry_pipeline_run_at(ferry_site site, const ferry_pipeline *pipeline,
                                   ferry_host_range output, ferry_host_range input)
{
    return API_CALL(site, run_pipeline(pipeline, &output, &input));
}
