/* After each launch, its stream writes the launch's number to host memory. A fault stops the
 * stream and spoils every later call, but those numbers still tell which launch it was. */
#include "check/capture/capture.h"

#include "base/os.h"

enum { WORDS = LAUNCHES_REMEMBERED, MAX_BOARDS = 64 };

/* Each context has its own, since a registration ends with its context. */
static struct board {
    _Atomic(CUcontext) context;
    volatile uint32_t *words;
    CUdeviceptr address; /* zero if it could not be registered */
} boards[MAX_BOARDS];

static os_mutex boards_lock; /* for changes; not the session's, as it is held over CUDA calls */
static _Atomic uint64_t launches;
static atomic_bool incomplete;
static thread_local uint64_t pending;

static struct board *board_of(CUcontext context)
{
    for (struct board *board = boards; board < boards + MAX_BOARDS; board++)
        if (board->context == context)
            return board;
    return NULL;
}

static void add_board(CUcontext context)
{
    struct board *board = board_of(context) ? NULL : board_of(NULL);
    size_t size = WORDS * sizeof *board->words;
    if (board && !board->words)
        board->words = ferry__pages_map(size);
    if (!board || !board->words)
        return;
    /* Registering is otherwise an error while any thread captures a graph. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cuThreadExchangeStreamCaptureMode(&mode);
    void *words = (void *)board->words;
    if (cuMemHostRegister(words, size, CU_MEMHOSTREGISTER_DEVICEMAP) != CUDA_SUCCESS ||
        cuMemHostGetDevicePointer(&board->address, words, 0) != CUDA_SUCCESS)
        board->address = 0;
    cuThreadExchangeStreamCaptureMode(&mode);
    board->context = context;
}

uint64_t progress_number_launch(const struct call *call)
{
    if (call->context && !board_of(call->context)) {
        os_lock(&boards_lock);
        add_board(call->context);
        os_unlock(&boards_lock);
    }
    pending = ++launches;
    return pending;
}

void progress_mark(const struct call *call, CUstream stream)
{
    stream = (CUstream)(uintptr_t)stream_id(call, stream);
    const struct board *board = call->context ? board_of(call->context) : NULL;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUcontext context = NULL;
    CUresult result = cuStreamIsCapturing(stream, &capture);
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return;
    if (result == CUDA_SUCCESS)
        result = cuStreamGetCtx(stream, &context);
    if (result == CUDA_SUCCESS)
        result =
            board && board->address && context == call->context
                ? cuStreamWriteValue32(stream, board->address + pending % WORDS * sizeof(uint32_t),
                                       (uint32_t)pending, CU_STREAM_WRITE_VALUE_DEFAULT)
                : CUDA_ERROR_NOT_SUPPORTED;
    if (result != CUDA_SUCCESS && !is_fault(result))
        incomplete = true;
}

/* The driver may still be writing to the pages, so they are kept for the next context. */
void progress_end_context(CUcontext context)
{
    struct board *board = board_of(context);
    if (board)
        board->context = NULL;
}

bool progress_emit(const struct call *call)
{
    uint64_t last = launches;
    for (uint64_t serial = last - smaller(last, WORDS) + 1; serial <= last; serial++)
        for (const struct board *board = boards; board < boards + MAX_BOARDS; board++)
            if (board->words && board->words[serial % WORDS] == (uint32_t)serial)
                emit(call, (struct event){EVENT_RAN, .serial = serial});
    return !incomplete;
}
