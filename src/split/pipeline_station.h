/* A station is one device's part in a pipeline: its queues, and slots that hold a strip each. */
#ifndef FERRY_SPLIT_PIPELINE_STATION_H
#define FERRY_SPLIT_PIPELINE_STATION_H

#include "core/access.h"

#include <ferry/ferry.h>

#define MAX_SLOTS 16
#define MAX_STATION_QUEUES 4

enum direction { INPUT, OUTPUT };

/* The host data on one side, cut along its last dimension. */
struct flow {
    struct host_span host;
    int axis;
    size_t rows, row_bytes; /* packed */
};

static inline size_t flow_bytes(const struct flow *flow)
{
    return flow->rows * flow->row_bytes;
}

/* The strides of the host data, and the extent, for some of its rows. */
struct strided ferry__flow_rows(const struct flow *flow, size_t first, size_t count,
                                size_t extent[3]);

struct slot {
    enum { SLOT_FREE, SLOT_FILLING, SLOT_RUNNING, SLOT_DRAINING } state;
    struct station *station;
    ferry_strip strip;
    ferry_range staged[2]; /* in host memory; the strip's own ranges, unless those are copies */
    ferry_section section; /* while the crew works on it */
    size_t ticket;
    ferry_event finished;
};

struct station {
    ferry_device device;
    bool is_gpu, can_map;
    bool is_direct;    /* a CPU device works on the caller's memory as it is */
    bool is_copied[2]; /* to or from device memory */
    bool is_inline;    /* the input is too small to be worth staging */
    size_t thinnest_rows;
    size_t strip_rows, input_rows;      /* at most; the second with halos */
    ferry_buffer on_host[2], on_device; /* staging uses only the first of on_host */
    size_t output_offset;               /* in those */
    size_t queue_count, slot_count;
    ferry_queue queues[MAX_STATION_QUEUES];
    struct slot slots[MAX_SLOTS];
};

/* Starts a station for each device, and counts those that need staging. */
ferry_status ferry__stations_describe(struct station *stations, const ferry_pipeline *pipeline,
                                      const struct flow flows[2], size_t *staged);
/* Gives them their memory and queues; little memory, if this `is_first` of the process's staging.
 * After a failure they must still be closed. */
ferry_status ferry__stations_open(struct station *stations, const ferry_pipeline *pipeline,
                                  const struct flow flows[2], size_t staged, bool is_first);
/* Releases it, after a failure once its work has finished, and returns `status` or else the first
 * failure. */
ferry_status ferry__station_close(struct station *station, ferry_status status);
/* Sets the ranges of a slot whose strip has its rows. */
void ferry__slot_place(struct slot *slot, const struct flow flows[2]);

/* The pipeline's calls are made in the name of the line that runs it. */
#define SITE (ferry__errors.site)

#endif
