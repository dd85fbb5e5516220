#include "cell/cell.h"

#include "base/image.h"
#include "base/json-span.h"
#include "base/json-writer.h"
#include "cell/watchdog.h"
#include "os/zoneinfo.h"

static constexpr gsize ITEM_OVERHEAD_BYTES = 16; /* so that empty items reach the limit too */
static constexpr gsize CHUNK_BYTES = 60 * 1024;
static constexpr guint MAX_ATTEMPTS = 4; /* more than the pool's idle workers */

struct CribCell
{
  CribPool *pool;
  gconstpointer client;
  CribWorker *worker;
  CribChannel *channel; /* the worker's */
  CribWatchdog *watchdog;
  const CribCellHandler *handler;
  gpointer data;

  CribLimits limits;
  CribStoreView *store;
  GBytes *code;
  char *run_head;
  bool guard_regex;

  guint attempt_count;
  bool has_started;
  gsize output_bytes;
  GHashTable *pending_requests; /* maps a request's id to its size */
  gsize pending_bytes;
};

static void
release_worker (CribCell *cell)
{
  g_clear_pointer (&cell->watchdog, crib_watchdog_free);
  g_clear_pointer (&cell->worker, crib_worker_free);
  cell->channel = nullptr;
}

static void
cell_free (CribCell *cell)
{
  g_hash_table_unref (cell->pending_requests);
  g_bytes_unref (cell->code);
  g_free (cell->run_head);
  g_free (cell);
}

static void
end_cell (CribCell *cell, const CribCellResult *result)
{
  release_worker (cell);
  cell->handler->on_end (result, cell->data);
  cell_free (cell);
}

static void
fail_cell (const char *message, gpointer cell)
{
  end_cell (cell, &(CribCellResult){ .status = CRIB_STATUS_FAILED, .error = message });
}

void
crib_cell_terminate (CribCell *cell)
{
  g_return_if_fail (cell->worker != nullptr);
  end_cell (cell, &(CribCellResult){ .status = CRIB_STATUS_TERMINATED });
}

/* Sends all of @text except its last chunk, which it returns. The engine copies a new string three
 * times. A chunk is copied within the CPU cache, while the next one is in transit.
 */
static GBytes *
send_chunks (CribCell *cell, guint32 id, GBytes *text)
{
  CribSpan span = crib_span_from_bytes (text);
  gsize offset = 0;

  while (span.length - offset > CHUNK_BYTES)
    {
      gsize end = (gsize) (g_utf8_prev_char (span.data + offset + CHUNK_BYTES) - span.data);
      g_autoptr (GBytes) chunk = g_bytes_new_from_bytes (text, offset, end - offset);

      crib_channel_send (cell->channel, (CribFrame){ CRIB_HOST_CHUNK, 0, id }, chunk);
      offset = end;
    }
  return g_bytes_new_from_bytes (text, offset, span.length - offset);
}

void
crib_cell_send_response (CribCell *cell, guint32 id, const CribValue *response)
{
  gpointer size;

  g_return_if_fail (cell->worker != nullptr);
  if (g_hash_table_steal_extended (cell->pending_requests, GUINT_TO_POINTER (id), nullptr, &size))
    cell->pending_bytes -= GPOINTER_TO_SIZE (size);
  crib_watchdog_reset_interval (cell->watchdog);

  g_autoptr (GBytes) body = response->bytes ? send_chunks (cell, id, response->bytes) : nullptr;
  CribSpan head = crib_span_from_bytes (response->details);
  crib_channel_send (cell->channel, (CribFrame){ CRIB_HOST_RESPONSE, response->kind, id, head },
                     body);
}

static void
send_and_clear_response (CribCell *cell, guint32 id, CribValue response)
{
  crib_cell_send_response (cell, id, &response);
  crib_value_clear (&response);
}

/* Fails the cell with the message of @error, which it clears. */
static void
fail_with_value (CribCell *cell, CribValue error)
{
  g_autofree char *message = crib_span_dup (crib_value_get_span (&error));

  crib_value_clear (&error);
  fail_cell (message, cell);
}

static CribValue
create_store_full_error (CribCell *cell)
{
  return crib_value_new_error ("The store is full at %" G_GINT64_FORMAT " MB (limit store_mb). "
                               "Store less, or delete keys with store(key, undefined).",
                               cell->limits.store_mb);
}

/* Handles a frame whose payload exceeds the limit for its type. Only a request can fail alone. */
static void
on_oversize (const CribFrame *frame, gpointer data)
{
  CribCell *cell = data;

  if (frame->type == CRIB_WORKER_STORE && frame->id != 0)
    send_and_clear_response (cell, frame->id, create_store_full_error (cell));
  else if (frame->type > CRIB_WORKER_STORE && frame->type <= CRIB_WORKER_RECALL)
    send_and_clear_response (cell, frame->id,
                             crib_value_new_error ("The input is larger than %" G_GINT64_FORMAT
                                                   " MB (limit tool_result_mb). Send it in parts.",
                                                   cell->limits.tool_result_mb));
  else
    fail_with_value (
      cell, crib_value_new_error (
              "The cell printed more than %" G_GINT64_FORMAT " MB (limit cell_output_mb) and was "
              "stopped. Filter or summarise in the script, and print only the answer.",
              cell->limits.cell_output_mb));
}

static void
handle_item (CribCell *cell, CribItemKind kind, const CribFrame *frame)
{
  const char *mime_type =
    kind == CRIB_ITEM_IMAGE ? crib_image_detect_mime_type (frame->body) : nullptr;

  cell->output_bytes += frame->body.length + ITEM_OVERHEAD_BYTES;
  if (cell->output_bytes > CRIB_MB (cell->limits.cell_output_mb))
    on_oversize (frame, cell);
  else
    cell->handler->on_item (&(CribItem){ kind, 0, frame->body, mime_type }, cell->data);
}

static void
handle_store (CribCell *cell, const CribFrame *frame)
{
  g_autofree char *key = crib_span_dup (frame->head);
  g_autoptr (GBytes) json =
    frame->body.length > 0 ? crib_channel_ref_body (cell->channel, frame) : nullptr;
  CribValue response = { CRIB_VALUE_NONE };

  if (json != nullptr && !crib_json_span_is_valid (frame->body))
    response = crib_value_new_error ("Unable to store %s. The value is nested too deeply.", key);
  else if (!crib_store_view_set (cell->store, key, json))
    response = create_store_full_error (cell);

  bool has_failed = response.kind == CRIB_VALUE_ERROR;
  if (frame->id != 0)
    send_and_clear_response (cell, frame->id, response);
  else if (has_failed)
    fail_with_value (cell, response);
  if (!has_failed && cell->handler->on_store_write != nullptr)
    cell->handler->on_store_write (cell->data);
}

static void
handle_load (CribCell *cell, const CribFrame *frame)
{
  g_autofree char *key = crib_span_dup (frame->head);
  GBytes *json = crib_store_view_get (cell->store, key);

  crib_cell_send_response (cell, frame->id,
                           &(CribValue){ json ? CRIB_VALUE_TEXT : CRIB_VALUE_NONE, json });
}

static void
handle_zone (CribCell *cell, const CribFrame *frame)
{
  g_autofree char *request = g_utf8_make_valid (frame->head.data, (gssize) frame->head.length);
  char *separator;
  gint64 time = g_ascii_strtoll (request, &separator, 10);
  CribZoneInterval interval;
  GString *json = g_string_new (nullptr);

  if (*separator == ' ' && crib_zoneinfo_find_interval (separator + 1, time, &interval))
    {
      crib_json_begin_object (json, nullptr);
      crib_json_write_integer (json, "start", interval.start * 1000);
      crib_json_write_integer (json, "end", interval.end * 1000);
      crib_json_write_integer (json, "offset", interval.offset * 1000);
      crib_json_end_object (json);
    }
  else
    crib_json_write_raw (json, nullptr, crib_span ("null"));
  send_and_clear_response (cell, frame->id, crib_value_new_take (CRIB_VALUE_JSON, json));
}

static void
handle_request (CribCell *cell, const CribFrame *frame)
{
  gsize size = frame->head.length + frame->body.length;
  gpointer key = GUINT_TO_POINTER (frame->id);

  if (g_hash_table_size (cell->pending_requests) >= CRIB_MAX_OPEN_REQUESTS)
    fail_with_value (
      cell, crib_value_new_error ("The cell started more than %d calls without awaiting them "
                                  "and was stopped. Await them in batches.",
                                  CRIB_MAX_OPEN_REQUESTS));
  else if (g_hash_table_contains (cell->pending_requests, key))
    fail_cell ("The cell's worker process used a request id twice and was stopped.", cell);
  else if (size > CRIB_MB (cell->limits.tool_result_mb))
    on_oversize (frame, cell);
  else if (frame->flags == CRIB_VALUE_JSON && !crib_json_span_is_valid (frame->body))
    send_and_clear_response (cell, frame->id,
                             crib_value_new_error ("The input is nested too deeply"));
  else
    {
      /* This replaces each NUL, which would truncate the name to that of another tool. */
      g_autofree char *name = g_utf8_make_valid (frame->head.data, (gssize) frame->head.length);
      g_auto (CribValue) input = { frame->flags, crib_channel_ref_body (cell->channel, frame) };

      g_hash_table_insert (cell->pending_requests, key, GSIZE_TO_POINTER (size));
      cell->pending_bytes += size;
      cell->handler->on_request (frame->id, frame->type, name, &input, cell->data);
    }
}

static void
handle_end (CribCell *cell, const CribFrame *frame)
{
  bool has_failed = frame->flags & CRIB_END_FAILED;
  g_autofree char *message = g_utf8_make_valid (frame->body.data, (gssize) frame->body.length);
  g_autofree char *stack = crib_span_dup (frame->head);
  CribCellResult result = {
    .status = has_failed ? CRIB_STATUS_FAILED : CRIB_STATUS_COMPLETED,
    .error = has_failed ? message : nullptr,
    .by_script = true,
    .stack = stack,
    .line = frame->id,
    .error_code = frame->flags >> CRIB_END_CODE_SHIFT,
    .is_unhandled_rejection = frame->flags & CRIB_END_UNHANDLED,
    .dropped_timers = frame->flags & CRIB_END_TIMERS,
  };

  crib_pool_return_worker (cell->pool, g_steal_pointer (&cell->worker), cell->client,
                           frame->flags & CRIB_END_BUSY);
  end_cell (cell, &result);
}

static void
on_frame (const CribFrame *frame, gpointer data)
{
  CribCell *cell = data;

  cell->has_started |= frame->type != CRIB_WORKER_READY;
  crib_watchdog_reset_interval (cell->watchdog);
  switch (frame->type)
    {
    case CRIB_WORKER_READY:
    case CRIB_WORKER_AWAKE:
      break;
    case CRIB_WORKER_TEXT:
      handle_item (cell, CRIB_ITEM_TEXT, frame);
      break;
    case CRIB_WORKER_IMAGE:
      handle_item (cell, CRIB_ITEM_IMAGE, frame);
      break;
    case CRIB_WORKER_NOTIFY:
      handle_item (cell, CRIB_ITEM_NOTIFICATION, frame);
      break;
    case CRIB_WORKER_YIELD:
      cell->handler->on_yield (cell->data);
      break;
    case CRIB_WORKER_END:
      handle_end (cell, frame);
      break;
    case CRIB_WORKER_STORE:
      handle_store (cell, frame);
      break;
    case CRIB_WORKER_LOAD:
      handle_load (cell, frame);
      break;
    case CRIB_WORKER_ZONE:
      handle_zone (cell, frame);
      break;
    default:
      handle_request (cell, frame);
    }
}

static gsize
get_buffered_bytes (gpointer data)
{
  CribCell *cell = data;

  return cell->pending_bytes + crib_channel_get_backlog (cell->channel);
}

static void on_lost (const GError *error, gpointer data);

static bool
start_attempt (CribCell *cell, GError **error)
{
  static const CribWorkerHandler worker_handler = { on_frame, on_oversize, on_lost };
  static const CribWatchdogHandler watchdog_handler = { get_buffered_bytes, fail_cell };
  const CribLimits *limits = &cell->limits;
  gint64 frame_limit_mb =
    MAX (MAX (limits->cell_output_mb, limits->store_mb), limits->tool_result_mb);
  CribFrame run_frame = {
    .type = CRIB_HOST_RUN,
    .flags = cell->guard_regex ? CRIB_RUN_GUARD_REGEX : 0,
    .id = MIN (crib_store_view_get_remaining_bytes (cell->store), G_MAXUINT32),
    .head = crib_span (cell->run_head),
  };

  cell->attempt_count++;
  cell->worker =
    crib_pool_take_worker (cell->pool, cell->client, CRIB_MB (limits->cell_memory_mb), error);
  if (cell->worker == nullptr)
    return false;

  crib_worker_set_handler (cell->worker, &worker_handler, cell);
  cell->channel = crib_worker_get_channel (cell->worker);
  crib_channel_set_limit (cell->channel, CRIB_MB (frame_limit_mb));
  crib_channel_send (cell->channel, run_frame, cell->code);
  crib_channel_flush (cell->channel);
  cell->watchdog = crib_watchdog_new (cell->worker, limits, &watchdog_handler, cell);
  return true;
}

/* The worker may have died while idle in the pool, so a script that has not started is retried. */
static void
on_lost (const GError *error, gpointer data)
{
  CribCell *cell = data;

  release_worker (cell);
  if (cell->has_started || cell->attempt_count == MAX_ATTEMPTS || !start_attempt (cell, nullptr))
    end_cell (cell, &(CribCellResult){ CRIB_STATUS_FAILED, error->message, error });
}

CribCell *
crib_cell_start (CribPool *pool,
                 const CribCellOptions *options,
                 const CribCellHandler *handler,
                 gpointer data,
                 GError **error)
{
  CribCell *cell = g_new (CribCell, 1);

  *cell = (CribCell){
    .pool = pool,
    .client = options->client,
    .handler = handler,
    .data = data,
    .limits = *options->limits,
    .store = options->store,
    .code = g_bytes_ref (options->code),
    .run_head = crib_span_dup (options->run_head),
    .guard_regex = options->guard_regex,
    .pending_requests = g_hash_table_new (nullptr, nullptr),
  };
  if (!start_attempt (cell, error))
    g_clear_pointer (&cell, cell_free);
  return cell;
}
