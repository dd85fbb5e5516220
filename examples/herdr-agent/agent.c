#include "agent.h"

#include "common/result.h"
#include "common/text-utils.h"
#include "common/tool.h"
#include "dialog.h"
#include "terminal.h"

constexpr gsize MAX_TEXT_LENGTH = 36000;
constexpr int SCREEN_LINES = 200;

/* Takes ownership of @panel, which is nullptr if @error is already set. */
static Agent *
agent_new (json_object *panel, GError **error)
{
  if (panel == nullptr)
    return nullptr;

  const char *session_path = panel_get_session_path (panel);
  g_autoptr (Agent) agent = g_new (Agent, 1);

  *agent = (Agent){ panel, transcript_read (session_path, error) };
  if (agent->transcript == nullptr)
    return nullptr;
  if (session_path == nullptr)
    {
      agent->screen = terminal_read (panel, "visible", SCREEN_LINES, error);
      if (agent->screen == nullptr)
        return nullptr;

      /* Without its Pi integration, Herdr never reports the status "blocked". */
      if (dialog_is_any_open (agent->screen))
        crib_json_set_string (panel, "agent_status", "blocked");
    }
  return g_steal_pointer (&agent);
}

Agent *
agent_find (const char *target, GError **error)
{
  return agent_new (panel_resolve (target, error), error);
}

Agent *
agent_find_other (const char *target, GError **error)
{
  g_autoptr (Agent) agent = agent_find (target, error);

  if (agent != nullptr && panel_is_self (agent->panel))
    {
      crib_set_error_invalid (error, "%s is your own panel; choose another target",
                              panel_get_id (agent->panel));
      return nullptr;
    }
  return g_steal_pointer (&agent);
}

Agent *
agent_refresh (const Agent *agent, GError **error)
{
  return agent_new (panel_get (panel_get_id (agent->panel), error), error);
}

void
agent_free (Agent *agent)
{
  json_object_put (agent->panel);
  g_clear_pointer (&agent->transcript, transcript_free);
  g_free (agent->screen);
  g_free (agent);
}

void
agent_report (const Agent *agent, json_object *result)
{
  crib_json_set_string (result, "pane", panel_get_id (agent->panel));
  crib_json_set_string (result, "status", panel_get_status (agent->panel));
  if (panel_has_status (agent->panel, "blocked") && agent->transcript->ask != nullptr)
    json_object_object_add (result, "ask", json_object_get (agent->transcript->ask));
}

void
agent_report_text (const char *text, json_object *result)
{
  if (text == nullptr)
    {
      json_object_object_add (result, "text", nullptr);
      return;
    }

  g_autofree char *prefix = text_dup_prefix (text, MAX_TEXT_LENGTH, "\n…");

  crib_json_set_string (result, "text", prefix);
  if (!g_str_equal (prefix, text))
    result_set_boolean (result, "truncated", true);
}

void
agent_report_reply (const Agent *agent, json_object *result)
{
  if (agent->screen == nullptr)
    {
      agent_report_text (agent->transcript->reply.text, result);
      return;
    }
  agent_report_text (agent->screen, result);
  crib_json_set_string (result, "note",
                        "text is the screen, because Herdr reports no session file. For the exact "
                        "reply, " AGENT_SESSION_REMEDY);
}
