#include "frontend/cli/policy-check.h"

#include "base/utf8.h"
#include "runtime/policy.h"
#include "source/mcp/gateway.h"

static const char *const pi_builtin_tools[] = {
  "read", "bash", "edit", "write", "grep", "find", "ls", nullptr,
};

static void
append_pi_tools (GPtrArray *tools, const char *const *names)
{
  for (; *names != nullptr; names++)
    g_ptr_array_add (tools, crib_tool_new (*names));
}

/* The catalog, denied tools included, and the Pi tools whose names are known without Pi. */
static GPtrArray *
list_known_tools (CribRuntime *runtime)
{
  const CribSettings *settings = crib_runtime_get_settings (runtime);
  CribCatalog *catalog = crib_runtime_get_catalog (runtime);
  GPtrArray *tools = crib_tool_array_new ();

  for (guint i = 0; i < crib_catalog_get_size (catalog); i++)
    g_ptr_array_add (tools, crib_tool_ref (crib_catalog_get_tool (catalog, i)));
  append_pi_tools (tools, pi_builtin_tools);
  append_pi_tools (tools, (const char *const *) settings->placed_tools);
  append_pi_tools (tools, (const char *const *) settings->deferred_tools);
  return tools;
}

static bool
match_any_tool (const char *rule, const GPtrArray *tools)
{
  for (guint i = 0; i < tools->len; i++)
    if (crib_policy_rule_matches_tool (rule, tools->pdata[i]))
      return true;
  return false;
}

static gboolean
has_group (gconstpointer tool, gconstpointer group)
{
  return g_strcmp0 (((const CribTool *) tool)->group, group) == 0;
}

static const CribServerConfig *
find_server (const char *rule, const GPtrArray *entries)
{
  for (guint i = 0; i < entries->len; i++)
    if (crib_policy_rule_may_match_group (rule, crib_server_config_get_group (entries->pdata[i])))
      return entries->pdata[i];
  return nullptr;
}

/* Returns the configured server of which @name is probably a misspelling, or nullptr. Names that
 * differ in length by more than 2, such as git and github, are different servers. */
static char *
suggest_server (const char *name, const GPtrArray *entries)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();

  for (guint i = 0; i < entries->len; i++)
    {
      const char *candidate = crib_server_config_get_name (entries->pdata[i]);

      if (ABS ((gssize) strlen (candidate) - (gssize) strlen (name)) <= 2)
        g_ptr_array_add (names, (gpointer) candidate);
    }
  g_ptr_array_add (names, nullptr);
  return crib_suggest_names (name, (const char *const *) names->pdata, 1);
}

static char *
suggest_name (const char *rule, const GPtrArray *tools)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();

  for (guint i = 0; i < tools->len; i++)
    {
      const CribTool *tool = tools->pdata[i];

      g_ptr_array_add (names, tool->name);
      if (tool->group != nullptr)
        g_ptr_array_add (names, tool->group);
    }
  g_ptr_array_add (names, nullptr);
  return crib_suggest_names (rule, (const char *const *) names->pdata, 1);
}

/* Appends the probable cause and the remedy. Returns whether the rule is an error. */
static bool
append_diagnosis (GString *message, const char *rule, const GPtrArray *entries, GPtrArray *tools)
{
  g_auto (GStrv) parts = g_strsplit (rule, "__", 3);
  const char *server_name = g_str_has_prefix (rule, CRIB_POLICY_SERVER_PREFIX) ? parts[1] : nullptr;
  bool is_server_glob = server_name != nullptr && strpbrk (server_name, "*?[") != nullptr;
  const CribServerConfig *server = is_server_glob ? nullptr : find_server (rule, entries);

  if (strchr (rule, '(') != nullptr)
    {
      g_string_append (message, "A rule cannot match arguments: remove the parenthesized part.");
      return true;
    }
  if (server != nullptr
      && !g_ptr_array_find_with_equal_func (tools, crib_server_config_get_group (server), has_group,
                                            nullptr))
    {
      g_string_append_printf (message, "It may match one of the server \"%s\", which is %s.",
                              crib_server_config_get_name (server),
                              crib_server_config_is_disabled (server) ? "disabled" : "unavailable");
      return false;
    }

  bool names_configured_server = server_name != nullptr && server != nullptr;
  bool names_unknown_server = server_name != nullptr && server == nullptr;
  g_autofree char *suggestion = is_server_glob         ? nullptr
                                : names_unknown_server ? suggest_server (server_name, entries)
                                                       : suggest_name (rule, tools);
  if (suggestion != nullptr)
    g_string_append_printf (message, "Did you mean %s%s?",
                            names_unknown_server ? "the server " : "", suggestion);
  else if (names_configured_server)
    g_string_append (message, "Its server has no such tool: correct or remove the rule.");
  else
    g_string_append_printf (message, "Correct or remove it, unless it is for %s.",
                            names_unknown_server
                              ? "a server that a project or another agent configures"
                              : "a tool of a Pi extension, of the JS client or of another project");
  return suggestion != nullptr || names_configured_server;
}

void
crib_cli_check_policy (CribCli *cli, CribUnmatchedRuleFunc callback, gpointer data)
{
  g_autoptr (CribSettings) settings = crib_settings_new (cli->agent_dir);
  const CribPolicy *policy = &settings->policy;

  if ((policy->deny[0] ?: policy->ask[0] ?: policy->allow[0] ?: policy->allow_read_only[0]) == nullptr)
    return;

  const struct
  {
    const char *key;
    GStrv rules;
  } lists[] = { { "deny", policy->deny },
                { "ask", policy->ask },
                { "allow", policy->allow },
                { "allow_read_only", policy->allow_read_only } };
  g_autoptr (CribRuntime) runtime =
    crib_cli_create_quiet_runtime (crib_cli_get_runtime_options (cli));
  g_autoptr (GPtrArray) entries = crib_gateway_load_entries (cli->mcp_configs, settings);
  bool is_discovery_complete = false;

  g_autoptr (GPtrArray) tools = list_known_tools (runtime);
  for (gsize i = 0; i < G_N_ELEMENTS (lists); i++)
    for (GStrv rule = lists[i].rules; *rule != nullptr; rule++)
      {
        if (!is_discovery_complete && !match_any_tool (*rule, tools))
          {
            crib_cli_wait_for_discovery (runtime, nullptr);
            g_ptr_array_unref (tools);
            tools = list_known_tools (runtime);
            is_discovery_complete = true;
          }
        if (match_any_tool (*rule, tools))
          continue;

        g_autoptr (GString) message = g_string_new (nullptr);
        g_string_printf (message, "%s/toolcrib.toml: the %s rule \"%s\" matches no tool. ",
                         settings->agent_dir, lists[i].key, *rule);

        bool is_error = append_diagnosis (message, *rule, entries, tools);
        callback (message->str, is_error, data);
      }
}
