/* Capture of a single stream into a graph, and the calls that invalidate it. */
#include "driver.h"

struct capture {
    struct stream *stream;
    struct object *graph;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool invalidated;
    LIST_ENTRY(capture) link;
};

static LIST_HEAD(, capture) captures;
static thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static CUresult invalidate(struct capture *capture, CUresult result)
{
    capture->invalidated = true;
    return REFUSE(result, "invalidates a stream capture");
}

CUresult check_capture_allows_unsafe_call(void)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_SUCCESS;
    for (struct capture *each = LIST_FIRST(&captures); each; each = LIST_NEXT(each, link)) {
        bool prohibits = pthread_equal(each->thread, pthread_self())
                             ? each->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                             : each->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                   thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
        if (prohibits)
            return invalidate(each, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    return CUDA_SUCCESS;
}

CUresult forbid_capture(struct stream *stream, CUresult result)
{
    return stream->capture ? invalidate(stream->capture, result) : CUDA_SUCCESS;
}

static struct capture *capture_in(const struct context *context, bool blocking_only)
{
    for (struct capture *each = LIST_FIRST(&captures); each; each = LIST_NEXT(each, link))
        if (each->stream->object.context == context &&
            (!blocking_only || each->stream->flavour == BLOCKING))
            return each;
    return NULL;
}

CUresult forbid_captures_in(const struct context *context, bool blocking_only, CUresult result)
{
    struct capture *capture = capture_in(context, blocking_only);
    return capture ? invalidate(capture, result) : CUDA_SUCCESS;
}

CUresult capture_work(struct capture *capture, struct work *work)
{
    append_to_graph((struct graph *)capture->graph, work);
    return capture->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

void abandon_capture(struct stream *stream)
{
    if (!stream->capture)
        return;
    if (stream->capture->graph)
        destroy_object(stream->capture->graph);
    LIST_REMOVE(stream->capture, link);
    free(stream->capture);
    stream->capture = NULL;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    ENTER(NEVER_FAILS);
    CUstreamCaptureMode wanted = *mode;
    REQUIRE(wanted <= CU_STREAM_CAPTURE_MODE_RELAXED);
    *mode = thread_mode;
    thread_mode = wanted;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode)
{
    ENTER(IN_CONTEXT);
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    if (stream->flavour == LEGACY)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    stream->capture = zeroed(sizeof *stream->capture);
    *stream->capture = (struct capture){stream, (struct object *)new_graph(), mode, pthread_self()};
    LIST_INSERT_HEAD(&captures, stream->capture, link);
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph)
{
    ENTER(IN_CONTEXT);
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    if (!stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    *graph = NULL;
    if (!stream->capture->invalidated) {
        *graph = stream->capture->graph->handle;
        stream->capture->graph = NULL;
    }
    abandon_capture(stream);
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status)
{
    ENTER(SEES_FAULT);
    struct stream *stream;
    TRY(find_stream(handle, &stream));
    if (stream->flavour == LEGACY && capture_in(stream->object.context, true))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = !stream->capture               ? CU_STREAM_CAPTURE_STATUS_NONE
              : stream->capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                             : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}
