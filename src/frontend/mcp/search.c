#include "frontend/mcp/search.h"

#include "base/argument.h"
#include "base/json-span.h"
#include "base/utf8.h"
#include "frontend/mcp/context.h"
#include "frontend/tool-advertisement.h"
#include "runtime/search-results.h"

/* Appends the instructions for the best of @matches, and @warnings, unless the context has had
 * them. A stateless search over HTTP belongs to no context, so it always has both.
 */
static void
append_unseen_text (GString *out,
                    CribServerRequest *request,
                    CribRuntime *runtime,
                    const GArray *matches,
                    const char *warnings)
{
  g_autoptr (CribInstructions) unshared = crib_instructions_new (runtime);
  CribInstructions *instructions = crib_context_get_instructions (request) ?: unshared;
  guint best_count = crib_search_results_count_best (matches, matches->len);

  for (guint i = 0; i < best_count; i++)
    crib_instructions_add_tool (instructions, g_array_index (matches, CribMatch, i).tool);

  g_autofree char *text = crib_instructions_take_text (instructions);
  if (text != nullptr)
    g_string_append_printf (out, "\n\n%s", text);
  if (crib_instructions_update_warnings (instructions, warnings))
    g_string_append (out, warnings);
}

/* The schema has no maximum, to keep the prompt short, so the reply names it where it applied. */
static void
append_limit_note (GString *out, CribSpan arguments, guint match_count)
{
  double limit = 0;

  if (match_count == CRIB_MAX_MATCHES
      && crib_argument_read_number (crib_json_span_get_member (arguments, "limit"), &limit)
      && limit > CRIB_MAX_MATCHES)
    g_string_append_printf (out, "\n\nThe limit is at most %d. Search for each task separately.",
                            CRIB_MAX_MATCHES);
}

static void
run_search (CribServerRequest *request, const CribMessage *message)
{
  static const char *const names[] = { "query", "limit", nullptr };
  CribRuntime *runtime = crib_service_get_runtime (crib_server_request_get_service (request));
  g_autofree char *text =
    crib_json_span_dup_string (crib_json_span_get_member (message->arguments, "query"));
  CribQuery query = { text, .lists_all = true };
  g_autoptr (GString) warnings = g_string_new (nullptr);
  g_autoptr (GError) error = nullptr;
  g_autoptr (GArray) matches = nullptr;
  g_autoptr (GString) out = g_string_new (nullptr);

  if (crib_argument_check_keys (message->arguments, crib_builtin_tool_tool_search.name, names,
                                &error)
      && crib_advertisement_read_limit (message->arguments, &query.limit, &error))
    matches = crib_runtime_search_tools (runtime, &query, warnings, &error);
  if (matches == nullptr)
    g_string_append (out, error->message);
  else if (matches->len > 0)
    {
      g_string_append (out, "Call these from exec:");
      crib_search_results_append_declarations (out, matches, MIN (matches->len, query.limit),
                                               runtime);
      crib_search_results_append_names (out, matches, query.limit);
      append_limit_note (out, message->arguments, matches->len);
      append_unseen_text (out, request, runtime, matches, warnings->str);
    }
  else
    {
      crib_json_write_text (out, nullptr, crib_utf8_get_head (crib_span (text), 200));
      g_string_prepend (out, "No tools match ");
      g_string_append (out,
                       ". Try other words, in English; in exec, `ALL_TOOLS` lists every tool.");
      g_string_append (out, warnings->str);
    }
  crib_runtime_count_reply (runtime, out->len);
  crib_server_request_reply_text (request, out->str, matches == nullptr);
}

void
crib_handle_tool_search (CribServerRequest *request, const CribMessage *message)
{
  if (crib_json_span_get_type (crib_json_span_get_member (message->arguments, "query"))
      == CRIB_JSON_STRING)
    crib_server_request_wait_for_discovery (request, message, CRIB_WAIT_FOR_SEARCH, run_search);
  else
    crib_server_request_reply_text (request, "tool_search needs `query`: what the tool should do.",
                                    true);
}
