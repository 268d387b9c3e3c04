#include "split/pipeline_station.h"

#include "base/numbers.h"
#include "transfer/transfer.h"

#include <string.h>

/* Staging comes in only two sizes, so that the pool does not fill up with one for each job. Both,
 * and the ring's 48 MiB, stay under 64. A pipeline shares its staging out over its devices. */
#define STAGING_BYTES (13 * MIB)
#define SMALL_STAGING_BYTES (2 * MIB)
#define SLOTS 6
#define SMALL_STAGING_SLOTS 3
/* Overlap calls for many strips. Each costs ten microseconds of driver calls, which calls
 * for few. */
#define STRIPS_PER_DEVICE 8
#define SMALLEST_STRIP_BYTES (256 * KIB)
#define THIN_STRIP_BYTES (512 * KIB)
/* Bounds the temporaries that the user's function may allocate for a strip. */
#define DIRECT_STRIP_BYTES (64 * MIB)

struct strided ferry__flow_rows(const struct flow *flow, size_t first, size_t count,
                                size_t extent[3])
{
    size_t origin[3] = {0}, unit = flow->axis == 0 ? flow->row_bytes : 1;
    memcpy(extent, flow->host.extent, sizeof origin);
    origin[flow->axis] = first * unit;
    extent[flow->axis] = count * unit;
    struct strided memory = flow->host.memory;
    memory.data = strided_at(memory, origin[0], origin[1], origin[2]);
    return memory;
}

/* The caller's strides where a range can express them, else zeros. */
static struct strided direct_strides(const struct flow *flow)
{
    const size_t *extent = flow->host.extent;
    struct strided memory = flow->host.memory;
    ferry_type type = flow->host.type;
    memory.row_bytes = extent[1] > 1 ? memory.row_bytes : (ptrdiff_t)extent[0];
    memory.plane_bytes =
        extent[2] > 1 ? memory.plane_bytes : memory.row_bytes * (ptrdiff_t)extent[1];
    bool fits = (uintptr_t)memory.data % FERRY_TYPE_ALIGNMENT(type) == 0 &&
                is_pitched(memory, extent) &&
                (size_t)memory.row_bytes % FERRY_TYPE_BYTES(type) == 0;
    return fits ? memory : (struct strided){0};
}

/* Rows of a flow in a buffer of bytes, which holds them with these strides from its start. */
static ferry_range range_of(ferry_buffer bytes, const struct flow *flow, struct strided strides,
                            size_t first, size_t count)
{
    const size_t *extent = flow->host.extent;
    size_t row = (size_t)strides.row_bytes;
    ferry_range range = flow->axis == 0
                            ? ferry_slice(bytes, first * flow->row_bytes, count * flow->row_bytes)
                        : flow->axis == 1 ? ferry_rect(bytes, row, 0, first, extent[0], count)
                                          : ferry_box(bytes, row, (size_t)strides.plane_bytes / row,
                                                      0, 0, first, extent[0], extent[1], count);
    return ferry_as_type(flow->host.type, range);
}

void ferry__slot_place(struct slot *slot, const struct flow flows[2])
{
    const struct station *station = slot->station;
    ferry_strip *strip = &slot->strip;
    size_t index = (size_t)(slot - station->slots);
    strip->queue = station->queues[index % station->queue_count];

    for (int side = INPUT; side <= OUTPUT && flows[side].rows > 0; side++) {
        const struct flow *flow = &flows[side];
        ferry_range *range = side == INPUT ? &strip->input : &strip->output;
        size_t above = side == INPUT ? strip->halo_above : 0;
        size_t count = above + strip->rows + (side == INPUT ? strip->halo_below : 0);
        if (station->is_direct) {
            *range = slot->staged[side] =
                range_of(station->on_host[side], flow, direct_strides(flow),
                         strip->first_row - above, count);
            continue;
        }
        size_t first = side == INPUT
                           ? index * station->input_rows
                           : station->output_offset / flow->row_bytes + index * station->strip_rows;
        *range = slot->staged[side] =
            range_of(station->on_host[0], flow, packed_at(NULL, flow->host.extent), first, count);
        if (station->is_copied[side])
            range->id = station->on_device.id;
    }
}

static void set_rows(struct station *station, const ferry_pipeline *pipeline, size_t all,
                     size_t rows)
{
    rows = smaller(larger(rows, 1), pipeline->strip_rows ? pipeline->strip_rows : all);
    station->thinnest_rows = station->strip_rows = smaller(rows, all);
    station->input_rows = smaller(all, station->strip_rows + 2 * smaller(pipeline->halo, all));
}

static ferry_status open_direct(struct station *station, const ferry_pipeline *pipeline,
                                const struct flow flows[2])
{
    size_t all = flows[INPUT].rows, devices = pipeline->device_count;
    size_t rows = divide_up(all, devices == 1 ? 1 : devices * STRIPS_PER_DEVICE);
    size_t row_bytes = larger(flows[INPUT].row_bytes, flows[OUTPUT].row_bytes);
    set_rows(station, pipeline, all, smaller(rows, DIRECT_STRIP_BYTES / row_bytes));
    station->slot_count = 2;
    station->queue_count = 1;
    for (int side = INPUT; side <= OUTPUT && flows[side].rows > 0; side++) {
        const struct host_span *host = &flows[side].host;
        ferry_host_range bytes = ferry_host((uint8_t *)host->low, (size_t)(host->high - host->low));
        bytes.read_only = side == INPUT;
        FERRY_TRY(ferry_register_at(SITE, station->device, bytes,
                                    side == INPUT ? "input" : "output", &station->on_host[side]));
    }
    return FERRY_OK;
}

/* Chooses the strips and the slots that fit a budget, or the least that will do. Gives
 * the bytes. */
static size_t divide_staging(struct station *station, const ferry_pipeline *pipeline,
                             const struct flow flows[2], size_t budget)
{
    size_t all = flows[INPUT].rows, in = flows[INPUT].row_bytes, out = flows[OUTPUT].row_bytes;
    size_t halo_rows = 2 * smaller(pipeline->halo, all);
    size_t per_slot = budget / (budget <= SMALL_STAGING_BYTES ? SMALL_STAGING_SLOTS : SLOTS);
    size_t rows = divide_up(all, pipeline->device_count * STRIPS_PER_DEVICE);
    rows = larger(rows, larger(SMALLEST_STRIP_BYTES / larger(in, out), 2 * halo_rows));
    rows = smaller(rows, (per_slot - smaller(per_slot, halo_rows * in)) / (in + out));
    /* A halo is moved with each strip, so thinner strips would make the work quadratic. */
    rows = larger(rows, halo_rows / 4);
    if (flows[INPUT].axis == 0 && rows > KIB)
        rows = rows / KIB * KIB; /* keeps the slots aligned */
    set_rows(station, pipeline, all, rows);

    size_t thin = divide_up(THIN_STRIP_BYTES, larger(in, out));
    thin = larger(round_up(thin, flows[INPUT].axis == 0 ? KIB : 1), 2 * halo_rows);
    if (!pipeline->strip_rows)
        station->thinnest_rows = smaller(station->strip_rows, thin);

    size_t slot_bytes = station->input_rows * in + station->strip_rows * out;
    size_t slots = (budget - smaller(budget, out)) / slot_bytes;
    station->slot_count =
        smaller(smaller(larger(slots, 1), MAX_SLOTS), divide_up(all, station->thinnest_rows));
    station->queue_count = smaller(station->slot_count, MAX_STATION_QUEUES);
    station->output_offset =
        round_up(station->slot_count * station->input_rows * in, larger(out, 1));
    return station->output_offset + station->slot_count * station->strip_rows * out;
}

static ferry_status allocate_staging(struct station *station, const ferry_pipeline *pipeline,
                                     const struct flow flows[2], size_t budget)
{
    size_t bytes = divide_staging(station, pipeline, flows, budget);
    bytes =
        larger(bytes, bytes <= SMALL_STAGING_BYTES ? smaller(SMALL_STAGING_BYTES, budget) : budget);
    ferry_type byte = FERRY_TYPE(uint8_t);
    if (station->is_copied[INPUT] || station->is_copied[OUTPUT])
        FERRY_TRY(ferry_alloc_at(SITE, station->device, FERRY_DEVICE_MEMORY, byte, bytes, "strips",
                                 &station->on_device));
    ferry_status status = ferry_alloc_at(
        SITE, station->device, station->can_map ? FERRY_MAPPED_MEMORY : FERRY_PINNED_MEMORY, byte,
        bytes, "strips", &station->on_host[0]);
    if (status != FERRY_OK) {
        QUIETLY(ferry_free_at(SITE, station->on_device));
        station->on_device.id = 0;
    }
    return status;
}

static ferry_status open_staged(struct station *station, const ferry_pipeline *pipeline,
                                const struct flow flows[2], size_t budget)
{
    ferry_route routes[] = {pipeline->input_route, pipeline->output_route};
    for (int side = INPUT; side <= OUTPUT; side++)
        station->is_copied[side] = station->is_gpu && flows[side].rows > 0 &&
                                   (routes[side] == FERRY_ROUTE_COPY || !station->can_map);
    station->is_inline = station->is_copied[INPUT] && flow_bytes(&flows[INPUT]) <= INLINE_BYTES &&
                         is_packed(flows[INPUT].host.memory, flows[INPUT].host.extent);
    /* On a device that is nearly full, thinner strips will do. */
    for (; budget > 4 * KIB; budget /= 4)
        if (QUIETLY(allocate_staging(station, pipeline, flows, budget)) == FERRY_OK)
            return FERRY_OK;
    return allocate_staging(station, pipeline, flows, budget);
}

static ferry_status describe(struct station *station, const struct device *device,
                             const struct flow flows[2])
{
    station->is_gpu = device->info.is_gpu;
    station->can_map = device->info.can_map;
    station->is_direct = !station->is_gpu && direct_strides(&flows[INPUT]).data &&
                         (flows[OUTPUT].rows == 0 || direct_strides(&flows[OUTPUT]).data);
    return FERRY_OK;
}

ferry_status ferry__stations_describe(struct station *stations, const ferry_pipeline *pipeline,
                                      const struct flow flows[2], size_t *staged)
{
    *staged = 0;
    for (size_t i = 0; i < pipeline->device_count; i++) {
        stations[i].device = pipeline->devices[i];
        FERRY_TRY(WITH_DEVICE(stations[i].device, describe(&stations[i], device, flows)));
        *staged += !stations[i].is_direct;
    }
    return FERRY_OK;
}

ferry_status ferry__stations_open(struct station *stations, const ferry_pipeline *pipeline,
                                  const struct flow flows[2], size_t staged, bool is_first)
{
    size_t budget = is_first ? SMALL_STAGING_BYTES : STAGING_BYTES;
    for (size_t sharers = 1; sharers < staged; sharers *= 2)
        budget /= 2;
    for (size_t i = 0; i < pipeline->device_count; i++) {
        struct station *station = &stations[i];
        FERRY_TRY(station->is_direct ? open_direct(station, pipeline, flows)
                                     : open_staged(station, pipeline, flows, budget));
        for (size_t queue = 0; queue < station->queue_count; queue++)
            FERRY_TRY(ferry_queue_create_at(SITE, station->device, &station->queues[queue]));
        for (size_t slot = 0; slot < station->slot_count; slot++)
            station->slots[slot] = (struct slot){.station = station, .strip.device_index = i};
    }
    return FERRY_OK;
}

/* Keeps the first failure, and its message. */
#define ALSO(call) (status = status == FERRY_OK ? (call) : (QUIETLY(call), status))

ferry_status ferry__station_close(struct station *station, ferry_status status)
{
    for (size_t slot = 0; slot < station->slot_count; slot++)
        ALSO(ferry_host_end_at(SITE, station->slots[slot].section));
    for (size_t queue = 0; queue < station->queue_count && station->queues[queue].id; queue++) {
        if (status != FERRY_OK)
            QUIETLY(ferry_queue_wait_at(SITE, station->queues[queue]));
        ALSO(ferry_queue_destroy_at(SITE, station->queues[queue]));
    }
    ALSO(ferry_free_at(SITE, station->on_host[INPUT]));
    ALSO(ferry_free_at(SITE, station->on_host[OUTPUT]));
    ALSO(ferry_free_at(SITE, station->on_device));
    return status;
}
