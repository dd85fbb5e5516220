/* The MCP client over an in-memory transport. Each case is a transcript with one step per line:
 *
 *   ! ACTION [ARGUMENT]   calls the client's API or the transport's handler: see run_action()
 *   < MESSAGE             delivers a message from the server
 *   > JSON                expects the client's next message, without `jsonrpc`
 *   = EVENT               expects the next callback or transport reset
 *
 * In an expectation, `*` matches any text. Single quotes stand for double quotes. A case fails if
 * the client produces a message or event that the transcript omits.
 */
#include "mcp/client/pagination.h"
#include "mcp/protocol/revision.h"

constexpr guint SHORT_TIMEOUT_MS = 30;
constexpr guint LONG_TIMEOUT_MS = 500;
constexpr guint WAIT_TIMEOUT_MS = 20000;

typedef struct
{
  const char *name;
  const char *transcript;
  const char *revision;
  bool has_request_streams;
  guint timeout_ms; /* 0 for one that never expires during the test */
} Case;

typedef struct
{
  CribTransport transport;
  CribMcpClient *client;
  CribMcpRequest *request;
  CribMcpElicitation *elicitation;
  GQueue log;       /* the `>` and `=` lines that no step has matched yet */
  gint64 stream_id; /* for subsequent `<` steps */
} Fixture;

#define append_log(fixture, ...)                                                                   \
  g_queue_push_tail (&((Fixture *) (fixture))->log, g_strdup_printf (__VA_ARGS__))

static void
send_message (CribTransport *transport, GString *json, const CribEnvelope *envelope)
{
  static constexpr char prefix[] = "{\"jsonrpc\":\"2.0\",";

  g_assert_true (g_str_has_prefix (json->str, prefix));
  g_assert_cmpint (crib_rpc_read (crib_span_from_gstring (json)).kind, >, CRIB_RPC_BATCH);
  append_log (transport, "> {%s", json->str + strlen (prefix));
  g_string_free (json, true);
}

static void
reset_connection (CribTransport *transport)
{
  append_log (transport, "= reset");
}

static void
free_transport (CribTransport *transport)
{
  transport->handler = nullptr;
}

static void
on_response (const CribMcpResponse *response, gpointer data)
{
  static const char *const code_names[] = {
    [CRIB_MCP_OK] = "result",
    [CRIB_MCP_ERROR_NOT_SENT] = "not-sent",
    [CRIB_MCP_ERROR_UNAUTHORIZED] = "unauthorized",
    [CRIB_MCP_ERROR_SESSION_EXPIRED] = "expired",
    [CRIB_MCP_ERROR_REJECTED] = "rejected",
    [CRIB_MCP_ERROR_TOO_LARGE] = "too-large",
    [CRIB_MCP_ERROR_TIMEOUT] = "timeout",
    [CRIB_MCP_ERROR_INTERRUPTED] = "interrupted",
  };
  g_autofree char *result =
    response->code == CRIB_MCP_OK ? crib_span_dup (response->result) : nullptr;
  g_autofree char *detail = result != nullptr ? g_strjoin (" ", result, response->message, nullptr)
                                              : g_strdup (response->message);

  append_log (data, "= %s %s", code_names[response->code], detail);
}

static void
on_progress (CribSpan params, gpointer data)
{
  append_log (data, "= progress %.*s", (int) params.length, params.data);
}

static void
on_elicitation (CribMcpElicitation *elicitation, const char *key, CribSpan params, gpointer data)
{
  ((Fixture *) data)->elicitation = elicitation;
  append_log (data, "= elicitation %s %.*s", key != nullptr ? key : "-", (int) params.length,
              params.data);
}

static void
on_timeout (gpointer has_expired)
{
  *(bool *) has_expired = true;
}

/* Runs the main loop until the log has an entry or @timeout_ms has passed. */
static void
wait_for_log (Fixture *fixture, guint timeout_ms)
{
  bool has_expired = false;
  guint timer = g_timeout_add_once (timeout_ms, on_timeout, &has_expired);

  while (fixture->log.length == 0 && !has_expired)
    g_main_context_iteration (nullptr, true);
  if (!has_expired)
    g_source_remove (timer);
}

static void
run_action (Fixture *fixture, const char *action, const char *argument)
{
  static const CribMcpRequestHandler handler = { on_response, on_progress, on_elicitation };
  const CribTransportHandler *callbacks = fixture->transport.handler;
  gint64 number = argument != nullptr ? g_ascii_strtoll (argument, nullptr, 10) : 0;
  CribMcpCall call = { "echo", crib_span ("{\"a\":1}"), .owner = g_intern_string (argument) };
  CribMcpResponse failure = { CRIB_MCP_ERROR_INTERRUPTED, .message = "failure" };

  if (g_str_equal (action, "call")) /* the argument names the owner */
    fixture->request = crib_mcp_client_call_tool (fixture->client, &call, &handler, fixture);
  else if (g_str_equal (action, "list"))
    crib_mcp_pagination_start (fixture->client, CRIB_MCP_LIST_TOOLS, on_response, fixture);
  else if (g_str_equal (action, "cancel"))
    crib_mcp_request_cancel (fixture->request);
  else if (g_str_equal (action, "accept"))
    crib_mcp_elicitation_respond (fixture->elicitation, "accept", crib_span (argument));
  else if (g_str_equal (action, "stream"))
    fixture->stream_id = number;
  else if (g_str_equal (action, "close"))
    callbacks->on_closed (&failure, fixture->transport.data);
  else if (g_str_equal (action, "expire") || g_str_equal (action, "unauthorize"))
    {
      failure.code = g_str_equal (action, "expire") ? CRIB_MCP_ERROR_SESSION_EXPIRED
                                                    : CRIB_MCP_ERROR_UNAUTHORIZED;
      callbacks->on_failed (number, &failure, fixture->transport.data);
    }
  else if (g_str_equal (action, "run-loop"))
    wait_for_log (fixture, 3 * SHORT_TIMEOUT_MS);
  else if (g_str_equal (action, "block")) /* the timeout passes, but its timer cannot run yet */
    g_usleep (G_TIME_SPAN_MILLISECOND * LONG_TIMEOUT_MS);
  else if (g_str_equal (action, "iterate"))
    g_main_context_iteration (nullptr, false);
  else
    g_error ("Unknown action %s", action);
}

static void
run_step (Fixture *fixture, const char *step)
{
  if (step[0] == '>' || step[0] == '=')
    {
      wait_for_log (fixture, WAIT_TIMEOUT_MS);

      g_autofree char *actual = g_queue_pop_head (&fixture->log);
      if (actual == nullptr || !g_pattern_match_simple (step, actual))
        g_assert_cmpstr (actual, ==, step);
      return;
    }

  g_auto (GStrv) words = g_strsplit (step + 2, " ", 2);
  g_assert_cmpstr (g_queue_peek_head (&fixture->log), ==, nullptr);
  if (step[0] == '<')
    fixture->transport.handler->on_message (crib_span (step + 2), fixture->stream_id,
                                            fixture->transport.data);
  else
    run_action (fixture, words[0], words[1]);
}

static void
test_transcript (gconstpointer data)
{
  const Case *test = data;
  CribTransportClass class = { test->has_request_streams, send_message,
                               .reset_connection = reset_connection, .free = free_transport };
  CribMcpOptions options = {
    .name = "test",
    .version = "1",
    .revision = test->revision,
    .timeout_ms = test->timeout_ms != 0 ? test->timeout_ms : G_MAXINT,
    .max_list_bytes = 200,
    .supports_elicitation = true,
  };
  Fixture fixture = { { &class } };
  g_autofree char *transcript = g_strdelimit (g_strdup (test->transcript), "'", '"');
  g_auto (GStrv) steps = g_strsplit (g_strchomp (transcript), "\n", -1);

  fixture.client = crib_mcp_client_new (&fixture.transport, &options);
  for (char **step = steps; *step != nullptr; step++)
    run_step (&fixture, *step);
  g_assert_cmpstr (g_queue_peek_head (&fixture.log), ==, nullptr);
  crib_mcp_client_free (fixture.client);
  g_assert_null (fixture.transport.handler);
  g_queue_clear_full (&fixture.log, g_free);
}

/* clang-format off */
#define REQUEST(id, method, params) "> {'id':" #id ",'method':'" method "','params':" params "}\n"
#define RESULT(id, result) "< {'jsonrpc':'2.0','id':" #id ",'result':" result "}\n"
#define ERROR(id, code) "< {'jsonrpc':'2.0','id':" #id ",'error':{'code':" #code ",'message':'no'}}\n"
#define CALL(id) REQUEST (id, "tools/call", "{'name':'echo','arguments':{'a':1},'_meta':*}")
#define COMPLETE(id) RESULT (id, "{'n':" #id "}") "= result {'n':" #id "}\n"
#define CANCELLED(id) "> {'method':'notifications/cancelled','params':{'requestId':" #id "}}\n"
#define PROGRESS(id) "< {'jsonrpc':'2.0','method':'notifications/progress','params':{'progressToken':" #id "}}\n"

#define CLIENT_INFO "{'name':'test','version':'1'}"
#define ELICITATION "'elicitation':{'form':{},'url':{}}"
#define CAPABILITIES "{" ELICITATION "}"
#define MODERN_CAPABILITIES "{'extensions':{'" CRIB_MCP_TASKS_EXTENSION "':{}}," ELICITATION "}"
#define MODERN_META                                                                                \
  "'" CRIB_MCP_META_REVISION "':'2026-07-28','" CRIB_MCP_META_CAPABILITIES "':"                    \
  MODERN_CAPABILITIES ",'" CRIB_MCP_META_CLIENT "':" CLIENT_INFO
#define INITIALIZE(id)                                                                             \
  REQUEST (id, "initialize", "{'protocolVersion':'2025-11-25','capabilities':" CAPABILITIES        \
                             ",'clientInfo':" CLIENT_INFO "}")
#define DISCOVER(id) REQUEST (id, "server/discover", "{'_meta':{" MODERN_META "}}")
#define LEGACY_HANDSHAKE(id)                                                                       \
  INITIALIZE (id) RESULT (id, "{'protocolVersion':'2025-06-18'}")                                  \
  "> {'method':'notifications/initialized'}\n"
#define MODERN_HANDSHAKE(id) DISCOVER (id) RESULT (id, "{'supportedVersions':['2026-07-28']}")

/* Each leaves a call with id 2 pending. */
#define LEGACY_CALL "! call\n" LEGACY_HANDSHAKE (1) CALL (2)
#define MODERN_CALL "! call\n" MODERN_HANDSHAKE (1) CALL (2)
#define FIRST_PAGE "! list\n" LEGACY_HANDSHAKE (1) REQUEST (2, "tools/list", "{}")

#define FORM "{'requestedSchema':{'properties':{'x':{'default':0},'y':{'default':2}}}}"
#define ELICIT "< {'jsonrpc':'2.0','id':'e','method':'elicitation/create','params':" FORM "}\n"
#define ACCEPTED "{'action':'accept','content':{'x':1,'y':2}}"
#define ACCEPT "! accept {'x':1}\n"
#define RESPONSE(result) "> {'id':'e','result':" result "}\n"
#define INPUT_REQUEST "{'method':'elicitation/create','params':" FORM "}"
#define ROUND(id, members) RESULT (id, "{'resultType':'input_required'," members "}")
#define POLL(id) REQUEST (id, "tasks/get", "{'taskId':'t','_meta':*}")
#define TASK_CALL MODERN_CALL RESULT (2, "{'resultType':'task','taskId':'t'}") POLL (3)
#define CANCEL_TASK(id) REQUEST (id, "tasks/cancel", "{'taskId':'t','_meta':*}")
#define TASK_INPUT "{'status':'input_required','pollIntervalMs':0,'inputRequests':{'p':" INPUT_REQUEST "}}"
#define TEXT_50 "01234567890123456789012345678901234567890123456789"

static const Case cases[] = {
  { "handshake/legacy",
    "! call\n" LEGACY_HANDSHAKE (1)
    REQUEST (2, "tools/call", "{'name':'echo','arguments':{'a':1},'_meta':{'progressToken':2}}")
    COMPLETE (2) },
  { "handshake/modern",
    "! call\n" "= reset\n" MODERN_HANDSHAKE (1)
    REQUEST (2, "tools/call", "{*,'_meta':{'progressToken':2," MODERN_META "}}") COMPLETE (2),
    .has_request_streams = true },
  { "handshake/fallback-to-modern",
    "! call\n" INITIALIZE (1) ERROR (1, -32601) MODERN_HANDSHAKE (2) CALL (3) COMPLETE (3) },
  { "handshake/fallback-after-crash",
    "! call\n" INITIALIZE (1) ERROR (1, -32601) DISCOVER (2) "! close\n"
    "= reset\n" MODERN_HANDSHAKE (3) CALL (4) COMPLETE (4) },
  { "handshake/fallback-to-legacy",
    "! call\n" "= reset\n" DISCOVER (1) ERROR (1, -32601)
    "= reset\n" LEGACY_HANDSHAKE (2) CALL (3) COMPLETE (3),
    .has_request_streams = true },
  { "handshake/fallback-after-timeout",
    "! call\n" "= reset\n" DISCOVER (1) "= reset\n" LEGACY_HANDSHAKE (2) CALL (3) COMPLETE (3),
    .has_request_streams = true, .timeout_ms = SHORT_TIMEOUT_MS },
  { "handshake/reports-initialize-error",
    "! call\n" INITIALIZE (1) ERROR (1, -1) DISCOVER (2) ERROR (2, -2) "= reset\n"
    DISCOVER (3) ERROR (3, -3) "= reset\n" "= not-sent *error -1: no\n" },
  { "handshake/unknown-revision",
    "! call\n" INITIALIZE (1) RESULT (1, "{'protocolVersion':'1999-01-01'}")
    "= reset\n" "= not-sent *no revision of MCP*\n",
    CRIB_MCP_LEGACY },
  { "handshake/unauthorized",
    "! call\n" INITIALIZE (1) "! unauthorize 1\n" "= reset\n" "= unauthorized failure\n" },
  { "handshake/unauthorized-after-slow-probe",
    "! call\n" "= reset\n" DISCOVER (1) "= reset\n" INITIALIZE (2) ERROR (2, -32020)
    "= reset\n" DISCOVER (3) "! unauthorize 3\n" "= reset\n" "= unauthorized failure\n",
    .has_request_streams = true, .timeout_ms = SHORT_TIMEOUT_MS },

  { "call/out-of-order-batch",
    LEGACY_CALL "! call\n" CALL (3)
    "< [{'jsonrpc':'2.0','id':3,'result':{'n':3}},{'jsonrpc':'2.0','id':2,'result':{'n':2}}]\n"
    "= result {'n':3}\n" "= result {'n':2}\n" },
  { "call/error", LEGACY_CALL ERROR (2, -32000) "= rejected *error -32000: no\n" },
  { "call/server-requests",
    LEGACY_CALL "< {'jsonrpc':'2.0','id':'e','method':'ping'}\n" RESPONSE ("{}")
    "< {'jsonrpc':'2.0','id':7,'method':'roots/list'}\n" "> {'id':7,'error':{'code':-32601,*}}\n"
    COMPLETE (2) },
  { "progress/matches-token",
    LEGACY_CALL PROGRESS (9) PROGRESS (2) "= progress {'progressToken':2}\n" COMPLETE (2) },
  { "progress/restarts-timeout",
    LEGACY_CALL "! block\n" PROGRESS (2) "= progress *\n" "! iterate\n" COMPLETE (2),
    .timeout_ms = LONG_TIMEOUT_MS },

  { "timeout/responsive-server",
    LEGACY_CALL CANCELLED (2) REQUEST (3, "ping", "{}") "= timeout *within 0.03 s\n"
    RESULT (3, "{}") RESULT (2, "{}") "! call\n" CALL (4) COMPLETE (4),
    .timeout_ms = SHORT_TIMEOUT_MS },
  { "timeout/unresponsive-server",
    LEGACY_CALL CANCELLED (2) REQUEST (3, "ping", "{}") "= timeout *\n" "= reset\n"
    "! call\n" LEGACY_HANDSHAKE (4) CALL (5) COMPLETE (5),
    .timeout_ms = SHORT_TIMEOUT_MS },
  { "cancel/ignores-late-response", LEGACY_CALL "! cancel\n" CANCELLED (2) RESULT (2, "{}") },
  { "cancel/before-handshake", "! call\n" INITIALIZE (1) "! cancel\n"
    RESULT (1, "{'protocolVersion':'2025-11-25'}") "> {'method':'notifications/initialized'}\n" },
  { "cancel/modern-stream-sends-nothing",
    "! call\n" "= reset\n" MODERN_HANDSHAKE (1) CALL (2) "! cancel\n",
    .has_request_streams = true },

  { "pagination/merges-pages",
    FIRST_PAGE RESULT (2, "{'tools':[{'name':'a'},{}],'nextCursor':''}")
    REQUEST (3, "tools/list", "{'cursor':''}") RESULT (3, "{'tools':[{'name':'a'},{'name':'b'}]}")
    "= result [{'name':'a'},{'name':'b'}]\n" },
  { "pagination/repeated-cursor",
    FIRST_PAGE RESULT (2, "{'tools':[{'name':'a'}],'nextCursor':'k'}")
    REQUEST (3, "tools/list", "{'cursor':'k'}") RESULT (3, "{'tools':[],'nextCursor':'k'}")
    "= result [{'name':'a'}] *repeated a cursor*\n" },
  { "pagination/size-limit",
    FIRST_PAGE RESULT (2, "{'tools':[],'nextCursor':'" TEXT_50 TEXT_50 TEXT_50 TEXT_50 "'}")
    "= result [] *does not end*\n" },
  { "pagination/method-not-found", FIRST_PAGE ERROR (2, -32601) "= result []\n" },
  { "pagination/malformed-page",
    FIRST_PAGE RESULT (2, "{'tools':{}}") "= interrupted *tool list*malformed\n" },

  { "elicitation/legacy-pauses-timeout",
    LEGACY_CALL ELICIT "= elicitation - " FORM "\n" "! run-loop\n" ACCEPT RESPONSE (ACCEPTED)
    COMPLETE (2),
    .timeout_ms = SHORT_TIMEOUT_MS },
  { "elicitation/legacy-ambiguous-owner",
    LEGACY_CALL "! call other\n" CALL (3) ELICIT RESPONSE ("{'action':'cancel'}")
    "! stream 2\n" ELICIT "= elicitation *\n" COMPLETE (3) ACCEPT RESPONSE (ACCEPTED) COMPLETE (2) },
  { "elicitation/legacy-rerouted",
    LEGACY_CALL "! call\n" CALL (3) ELICIT "= elicitation *\n" COMPLETE (3) "= elicitation *\n"
    RESULT (2, "{}") RESPONSE ("{'action':'cancel'}") "= result {}\n" },
  { "elicitation/legacy-connection-loss",
    LEGACY_CALL ELICIT "= elicitation *\n" "! close\n" "= interrupted failure\n" },
  { "elicitation/modern-rounds",
    MODERN_CALL
    ROUND (2, "'inputRequests':{'p':" INPUT_REQUEST ",'q':" INPUT_REQUEST "},'requestState':'s'")
    "= elicitation p " FORM "\n" ACCEPT "= elicitation q *\n" ACCEPT
    REQUEST (3, "tools/call", "{'name':'echo','arguments':{'a':1},'inputResponses':{'p':" ACCEPTED
                              ",'q':" ACCEPTED "},'requestState':'s','_meta':*}")
    ROUND (3, "'requestState':'t'")
    REQUEST (4, "tools/call", "{'name':'echo','arguments':{'a':1},'requestState':'t','_meta':*}")
    COMPLETE (4),
    CRIB_MCP_MODERN },
  { "elicitation/modern-cancelled",
    MODERN_CALL ROUND (2, "'inputRequests':{'p':" INPUT_REQUEST "}") "= elicitation p *\n"
    "! cancel\n" "! run-loop\n",
    CRIB_MCP_MODERN },
  { "elicitation/modern-unsupported",
    MODERN_CALL ROUND (2, "'inputRequests':{'p':{'method':'roots/list'}}")
    "= rejected *does not support*\n",
    CRIB_MCP_MODERN },

  { "task/repeated-input-request",
    TASK_CALL RESULT (3, TASK_INPUT) "= elicitation p *\n" ACCEPT
    REQUEST (4, "tasks/update", "{'taskId':'t','inputResponses':{'p':" ACCEPTED "},'_meta':*}")
    RESULT (4, "{}") POLL (5) RESULT (5, TASK_INPUT) "= progress {'progress':1}\n" POLL (6)
    RESULT (6, "{'status':'completed','result':{'n':1}}") "= result {'n':1}\n",
    CRIB_MCP_MODERN },
  { "task/cancelled-by-server",
    TASK_CALL RESULT (3, "{'status':'cancelled','statusMessage':'why'}")
    "= interrupted *'cancelled' without a result: why\n",
    CRIB_MCP_MODERN },
  { "task/failed-poll",
    TASK_CALL ERROR (3, -32602) CANCEL_TASK (4) "= interrupted started a task*-32602: no\n",
    CRIB_MCP_MODERN },
  { "task/deadline",
    TASK_CALL "! block\n" "! block\n" RESULT (3, "{'status':'working'}") CANCEL_TASK (4)
    "= timeout *no result within 0.3 s\n",
    CRIB_MCP_MODERN, .timeout_ms = SHORT_TIMEOUT_MS },
  { "task/without-id",
    MODERN_CALL RESULT (2, "{'resultType':'task'}") "= interrupted *without a taskId\n",
    CRIB_MCP_MODERN },

  { "connection-loss/no-replay",
    LEGACY_CALL "! close\n" "= interrupted failure\n" "! run-loop\n"
    "! call\n" LEGACY_HANDSHAKE (3) CALL (4) COMPLETE (4) },
  { "connection-loss/expired-session-retries-once",
    LEGACY_CALL "! expire 2\n" "= reset\n" LEGACY_HANDSHAKE (3) CALL (4)
    "! expire 4\n" "= reset\n" "= expired failure\n" },

  { "malformed/log-lines-are-ignored",
    LEGACY_CALL "< Listening\n" "< [1,\n" "< null\n" "< {'id':2,'level':'info'}\n" RESULT (9, "{}")
    COMPLETE (2) },
  { "malformed/truncated",
    LEGACY_CALL "< {'jsonrpc':'2.0','id':2,'result':{'content':[\n" "= interrupted *malformed*\n" },
  { "malformed/scalar-result", LEGACY_CALL RESULT (2, "7") "= interrupted *malformed*\n" },
  { "malformed/no-version", LEGACY_CALL "< {'id':2,'result':{}}\n" "= interrupted *malformed*\n" },
  { "malformed/error-without-id",
    LEGACY_CALL ERROR (null, -32700) "! stream 2\n" ERROR (null, -32700) "= rejected *-32700*\n" },
};
/* clang-format on */

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autofree char *path = g_strconcat ("/mcp-client/", cases[i].name, nullptr);

      g_test_add_data_func (path, &cases[i], test_transcript);
    }
  return g_test_run ();
}
