/* ferry_memcpy spares a copy the wraps and their event, which take as long as a small copy does. */
#ifndef FERRY_PYTHON_DROP_IN_H
#define FERRY_PYTHON_DROP_IN_H

#include <ferry/cuda.h>

/* Whether it would do just what the wraps do. It would not wait for pinned memory, and it takes
 * the stream's context, which for a default stream is whichever is current, instead of `gpu`'s. */
bool drop_in_serves(struct CUctx_st *gpu, struct CUstream_st *stream, const void *host);

#endif
