#include "worker/natives.h"

#include "base/image.h"
#include "base/json-span.h"
#include "base/tool-value.h"
#include "ipc/cell-protocol.h"
#include "worker/natives-web.h"
#include "worker/prelude-source.h"
#include "worker/timezone.h"

/* The engine's callbacks have no user data, and a worker runs one cell at a time. */
static CribCellState *cell;

static guint32
read_number (JSContextRef context, JSValueRef value)
{
  double number = JSValueToNumber (context, value, nullptr);

  return number >= 0 && number <= G_MAXUINT32 ? (guint32) number : 0;
}

static void
send_frame (CribFrame frame)
{
  if (!cell->has_ended)
    crib_frame_writer_send (cell->writer, frame);
}

/* Sends the request in the arguments (type, flags, head, body) through @send_func. */
static void
send_arguments (JSContextRef context,
                size_t argc,
                const JSValueRef argv[],
                void (*send_func) (CribFrameWriter *, CribFrame))
{
  g_autoptr (GString) head = crib_engine_read_string (context, CRIB_ARGUMENT (2));
  g_autoptr (GString) body = crib_engine_read_string (context, CRIB_ARGUMENT (3));
  CribFrame frame = {
    .type = (guint8) read_number (context, CRIB_ARGUMENT (0)),
    .flags = (guint8) read_number (context, CRIB_ARGUMENT (1)),
    .id = ++cell->last_id,
    .head = crib_span_from_gstring (head),
    .body = crib_span_from_gstring (body),
  };

  if (!cell->has_ended)
    send_func (cell->writer, frame);
}

void
crib_natives_read_response (JSContextRef context, CribFrame *first, JSValueRef values[3])
{
  g_autofree CribFrame *frame = first;
  JSValueRef body = crib_engine_make_string (context, frame->body);

  while (frame->type == CRIB_HOST_CHUNK)
    {
      CribFrame *next = crib_frame_reader_take_response (cell->reader, frame->id);

      g_free (frame);
      frame = next;
      body = JSObjectCallAsFunction (
        context, cell->hooks.concatenate, nullptr, 2,
        (JSValueRef[]){ body, crib_engine_make_string (context, frame->body) }, nullptr);
    }
  values[0] = JSValueMakeNumber (context, frame->flags);
  values[1] = body;
  values[2] = frame->head.length > 0 ? crib_engine_make_string (context, frame->head)
                                     : JSValueMakeUndefined (context);
}

/* Blocks for the response to the last request, and returns it as [kind, body, details]. */
static JSValueRef
wait_for_response (JSContextRef context)
{
  JSValueRef values[3];

  if (cell->has_ended)
    return JSObjectMakeArray (context, 0, nullptr, nullptr);

  crib_frame_writer_flush (cell->writer);
  crib_natives_read_response (
    context, crib_frame_reader_take_response (cell->reader, cell->last_id), values);
  return JSObjectMakeArray (context, G_N_ELEMENTS (values), values, nullptr);
}

/* (body, type = TEXT): sends a frame that has no response. The default saves a lock of the engine.
 */
CRIB_NATIVE (send_output)
{
  g_autoptr (GString) body = crib_engine_read_string (context, CRIB_ARGUMENT (0));
  guint8 type = argc > 1 ? (guint8) read_number (context, argv[1]) : CRIB_WORKER_TEXT;

  send_frame ((CribFrame){ type, .body = crib_span_from_gstring (body) });
  return JSValueMakeUndefined (context);
}

/* (type, flags, head, body) -> the id that its response will have */
CRIB_NATIVE (send_request)
{
  send_arguments (context, argc, argv, crib_frame_writer_send_request);
  cell->pending_count++;
  return JSValueMakeNumber (context, cell->last_id);
}

/* (type, flags, head, body) -> the response */
CRIB_NATIVE (send_request_sync)
{
  send_arguments (context, argc, argv, crib_frame_writer_send);
  return wait_for_response (context);
}

/* (key, json) -> the response, or undefined if the value is certain to be accepted */
CRIB_NATIVE (store_value)
{
  g_autoptr (GString) key = crib_engine_read_string (context, CRIB_ARGUMENT (0));
  g_autoptr (GString) json = crib_engine_read_string (context, CRIB_ARGUMENT (1));
  gsize size = key->len + json->len + CRIB_STORE_OVERHEAD;
  bool fits =
    size <= cell->store_free_bytes && crib_json_span_is_valid (crib_span_from_gstring (json));

  cell->store_free_bytes = fits ? cell->store_free_bytes - size : 0;
  send_frame ((CribFrame){ CRIB_WORKER_STORE, 0, fits ? 0 : ++cell->last_id,
                           crib_span_from_gstring (key), crib_span_from_gstring (json) });
  return fits ? JSValueMakeUndefined (context) : wait_for_response (context);
}

/* (base64) -> whether it is a supported image, and was sent */
CRIB_NATIVE (send_image)
{
  g_autoptr (GString) data = crib_engine_read_string (context, CRIB_ARGUMENT (0));
  bool is_image = crib_image_detect_mime_type (crib_span_from_gstring (data)) != nullptr;

  if (is_image)
    send_frame ((CribFrame){ .type = CRIB_WORKER_IMAGE, .body = crib_span_from_gstring (data) });
  return JSValueMakeBoolean (context, is_image);
}

CRIB_NATIVE (stop_loop)
{
  cell->is_settled = true;
  return JSValueMakeUndefined (context);
}

/* (isBusy, message, stack, line, isUnhandled, errorCode): all but the first describe a failure. */
CRIB_NATIVE (send_end)
{
  g_autoptr (GString) message = crib_engine_read_string (context, CRIB_ARGUMENT (1));
  g_autoptr (GString) stack = crib_engine_read_string (context, CRIB_ARGUMENT (2));

  crib_frame_writer_drain_requests (cell->writer); /* so that the reply counts them */
  send_frame ((CribFrame){
    .type = CRIB_WORKER_END,
    .flags = (JSValueToBoolean (context, CRIB_ARGUMENT (0)) ? CRIB_END_BUSY : 0)
             | (JSValueIsString (context, CRIB_ARGUMENT (1)) ? CRIB_END_FAILED : 0)
             | (crib_timers_get_deadline (cell->timers) >= 0 ? CRIB_END_TIMERS : 0)
             | (JSValueToBoolean (context, CRIB_ARGUMENT (4)) ? CRIB_END_UNHANDLED : 0)
             | read_number (context, CRIB_ARGUMENT (5)) << CRIB_END_CODE_SHIFT,
    .id = read_number (context, CRIB_ARGUMENT (3)),
    .head = crib_span_from_gstring (stack),
    .body = crib_span_from_gstring (message),
  });
  crib_frame_writer_flush (cell->writer);
  cell->has_ended = true;
  return JSValueMakeUndefined (context);
}

CRIB_NATIVE (start_timer)
{
  double delay_ms = JSValueToNumber (context, CRIB_ARGUMENT (0), nullptr);

  return JSValueMakeNumber (context, crib_timers_add (cell->timers, delay_ms));
}

CRIB_NATIVE (stop_timer)
{
  crib_timers_remove (cell->timers, read_number (context, CRIB_ARGUMENT (0)));
  return JSValueMakeUndefined (context);
}

JSValueRef
crib_natives_load_module (JSContextRef context, const char *name, JSValueRef *thrown)
{
  g_autofree char *path = g_strdup_printf ("prelude/%s.js", name);

  return crib_engine_evaluate (context, crib_prelude_get_source (name), path, thrown);
}

CRIB_NATIVE (load_module)
{
  g_autoptr (GString) name = crib_engine_read_string (context, CRIB_ARGUMENT (0));

  return crib_natives_load_module (context, name->str, thrown);
}

/* Sets @native[@name] to an object that maps each of @members to its index. */
static void
define_enum (JSContextRef context, JSObjectRef native, const char *name, const char *const *members)
{
  JSObjectRef object = JSObjectMake (context, nullptr, nullptr);

  for (int i = 0; members[i] != nullptr; i++)
    crib_engine_set_property (context, object, members[i], JSValueMakeNumber (context, i));
  crib_engine_set_property (context, native, name, object);
}

JSObjectRef
crib_natives_new (JSContextRef context, CribCellState *state)
{
  static const CribNative natives[] = {
    { "sendOutput", send_output },
    { "sendRequest", send_request },
    { "sendRequestSync", send_request_sync },
    { "storeValue", store_value },
    { "sendImage", send_image },
    { "stopLoop", stop_loop },
    { "sendEnd", send_end },
    { "startTimer", start_timer },
    { "stopTimer", stop_timer },
    { "loadModule", load_module },
    { nullptr },
  };
  static const char *const kinds[] = { [CRIB_VALUE_NONE] = "none",
                                       [CRIB_VALUE_TEXT] = "text",
                                       [CRIB_VALUE_JSON] = "json",
                                       [CRIB_VALUE_ERROR] = "error",
                                       nullptr };
  JSObjectRef native = JSObjectMake (context, nullptr, nullptr);

  cell = state;
  crib_engine_define_natives (context, native, natives);
  crib_engine_define_natives (context, native, crib_natives_web);
  crib_engine_define_natives (context, native, crib_natives_timezone);
  define_enum (context, native, "kinds", kinds);
#define X(name) #name,
  define_enum (context, native, "frames", (const char *[]){ CRIB_WORKER_FRAMES (X) nullptr });
  define_enum (context, native, "errorCodes",
               (const char *[]){ CRIB_SCRIPT_ERROR_CODES (X) nullptr });
#undef X
  return native;
}
