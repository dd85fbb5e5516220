/* frame-validator.h: checks a worker's frames, which are untrusted since it runs a model's code. */
#pragma once

#include "ipc/cell-protocol.h"
#include "ipc/frame.h"

/* Whether every field of @frame is valid for its type. A JSON body is checked only as UTF-8: a
 * script may exceed the nesting limit, which is an error for that request, not a protocol
 * violation.
 */
bool crib_worker_frame_is_valid (const CribFrame *frame);
