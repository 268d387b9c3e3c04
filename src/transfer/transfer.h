/* Copies between a GPU and host memory of any kind. */
#ifndef FERRY_TRANSFER_TRANSFER_H
#define FERRY_TRANSFER_TRANSFER_H

#include "backend/backend.h"

/* The driver puts an upload of up to this size into the command itself, which nothing beats. */
#define INLINE_BYTES ((size_t)32 << 10)

/* Joins the rows and planes of a copy where both sides allow it. */
void ferry__copy_simplify(struct copy *copy);

enum host_memory {
    HOST_PAGEABLE,
    HOST_PINNED,
    HOST_OTHER /* managed, or pinned in part: the driver might use it later, or refuse it */
};

/* Asks the driver about a copy's PLACE_HOST side. */
ferry_status ferry__classify_host(struct context *context, const struct copy *copy,
                                  enum host_memory *host);

/* Copies on `stream`, in its order, between a PLACE_HOST side and the device. On return the host
 * side has been read or filled, though an upload may still be on its way. */
ferry_status ferry__transfer(struct context *context, struct stream *stream, struct copy copy,
                             enum host_memory host);

#endif
