#include "worker/realm.h"

#include "base/error.h"
#include "base/tool-value.h"
#include "ipc/cell-protocol.h"
#include "worker/natives.h"
#include "worker/prelude-source.h"

struct CribRealm
{
  JSGlobalContextRef context;
  JSObjectRef hooks_object; /* protected from the garbage collector, and with it `state.hooks` */
  CribCellState state;
};

static JSObjectRef
get_hook (CribRealm *realm, const char *name)
{
  return (JSObjectRef) crib_engine_get_property (realm->context, realm->hooks_object, name);
}

CribRealm *
crib_realm_new (CribFrameReader *reader, CribFrameWriter *writer, GError **error)
{
  g_autofree CribRealm *realm = g_new0 (CribRealm, 1);
  JSContextRef context = realm->context = crib_engine_get_context ();
  JSValueRef thrown = nullptr;
  JSValueRef native = crib_natives_new (context, &realm->state);
  JSObjectRef core = (JSObjectRef) crib_natives_load_module (context, "core", &thrown);
  JSValueRef hooks =
    core ? JSObjectCallAsFunction (context, core, nullptr, 1, &native, &thrown) : nullptr;

  if (hooks == nullptr)
    {
      g_autoptr (GString) message = crib_engine_read_string (
        context, crib_engine_get_property (context, (JSObjectRef) thrown, "message"));

      crib_set_error_failed (
        error, "This JavaScriptCore cannot run cells (%s). Install 2.50 or later.", message->str);
      return nullptr;
    }

  JSValueProtect (context, hooks);
  realm->hooks_object = (JSObjectRef) hooks;
  realm->state =
    (CribCellState){ .reader = reader, .writer = writer, .timers = crib_timers_new () };
  realm->state.hooks = (CribHooks){
    get_hook (realm, "start"),       get_hook (realm, "fail"),   get_hook (realm, "respond"),
    get_hook (realm, "fire"),        get_hook (realm, "reject"), get_hook (realm, "end"),
    get_hook (realm, "concatenate"),
  };
  JSGlobalContextSetUnhandledRejectionCallback (realm->context, realm->state.hooks.reject, nullptr);
  return g_steal_pointer (&realm);
}

void
crib_realm_free (CribRealm *realm)
{
  JSValueUnprotect (realm->context, realm->hooks_object);
  crib_engine_replace_context ();
  crib_frame_writer_reset_requests (realm->state.writer);
  crib_timers_free (realm->state.timers);
  g_free (realm);
}

/* The engine runs all promise jobs, and reports rejections, before this returns. */
static void
call_hook (CribRealm *realm, JSObjectRef hook, gsize argc, const JSValueRef *argv)
{
  JSObjectCallAsFunction (realm->context, hook, nullptr, argc, argv, nullptr);
}

static void
start_script (CribRealm *realm, const CribFrame *run)
{
  g_autoptr (GString) source = g_string_new (CRIB_CELL_PROLOGUE);
  JSValueRef thrown = nullptr;

  crib_span_append (source, run->body);
  g_string_append (source, CRIB_CELL_EPILOGUE);

  JSValueRef argv[] = {
    crib_engine_evaluate (realm->context, crib_span_from_gstring (source), CRIB_CELL_FILE, &thrown),
    crib_engine_make_string (realm->context, run->head),
    JSValueMakeBoolean (realm->context, run->flags & CRIB_RUN_GUARD_REGEX),
  };
  if (argv[0] != nullptr)
    call_hook (realm, realm->state.hooks.start, G_N_ELEMENTS (argv), argv);
  else
    call_hook (realm, realm->state.hooks.fail, 1, &thrown);
}

/* Frees @response. */
static void
deliver_response (CribRealm *realm, CribFrame *response)
{
  JSValueRef argv[4] = { JSValueMakeNumber (realm->context, response->id) };

  g_assert (realm->state.pending_count > 0);
  crib_natives_read_response (realm->context, response, argv + 1);
  realm->state.pending_count--;
  call_hook (realm, realm->state.hooks.respond, G_N_ELEMENTS (argv), argv);
}

static bool
has_pending_work (CribCellState *state)
{
  return !state->is_settled && !state->has_ended
         && (state->pending_count > 0 || crib_timers_get_deadline (state->timers) >= 0);
}

/* Handles at most one response and one timer, so that neither kind can starve the other. */
static void
iterate_loop (CribRealm *realm)
{
  CribCellState *state = &realm->state;

  if (!crib_frame_reader_has_frame (state->reader))
    crib_frame_writer_flush (state->writer);

  CribFrame *response =
    crib_frame_reader_take (state->reader, crib_timers_get_deadline (state->timers));
  if (response != nullptr)
    {
      crib_frame_writer_complete_request (state->writer);
      deliver_response (realm, response);
    }

  guint id = has_pending_work (state) ? crib_timers_take_due (state->timers) : 0;
  if (id != 0)
    {
      crib_frame_writer_send (state->writer, (CribFrame){ .type = CRIB_WORKER_AWAKE });
      call_hook (realm, state->hooks.fire, 1,
                 &(JSValueRef){ JSValueMakeNumber (realm->context, id) });
    }
}

void
crib_realm_warm_up (CribRealm *realm)
{
  CribCellState initial_state = realm->state;

  realm->state.has_ended = true; /* so that no frame is sent */
  start_script (realm, &(CribFrame){ .head = crib_span ("{\"tools\":[]}"),
                                     .body = crib_prelude_get_source ("warmup") });
  while (realm->state.pending_count > 0)
    {
      CribFrame response = { CRIB_HOST_RESPONSE, CRIB_VALUE_JSON, realm->state.last_id,
                             .body = crib_span ("[0]") };

      deliver_response (realm, g_memdup2 (&response, sizeof response));
    }
  call_hook (realm, realm->state.hooks.end, 0, nullptr);
  realm->state = initial_state;
}

void
crib_realm_run_cell (CribRealm *realm, const CribFrame *run)
{
  CribCellState *state = &realm->state;

  state->store_free_bytes = run->id;
  crib_frame_writer_send (state->writer, (CribFrame){ .type = CRIB_WORKER_AWAKE });
  start_script (realm, run);
  while (has_pending_work (state))
    iterate_loop (realm);
  if (!state->has_ended)
    call_hook (realm, state->hooks.end, 0, nullptr);

  /* The hook fails to send END only if the engine is out of memory. */
  if (!state->has_ended)
    crib_frame_writer_send (state->writer,
                            (CribFrame){ CRIB_WORKER_END, CRIB_END_FAILED,
                                         .body = crib_span ("RangeError: Out of memory") });
}
