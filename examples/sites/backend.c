#include "backend.h"

#include "auth.h"
#include "common/result.h"
#include "common/tool.h"
#include "error.h"
#include "mcp/client/pagination.h"
#include "mcp/client/teardown.h"
#include "mcp/client/transport-http.h"

#define DEFAULT_URL "https://chatgpt.com/backend-api/wham/apps"
#define CONNECTOR_ID "connector_20205bf7d4e99a89d7154bb849718324"

/* An error body may be JSON nested in JSON strings, so these patterns allow escaped quotes. */
#define MEMBER_PATTERN(name, value) "\"" name "\\\\*\"\\s*:\\s*\\\\*\"(" value ")\\\\*\""
#define SAVED_VERSION_PATTERN MEMBER_PATTERN ("saved_version_id", "[^\\s\"\\\\]{1,256}")
#define NOT_OWNER_ONLY_PATTERN MEMBER_PATTERN ("code", "site_not_owner_only")
#define TERMS_PATTERN "sites_publication_terms_required:\\s*(https?://[^\\s\"\\\\}]+)"

constexpr int TIMEOUT_MS = 45000;
constexpr gsize MAX_REPLY_BYTES = 4 << 20;

struct Backend
{
  GStrv headers;
  CribMcpClient *client;
  json_object *tools;
  json_object *error_fields; /* borrowed */
};

/* The state of one synchronous request. */
typedef struct
{
  Backend *backend;
  GError **error;
  bool ended;
  json_object *result;
} PendingRequest;

/* Returns the first group of the first match of @pattern in @text, or nullptr. */
static char *
dup_first_group (const char *pattern, const char *text)
{
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_CASELESS, 0, nullptr);
  g_autoptr (GMatchInfo) match = nullptr;

  return g_regex_match (regex, text, 0, &match) ? g_match_info_fetch (match, 1) : nullptr;
}

/* Classifies the server's @error_text, and forwards only a terms URL and a saved version's id. */
static void
report_backend_error (Backend *backend, guint status, const char *error_text, GError **error)
{
  g_autofree char *text = g_utf8_make_valid (error_text, -1);
  g_autofree char *terms_url = dup_first_group (TERMS_PATTERN, text);
  g_autofree char *saved_version_id = dup_first_group (SAVED_VERSION_PATTERN, text);

  result_set_integer (backend->error_fields, "status", status);
  crib_json_set_string (backend->error_fields, "terms_url", terms_url);

  if (terms_url != nullptr)
    sites_error_set (error, SITES_ERROR_TERMS_REQUIRED,
                     "the user must accept the publication terms at terms_url first");
  else if (g_regex_match_simple (NOT_OWNER_ONLY_PATTERN, text, 0, 0))
    sites_error_set (error, SITES_ERROR_NOT_OWNER_ONLY,
                     "a private deployment requires owner-only access; read access.get and tell "
                     "the user who has access");
  else if (status == 401)
    sites_error_set (error, SITES_ERROR_ACCESS_DENIED,
                     "the login was rejected (HTTP 401); ask the user to run /login openai-codex");
  else if (status == 403)
    sites_error_set (error, SITES_ERROR_ACCESS_DENIED,
                     "access was denied (HTTP 403); ask the user to check the account's access to "
                     "Sites, and for a network or browser challenge");
  else
    sites_error_set (error, SITES_ERROR_BACKEND_ERROR, "Sites backend request failed (HTTP %u)",
                     status);

  if (saved_version_id != nullptr)
    {
      crib_json_set_string (result_add_object (backend->error_fields, "details"),
                            "saved_version_id", saved_version_id);
      g_prefix_error (error, "the version was saved but not deployed; after fixing the cause, run "
                             "deployment.deploy with details.saved_version_id. Cause: ");
    }
}

static void
report_request_error (Backend *backend, const CribMcpResponse *reply, GError **error)
{
  if (reply->http_status != 0 || reply->rpc_error.data != nullptr)
    {
      g_autoptr (json_object) body = crib_json_parse (reply->rpc_error, nullptr);
      g_autofree char *error_text =
        g_strconcat (crib_json_print (body), " ", reply->message, nullptr);

      report_backend_error (backend, reply->http_status != 0 ? reply->http_status : 200, error_text,
                            error);
    }
  else if (reply->code == CRIB_MCP_ERROR_NOT_SENT)
    sites_error_set (error, SITES_ERROR_BACKEND_ERROR, "the Sites backend %s", reply->message);
  else
    sites_error_set (
      error, SITES_ERROR_BACKEND_ERROR,
      "the Sites backend %s; the operation may have run, so read the site's state before you retry",
      reply->code == CRIB_MCP_ERROR_TIMEOUT     ? "timed out"
      : reply->code == CRIB_MCP_ERROR_TOO_LARGE ? "sent more than 4 MB"
                                                : "sent no valid response");
}

static void
on_response (const CribMcpResponse *reply, gpointer data)
{
  PendingRequest *request = data;

  request->ended = true;
  if (reply->code != CRIB_MCP_OK)
    report_request_error (request->backend, reply, request->error);
  else if ((request->result = crib_json_parse (reply->result, nullptr)) == nullptr)
    report_request_error (request->backend,
                          &(CribMcpResponse){ .code = CRIB_MCP_ERROR_INTERRUPTED }, request->error);
}

static json_object *
wait_for_response (PendingRequest *request)
{
  while (!request->ended)
    g_main_context_iteration (nullptr, true);
  return request->result;
}

/* Returns the endpoint. Plain HTTP is limited to loopback, since requests carry the token. */
static const char *
get_url (GError **error)
{
  const char *url = g_getenv ("TOOLCRIB_SITES_URL");

  if (url == nullptr)
    return DEFAULT_URL;
  if (g_regex_match_simple ("^https://|^http://(127\\.0\\.0\\.1|\\[::1\\]|localhost)(:\\d+)?(/|$)",
                            url, 0, 0))
    return url;
  crib_set_error_failed (error, "TOOLCRIB_SITES_URL must use https, or http on loopback");
  return nullptr;
}

Backend *
backend_open (Secrets *secrets, json_object *error_fields, GError **error)
{
  g_autoptr (Backend) backend = g_new0 (Backend, 1);
  const char *url = get_url (error);

  backend->error_fields = error_fields;
  if (url == nullptr || (backend->headers = auth_dup_headers (secrets, error)) == nullptr)
    return nullptr;

  CribTransport *transport = crib_transport_new_http (
    &(CribHttpTransportOptions){ url, (const char *const *) backend->headers, MAX_REPLY_BYTES });
  backend->client = crib_mcp_client_new (transport, &(CribMcpOptions){
                                                      .name = "pi-chatgpt-sites",
                                                      .version = "0.1.0",
                                                      .revision = "2025-03-26",
                                                      .timeout_ms = TIMEOUT_MS,
                                                      .max_list_bytes = MAX_REPLY_BYTES,
                                                    });

  PendingRequest request = { backend, error };
  crib_mcp_pagination_start (backend->client, CRIB_MCP_LIST_TOOLS, on_response, &request);
  backend->tools = wait_for_response (&request);
  return backend->tools != nullptr ? g_steal_pointer (&backend) : nullptr;
}

void
backend_free (Backend *backend)
{
  g_clear_pointer (&backend->client, crib_mcp_client_free);
  crib_teardown_wait_all (); /* the process exits next, which would abort the session's DELETE */
  json_object_put (backend->tools);
  g_strfreev (backend->headers);
  g_free (backend);
}

/* The backend uses two name formats: sites_get_site and Sites.get_site. */
static bool
matches_tool_name (const char *name, const char *tool)
{
  g_autofree char *normalized =
    g_strdelimit (g_ascii_strdown (name != nullptr ? name : "", -1), ".", '_');

  return g_str_has_prefix (normalized, "sites_")
         && g_str_equal (normalized + strlen ("sites_"), tool);
}

/* The server lists the tools of all the user's connectors, whose names may collide. */
static json_object *
find_tool (Backend *backend, const char *name, GError **error)
{
  for (gsize i = 0; i < result_get_length (backend->tools); i++)
    {
      json_object *tool = json_object_array_get_idx (backend->tools, i);
      json_object *meta = json_object_object_get (tool, "_meta");

      if (g_strcmp0 (crib_json_get_string (meta, "connector_id"), CONNECTOR_ID) == 0
          && crib_json_get (tool, "inputSchema", json_type_object) != nullptr
          && (matches_tool_name (crib_json_get_string (tool, "name"), name)
              || matches_tool_name (crib_json_get_string (meta, "resource_name"), name)))
        return tool;
    }
  crib_set_error_failed (
    error,
    "the backend tool %s is unavailable to this ChatGPT account; check that it has access to Sites",
    name);
  return nullptr;
}

json_object *
backend_get_schema (Backend *backend, const char *tool, GError **error)
{
  return json_object_object_get (find_tool (backend, tool, error), "inputSchema");
}

static json_object *
decode_content (json_object *content)
{
  g_autoptr (json_object) texts = json_object_new_array ();

  for (gsize i = 0; i < result_get_length (content); i++)
    {
      json_object *text =
        crib_json_get (json_object_array_get_idx (content, i), "text", json_type_string);

      if (text != nullptr)
        json_object_array_add (texts, json_object_get (text));
    }

  json_object *single_text =
    result_get_length (texts) == 1 ? json_object_array_get_idx (texts, 0) : nullptr;
  json_object *result = crib_json_parse (crib_span (json_object_get_string (single_text)), nullptr);
  if (json_object_is_type (result, json_type_object)
      || json_object_is_type (result, json_type_array))
    return result;

  json_object_put (result);
  result = json_object_new_object ();
  json_object_object_add (result, single_text != nullptr ? "message" : "messages",
                          json_object_get (single_text != nullptr ? single_text : texts));
  return result;
}

json_object *
backend_call (Backend *backend, const char *tool, json_object *arguments, GError **error)
{
  json_object *tool_definition = find_tool (backend, tool, error);

  if (tool_definition == nullptr)
    return nullptr;

  const CribMcpCall call = { crib_json_get_string (tool_definition, "name"),
                             crib_span (crib_json_print (arguments)) };
  const CribMcpRequestHandler caller = { on_response };
  PendingRequest request = { backend, error };

  crib_mcp_client_call_tool (backend->client, &call, &caller, &request);

  g_autoptr (json_object) reply = wait_for_response (&request);
  if (reply == nullptr)
    return nullptr;
  if (crib_json_get_boolean (reply, "isError", false))
    {
      report_backend_error (backend, 200, crib_json_print (reply), error);
      return nullptr;
    }

  json_object *structured = crib_json_get (reply, "structuredContent", json_type_object);
  return structured != nullptr ? json_object_get (structured)
                               : decode_content (crib_json_get (reply, "content", json_type_array));
}

json_object *
backend_unwrap (json_object *result)
{
  json_object *inner = crib_json_get (result, "result", json_type_object);

  return inner != nullptr ? inner : result;
}
