/* natives.h: the prelude's only interface to the host. Scripts have no reference to it. */
#pragma once

#include "worker/engine.h"
#include "worker/frame-reader.h"
#include "worker/frame-writer.h"
#include "worker/timers.h"

/* The functions that core.js returns and describes. */
typedef struct
{
  JSObjectRef start, fail, respond, fire, reject, end, concatenate;
} CribHooks;

/* The state that the natives share with the event loop in realm.c. */
typedef struct
{
  CribHooks hooks;
  CribFrameReader *reader;
  CribFrameWriter *writer;
  CribTimers *timers;
  guint32 last_id;
  guint pending_count;    /* of asynchronous requests without a response */
  gsize store_free_bytes; /* a lower bound */
  bool is_settled;        /* the script's result is known */
  bool has_ended;         /* END has been sent, so later frames are discarded */
} CribCellState;

/* Creates the `native` object, whose functions act on @state. Only the newest one may be used. */
JSObjectRef crib_natives_new (JSContextRef context, CribCellState *state);

/* Evaluates prelude/@name.js, whose value is a function. */
JSValueRef crib_natives_load_module (JSContextRef context, const char *name, JSValueRef *thrown);

/* Sets @values to the kind, body and details of the response that starts with @first. Frees @first.
 */
void crib_natives_read_response (JSContextRef context, CribFrame *first, JSValueRef values[3]);
