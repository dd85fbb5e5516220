/* A source that only this file defines works through the registry, the runtime and a cell. */
#include "session/session.h"

#include <glib/gstdio.h>

typedef struct
{
  CribSource source;
  GPtrArray *tools;
  const char *pending_group;
  CribProjectTrust trust;
  guint call_count;
} EchoSource;

typedef struct
{
  EchoSource *echo;
  CribRuntime *runtime;
  char *directory, *policy_path;
} Fixture;

static void
list_tools (CribSource *source, GPtrArray *tools)
{
  GPtrArray *own_tools = ((EchoSource *) source)->tools;

  for (guint i = 0; i < own_tools->len; i++)
    g_ptr_array_add (tools, crib_tool_ref (own_tools->pdata[i]));
}

static void
list_pending (CribSource *source, const char *name, GPtrArray *groups)
{
  if (((EchoSource *) source)->pending_group != nullptr)
    g_ptr_array_add (groups, (gpointer) ((EchoSource *) source)->pending_group);
}

static char *
explain_missing (CribSource *source, const char *name)
{
  return g_str_equal (name, "offline") ? g_strdup ("Token s3cr3t-t0ken-0123456789 expired.")
                                       : nullptr;
}

static void
append_errors (CribSource *source, GString *out)
{
  g_string_append (out, "\n\nToken s3cr3t-t0ken-0123456789 expired.");
}

static void
set_project_trust (CribSource *source, CribProjectTrust trust)
{
  ((EchoSource *) source)->trust = trust;
}

static void
echo_input (CribSource *source, CribCall *call)
{
  ((EchoSource *) source)->call_count++;
  crib_call_finish (call, crib_call_get_input (call));
}

static void
echo_source_free (CribSource *source)
{
  g_ptr_array_unref (((EchoSource *) source)->tools);
  g_free (source);
}

static void
add_tool (EchoSource *echo, const char *name, const char *description)
{
  CribTool *tool = crib_tool_new (name);

  tool->description = g_strdup (description);
  g_ptr_array_add (echo->tools, tool);
}

static EchoSource *
echo_source_new (void)
{
  static const CribSourceClass class = {
    .name = "echo",
    .list = list_tools,
    .list_pending = list_pending,
    .explain_missing = explain_missing,
    .append_errors = append_errors,
    .set_project_trust = set_project_trust,
    .call = echo_input,
    .free = echo_source_free,
  };
  EchoSource *echo = g_new (EchoSource, 1);

  *echo = (EchoSource){ .source.class = &class, .tools = crib_tool_array_new () };
  add_tool (echo, "read_invoice", "Read an invoice");
  add_tool (echo, "delete_invoice", "Delete an invoice");
  return echo;
}

static void
set_up_fixture (Fixture *fixture, gconstpointer data)
{
  const char *directory = fixture->directory = g_dir_make_tmp ("toolcrib-test-XXXXXX", nullptr);

  fixture->policy_path = g_build_filename (directory, "toolcrib.toml", nullptr);
  g_assert_true (
    g_file_set_contents (fixture->policy_path, "[policy]\ndeny = [\"delete_*\"]\n", -1, nullptr));
  g_setenv ("ECHO_API_TOKEN", "s3cr3t-t0ken-0123456789", true);
  fixture->echo = echo_source_new ();
  fixture->runtime = crib_runtime_new (&(CribRuntimeOptions){
    .agent_dir = directory, .commands.cwd = directory, .frontend_source = &fixture->echo->source });
  crib_runtime_refresh (fixture->runtime);
}

static void
tear_down_fixture (Fixture *fixture, gconstpointer data)
{
  crib_runtime_free (fixture->runtime);
  g_assert_no_errno (g_remove (fixture->policy_path));
  g_assert_no_errno (g_rmdir (fixture->directory));
  g_free (fixture->policy_path);
  g_free (fixture->directory);
}

static void
on_call_done (CribCall *call, const CribValue *result, gpointer data)
{
  *(char **) data =
    g_strndup (crib_value_get_span (result).data ?: "", crib_value_get_span (result).length);
}

/* Returns the text of the result or the error. */
static char *
call_tool (Fixture *fixture, const char *name, void (*start) (CribRuntime *, CribCall *))
{
  static const CribCaller caller = { .on_done = on_call_done };
  CribTool *tool = crib_catalog_lookup (crib_runtime_get_catalog (fixture->runtime), name);
  g_auto (CribValue) input = crib_value_new (CRIB_VALUE_TEXT, crib_span ("input"));
  char *text = nullptr;

  start (fixture->runtime, crib_call_new (tool, &input, nullptr, &caller, &text));
  return text;
}

static void
on_reply (const CribReply *reply, gpointer data)
{
  g_assert_cmpstr (reply->error, ==, nullptr);
  g_assert_cmpint (reply->status, ==, CRIB_STATUS_COMPLETED);
  *(char **) data = crib_span_dup (reply->items[reply->first_output].content);
}

static void
test_precedence (void)
{
  CribSourceRegistry *registry = crib_source_registry_new (nullptr, nullptr, nullptr, nullptr);
  EchoSource *first = echo_source_new (), *second = echo_source_new ();

  add_tool (second, "send_invoice", "Send an invoice");
  crib_source_registry_add (registry, &first->source);
  crib_source_registry_add (registry, &second->source);

  CribCatalog *catalog = crib_source_registry_get_catalog (registry);
  g_assert_cmpuint (crib_catalog_get_size (catalog), ==, 3);
  g_assert_true (crib_catalog_lookup (catalog, "read_invoice")->source == &first->source);
  g_assert_true (crib_catalog_lookup (catalog, "send_invoice")->source == &second->source);
  crib_source_registry_free (registry);
}

static void
test_search (Fixture *fixture, gconstpointer data)
{
  g_autoptr (GError) error = nullptr;
  g_autoptr (GArray) matches =
    crib_runtime_search_tools (fixture->runtime, &(CribQuery){ "invoice", 8 }, nullptr, &error);

  g_assert_no_error (error);
  g_assert_cmpuint (matches->len, ==, 1);
  g_assert_cmpstr (g_array_index (matches, CribMatch, 0).tool->name, ==, "read_invoice");
}

static void
test_policy (Fixture *fixture, gconstpointer data)
{
  g_autofree char *allowed = call_tool (fixture, "read_invoice", crib_runtime_start_call);
  g_autofree char *authorized = call_tool (fixture, "read_invoice", crib_runtime_authorize_call);
  g_autofree char *denied = call_tool (fixture, "delete_invoice", crib_runtime_start_call);
  g_autofree char *unauthorized =
    call_tool (fixture, "delete_invoice", crib_runtime_authorize_call);

  g_assert_cmpstr (allowed, ==, "input");
  g_assert_cmpstr (authorized, ==, "");
  g_assert_true (g_str_has_prefix (denied, "delete_invoice is denied"));
  g_assert_cmpstr (unauthorized, ==, denied);
  g_assert_cmpuint (fixture->echo->call_count, ==, 1);
}

static void
test_discovery (Fixture *fixture, gconstpointer data)
{
  CribSource *source = &fixture->echo->source;
  CribDiscoveryWait *wait;

  fixture->echo->pending_group = "billing";
  crib_runtime_await_discovery (fixture->runtime, nullptr, CRIB_WAIT_UNTIL_COMPLETE, &wait, nullptr,
                                nullptr);
  g_assert_null (crib_catalog_lookup (crib_runtime_get_catalog (fixture->runtime), "refund"));
  while (g_main_context_iteration (nullptr, false))
    g_assert_nonnull (wait);

  add_tool (fixture->echo, "refund", "Refund a payment");
  fixture->echo->pending_group = nullptr;
  source->on_changed (source->data);
  while (wait != nullptr)
    g_main_context_iteration (nullptr, true);
  g_assert_nonnull (crib_catalog_lookup (crib_runtime_get_catalog (fixture->runtime), "refund"));
}

static void
test_trust (Fixture *fixture, gconstpointer data)
{
  crib_runtime_set_trust (fixture->runtime, CRIB_PROJECT_REFUSED);
  g_assert_cmpint (fixture->echo->trust, ==, CRIB_PROJECT_REFUSED);
}

static void
test_redacted_errors (Fixture *fixture, gconstpointer data)
{
  g_autofree char *reason =
    crib_runtime_explain_missing_tool (fixture->runtime, "offline", nullptr, nullptr);
  g_autoptr (GString) errors = g_string_new (nullptr);

  crib_runtime_append_unavailable_sources (errors, fixture->runtime);
  g_assert_true (g_str_has_suffix (reason, "Token [redacted by toolcrib] expired."));
  g_assert_cmpstr (errors->str, ==, "\n\nToken [redacted by toolcrib] expired.");
}

static void
test_cell (Fixture *fixture, gconstpointer data)
{
  static const CribObserver observer = { .on_reply = on_reply };
  static constexpr char source[] =
    "// @exec: {\"yield_time_ms\": 120000}\n"
    "// s3cr3t-t0ken-0123456789\n"
    "text([ALL_TOOLS.map((tool) => tool.name),"
    "  (await searchTools('invoice')).map((tool) => tool.name),"
    "  await tools.read_invoice('input'),"
    "  await tools.delete_invoice('').catch((error) => error.message.slice(0, 24))].join('|'))";
  g_autoptr (CribSession) session = crib_session_new (fixture->runtime, 4, nullptr, nullptr);
  g_autoptr (GBytes) code = g_bytes_new_static (source, strlen (source));
  g_autoptr (GString) live_cells = g_string_new (nullptr);
  g_autofree char *output = nullptr;

  crib_session_exec (session, code, CRIB_SPAN_NONE, &observer, &output);
  crib_session_append_live_cells (live_cells, session);
  g_assert_nonnull (strstr (live_cells->str, "// [redacted by toolcrib]"));
  while (output == nullptr)
    g_main_context_iteration (nullptr, true);
  g_assert_cmpstr (output, ==, "read_invoice|read_invoice|input|delete_invoice is denied");
  g_assert_cmpuint (fixture->echo->call_count, ==, 1);
}

static void
add_runtime_test (const char *path, void (*test) (Fixture *, gconstpointer))
{
  g_test_add (path, Fixture, nullptr, set_up_fixture, test, tear_down_fixture);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  g_setenv ("XDG_CACHE_HOME", "/dev/null", true); /* disables the embedding cache */
  g_test_add_func ("/source-registry/earlier-source-takes-precedence", test_precedence);
  add_runtime_test ("/source-registry/search-omits-denied-tools", test_search);
  add_runtime_test ("/source-registry/policy-applies-to-calls", test_policy);
  add_runtime_test ("/source-registry/discovery-waits-for-pending-group", test_discovery);
  add_runtime_test ("/source-registry/source-receives-project-trust", test_trust);
  add_runtime_test ("/source-registry/source-errors-are-redacted", test_redacted_errors);
  add_runtime_test ("/source-registry/cell-lists-searches-and-calls", test_cell);
  return g_test_run ();
}
