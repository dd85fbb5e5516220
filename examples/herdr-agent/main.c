/* herdr_agent: finds and coordinates the Pi agents in Herdr's panels. See help.json. */
#include "actions.h"
#include "common/input.h"
#include "common/result.h"
#include "common/text-utils.h"
#include "common/tool.h"
#include "status-poll.h"
#include "terminal.h"

constexpr gsize MAX_PANELS = 30;
constexpr gsize MIN_STRING_LENGTH = 200;

static bool
run_help_action (json_object *input, json_object *result, GError **error)
{
  static constexpr char help_json[] = {
#embed "help.json"
  };
  g_autoptr (json_object) help =
    input_bind (input, (InputField[]){ { nullptr } }, error)
      ? crib_json_parse ((CribSpan){ help_json, sizeof help_json }, error)
      : nullptr;

  result_copy_member (result, help, "call");
  result_copy_member (result, help, "actions");
  return help != nullptr;
}

static json_object *
summarize_panel (json_object *panel)
{
  json_object *summary = json_object_new_object ();

  crib_json_set_string (summary, "id", panel_get_id (panel));
  crib_json_set_string (summary, "status", panel_get_status (panel));
  crib_json_set_string (summary, "cwd", crib_json_get_string (panel, "foreground_cwd"));
  crib_json_set_string (summary, "label", panel_get_label (panel));
  return summary;
}

static bool
run_find_action (json_object *input, json_object *result, GError **error)
{
  const char *query = "", *status = nullptr;
  bool include_self = false;
  const InputField fields[] = {
    { "query", .text = &query, .may_be_empty = true },
    { "status", .text = &status, .choices = panel_statuses },
    { "include_self", .boolean = &include_self },
    { nullptr },
  };
  g_autoptr (GPtrArray) matches =
    input_bind (input, fields, error) ? panel_search (query, error) : nullptr;

  if (matches == nullptr)
    return false;

  json_object *panels = result_add_array (result, "panels");
  for (guint i = 0; i < matches->len; i++)
    {
      json_object *panel = matches->pdata[i];

      if ((status != nullptr && !panel_has_status (panel, status))
          || (!include_self && panel_is_self (panel)))
        continue;
      if (result_get_length (panels) < MAX_PANELS)
        json_object_array_add (panels, summarize_panel (panel));
      else
        result_set_boolean (result, "truncated", true);
    }
  return true;
}

static bool
run_read_action (json_object *input, json_object *result, GError **error)
{
  const char *target = nullptr, *source = "latest";
  gint64 lines = 40;
  const InputField fields[] = {
    { "target", .text = &target, .required = true },
    { "source", .text = &source,
      .choices = (const char *[]){ "latest", "visible", "recent", nullptr } },
    { "lines", .integer = &lines, .minimum = 1, .maximum = 200 },
    { nullptr },
  };
  g_autoptr (Agent) agent =
    input_bind (input, fields, error) ? agent_find (target, error) : nullptr;
  g_autofree char *screen = nullptr;

  if (agent == nullptr)
    return false;
  if (!g_str_equal (source, "latest")
      && (screen = terminal_read (agent->panel, source, lines, error)) == nullptr)
    return false;
  agent_report (agent, result);
  if (screen != nullptr)
    agent_report_text (screen, result);
  else
    agent_report_reply (agent, result);
  return true;
}

static bool
run_wait_action (json_object *input, json_object *result, GError **error)
{
  const char *target = nullptr;
  gint64 timeout_ms = POLL_DEFAULT_TIMEOUT_MS;
  const InputField fields[] = {
    { "target", .text = &target, .required = true },
    POLL_TIMEOUT_FIELD (&timeout_ms),
    { nullptr },
  };
  g_autoptr (Agent) agent =
    input_bind (input, fields, error) ? agent_find_other (target, error) : nullptr;

  return agent != nullptr && poll_status (agent, POLL_WITHOUT_INPUT, timeout_ms, result, error);
}

static bool
dispatch_action (json_object *input, json_object *result, GError **error)
{
  static const struct
  {
    const char *name;
    bool (*run) (json_object *input, json_object *result, GError **error);
  } actions[] = {
    { "help", run_help_action }, { "find", run_find_action }, { "read", run_read_action },
    { "send", run_send_action }, { "wait", run_wait_action }, { "answer", run_answer_action },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (actions); i++)
    if (g_strcmp0 (crib_json_get_string (input, "action"), actions[i].name) == 0)
      {
        json_object_object_del (input, "action");
        return actions[i].run (input, result, error);
      }
  return crib_set_error_invalid (error,
                                 "action must be one of: help, find, read, send, wait, answer");
}

static bool
run_herdr_agent (char **argv, GString *output, GError **error)
{
  g_autofree char *text = input_read_text (error);

  if (text == nullptr)
    return false;

  g_autoptr (json_object) input = input_parse (
    g_str_equal (text_normalize (text), "help") ? "{\"action\": \"help\"}" : text, error);
  g_autoptr (json_object) result = json_object_new_object ();
  if (input == nullptr || !dispatch_action (input, result, error))
    return false;
  if (result_truncate (result, crib_json_print, MIN_STRING_LENGTH))
    result_set_boolean (result, "truncated", true);
  g_string_append (output, crib_json_print (result));
  return true;
}

int
main (int argc, char **argv)
{
  return tool_main ("herdr_agent", run_herdr_agent, argv);
}
