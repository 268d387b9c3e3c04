/* Moves a copy between host memory and a device by way of a stage. */
#ifndef FERRY_TRANSFER_STAGING_H
#define FERRY_TRANSFER_STAGING_H

#include "transfer/ring.h"

/* Returns the stage to the ring, whatever the outcome. */
ferry_status ferry__through_stage(struct context *context, struct stream *stream,
                                  const struct copy *copy, struct stage *stage);

#endif
