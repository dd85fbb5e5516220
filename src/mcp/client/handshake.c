#include "mcp/client/handshake.h"

#include "base/json-span.h"
#include "mcp/protocol/revision.h"

/* A probe has this fraction of the handshake's timeout, and at least the minimum. */
constexpr guint PROBE_TIMEOUT_DIVISOR = 12;
constexpr guint MIN_PROBE_TIMEOUT_MS = 5000;

typedef enum : guint8
{
  STEP_FAIL,
  STEP_INITIALIZE,
  STEP_PROBE, /* `server/discover` with a short timeout, since a legacy server may ignore it */
  STEP_DISCOVER,
  STEP_RESTART, /* `server/discover` in a new process: `initialize` crashes some modern servers */
} Step;

struct CribHandshake
{
  CribMcpConnection *connection;
  CribMcpResponseFunc on_response;
  gpointer data;

  const Step *step; /* points into an array of select_steps() */
  gint64 request_id;
  bool is_on_fallback;
  CribMcpResponse initialize_error; /* owns its message; more useful than a later step's error */
};

/* HTTP tries the modern handshake first, as the specification recommends. A shared connection tries
 * `initialize` first, because many legacy stdio servers exit or hang on any other first request.
 */
static const Step *
select_steps (CribMcpConnection *connection)
{
  static const Step legacy[] = { STEP_INITIALIZE, STEP_FAIL };
  static const Step modern[] = { STEP_DISCOVER, STEP_DISCOVER, STEP_FAIL };
  static const Step http[] = { STEP_PROBE, STEP_INITIALIZE, STEP_DISCOVER, STEP_FAIL };
  static const Step shared[] = { STEP_INITIALIZE, STEP_DISCOVER, STEP_RESTART, STEP_FAIL };
  const char *revision = crib_mcp_connection_get_options (connection)->revision;

  if (revision != nullptr)
    return crib_mcp_get_era (revision) == CRIB_MCP_ERA_MODERN ? modern : legacy;
  return crib_mcp_connection_has_request_streams (connection) ? http : shared;
}

/* Whether the array @key of @object contains the modern revision. */
static bool
has_modern_revision (CribSpan object, const char *key)
{
  return crib_json_span_contains_string (crib_json_span_get_member (object, key), CRIB_MCP_MODERN);
}

static void
handshake_free (CribHandshake *handshake)
{
  g_free ((char *) handshake->initialize_error.message);
  g_free (handshake);
}

static void
finish_handshake (CribHandshake *handshake, const CribMcpResponse *response)
{
  handshake->on_response (response, handshake->data);
  handshake_free (handshake);
}

/* Returns false if @result has no revision that this client supports. */
static bool
accept_revision (CribHandshake *handshake, CribSpan result)
{
  if (*handshake->step != STEP_INITIALIZE)
    return has_modern_revision (result, "supportedVersions");

  g_autofree char *revision =
    crib_json_span_dup_string (crib_json_span_get_member (result, "protocolVersion"));
  if (crib_mcp_get_era (revision) == CRIB_MCP_ERA_UNKNOWN
      && g_strcmp0 (revision, "2024-10-07") != 0) /* a draft, which the official SDKs accept */
    return false;
  crib_mcp_connection_set_revision (handshake->connection, revision);
  if (!crib_mcp_connection_is_modern (handshake->connection))
    crib_mcp_connection_send_notification (handshake->connection, "notifications/initialized",
                                           CRIB_SPAN_NONE);
  return true;
}

/* Whether another step could succeed after @step failed with @code. */
static bool
is_recoverable (Step step, CribMcpErrorCode code)
{
  if (code == CRIB_MCP_ERROR_NOT_SENT || code == CRIB_MCP_ERROR_UNAUTHORIZED)
    return false;
  return step == STEP_PROBE || code == CRIB_MCP_ERROR_REJECTED
         || (step == STEP_DISCOVER && code == CRIB_MCP_ERROR_INTERRUPTED);
}

static void run_step (CribHandshake *handshake);

/* The specification takes these statuses of `initialize` as a sign of the HTTP+SSE transport. */
static bool
start_fallback (CribHandshake *handshake)
{
  static const Step steps[] = { STEP_INITIALIZE, STEP_FAIL };
  guint status = handshake->initialize_error.http_status;

  if ((status != 400 && status != 404 && status != 405)
      || !crib_mcp_connection_swap_transport (handshake->connection))
    return false;
  handshake->is_on_fallback = true;
  handshake->step = steps;
  run_step (handshake);
  return true;
}

static void
handle_failure (CribHandshake *handshake, const CribMcpResponse *failure)
{
  Step failed_step = *handshake->step++;
  bool is_unauthorized = failure->code == CRIB_MCP_ERROR_UNAUTHORIZED;

  if (handshake->is_on_fallback)
    {
      bool is_conclusive = is_unauthorized || failure->code == CRIB_MCP_ERROR_NOT_SENT;

      crib_mcp_connection_swap_transport (handshake->connection);
      finish_handshake (handshake, is_conclusive ? failure : &handshake->initialize_error);
      return;
    }
  if (failed_step == STEP_INITIALIZE && failure->code == CRIB_MCP_ERROR_REJECTED)
    handshake->initialize_error =
      (CribMcpResponse){ failure->code, {}, g_strdup (failure->message), failure->http_status };
  if (failed_step == STEP_PROBE
      && crib_mcp_response_get_rpc_code (failure) == CRIB_MCP_UNSUPPORTED_REVISION
      && has_modern_revision (crib_json_span_get_member (failure->rpc_error, "data"), "supported"))
    handshake->step++;

  if (*handshake->step != STEP_FAIL && is_recoverable (failed_step, failure->code))
    run_step (handshake);
  else if (!is_unauthorized && start_fallback (handshake))
    return;
  else if (!is_unauthorized && failed_step != STEP_INITIALIZE
           && handshake->initialize_error.message != nullptr)
    finish_handshake (handshake, &handshake->initialize_error);
  else
    finish_handshake (handshake, failure);
}

static void
on_step_response (const CribMcpResponse *response, gpointer data)
{
  static const CribMcpResponse unsupported = {
    CRIB_MCP_ERROR_REJECTED, .message = "supports no revision of MCP that this client supports"
  };

  if (response->code != CRIB_MCP_OK)
    handle_failure (data, response);
  else if (accept_revision (data, response->result))
    finish_handshake (data, response);
  else
    handle_failure (data, &unsupported);
}

static void
run_step (CribHandshake *handshake)
{
  CribMcpConnection *connection = handshake->connection;
  const CribMcpOptions *options = crib_mcp_connection_get_options (connection);
  Step step = *handshake->step;
  guint timeout_ms = options->startup_timeout_ms ?: options->timeout_ms;

  /* A program that is installing itself would start over if it were stopped. The client fails the
   * waiting requests on time.
   */
  if (step == STEP_PROBE || handshake->is_on_fallback)
    timeout_ms = MIN (timeout_ms, MAX (timeout_ms / PROBE_TIMEOUT_DIVISOR, MIN_PROBE_TIMEOUT_MS));
  else if (!crib_mcp_connection_has_request_streams (connection))
    timeout_ms = crib_mcp_get_max_timeout_ms (timeout_ms);

  g_autoptr (GString) params = crib_json_new_object ();
  CribMcpConnectionRequest request = {
    .method = step == STEP_INITIALIZE ? "initialize" : "server/discover",
    .params = params,
    .timeout_ms = timeout_ms,
    .is_control = true,
    .on_response = on_step_response,
    .data = handshake,
  };

  if (step == STEP_RESTART || crib_mcp_connection_has_request_streams (connection))
    crib_mcp_connection_reset (connection);
  crib_mcp_connection_set_revision (connection,
                                    step == STEP_INITIALIZE ? nullptr : CRIB_MCP_MODERN);
  if (step == STEP_INITIALIZE)
    {
      crib_json_write_string (params, "protocolVersion",
                              options->revision != nullptr ? options->revision : CRIB_MCP_LEGACY);
      crib_mcp_connection_write_client_info (connection, params);
    }
  handshake->request_id = crib_mcp_connection_send_request (connection, &request);
}

CribHandshake *
crib_handshake_start (CribMcpConnection *connection, CribMcpResponseFunc on_response, gpointer data)
{
  CribHandshake *handshake = g_new (CribHandshake, 1);

  *handshake = (CribHandshake){ connection, on_response, data, select_steps (connection) };
  run_step (handshake);
  return handshake;
}

void
crib_handshake_cancel (CribHandshake *handshake)
{
  crib_mcp_connection_cancel_request (handshake->connection, handshake->request_id);
  handshake_free (handshake);
}
