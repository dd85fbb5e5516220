/* The `answer` action: fills in the dialog that blocks an agent. A key sent to an unexpected dialog
 * state would select a different answer, so the screen is checked before each step.
 */
#include "actions.h"

#include "common/input.h"
#include "common/result.h"
#include "common/tool.h"
#include "dialog.h"
#include "key-sequence.h"
#include "status-poll.h"
#include "terminal.h"

constexpr gint64 STEP_DELAY_US = 35 * G_TIME_SPAN_MILLISECOND;
constexpr int SCREEN_LINES = 80;

static bool
check_dialog (const Agent *initial_agent, gsize step_index, GError **error)
{
  g_autoptr (Agent) agent = agent_refresh (initial_agent, error);
  g_autofree char *screen =
    agent != nullptr ? terminal_read (agent->panel, "visible", SCREEN_LINES, error) : nullptr;

  if (screen == nullptr)
    return false;
  if (!panel_has_status (agent->panel, "blocked")
      || g_strcmp0 (agent->transcript->ask_id, initial_agent->transcript->ask_id) != 0)
    return crib_set_error_failed (error, "the question closed before all answers were entered");
  if (step_index == 0 && !dialog_is_initial_state (screen, initial_agent->transcript->ask))
    return crib_set_error_failed (
      error,
      "the dialog is not at the first choice of its first prompt, so no key was pressed; the user must answer it");
  return dialog_is_ask_open (screen)
         || crib_set_error_failed (
           error, "the dialog disappeared before all answers were entered; read the panel");
}

static bool
enter_answers (const Agent *agent, json_object *answers, GError **error)
{
  if (agent->screen != nullptr)
    return crib_set_error_failed (
      error,
      "answer needs the session file of %s, which Herdr does not report; " AGENT_SESSION_REMEDY,
      panel_get_id (agent->panel));
  if (!panel_has_status (agent->panel, "blocked") || agent->transcript->ask == nullptr)
    return crib_set_error_invalid (error, "%s is %s and has no open `ask` to answer",
                                   panel_get_id (agent->panel), panel_get_status (agent->panel));

  g_autoptr (json_object) steps =
    key_sequence_build (json_object_object_get (agent->transcript->ask, "prompts"), answers, error);
  for (gsize i = 0; i < result_get_length (steps); i++)
    {
      json_object *step = json_object_array_get_idx (steps, i);

      if (!check_dialog (agent, i, error)
          || !terminal_send (agent->panel, crib_json_get_string (step, "text"),
                             json_object_object_get (step, "keys"), error))
        return false;
      g_usleep (STEP_DELAY_US);
    }
  return steps != nullptr;
}

bool
run_answer_action (json_object *input, json_object *result, GError **error)
{
  const char *target = nullptr;
  json_object *answers = nullptr;
  bool wait = true;
  gint64 timeout_ms = POLL_DEFAULT_TIMEOUT_MS;
  const InputField fields[] = {
    { "target", .text = &target, .required = true },
    { "answers", .array = &answers, .required = true },
    { "wait", .boolean = &wait },
    POLL_TIMEOUT_FIELD (&timeout_ms),
    { nullptr },
  };
  g_autoptr (Agent) agent =
    input_bind (input, fields, error) ? agent_find_other (target, error) : nullptr;

  if (agent == nullptr || !enter_answers (agent, answers, error))
    return false;
  if (wait)
    return poll_status (agent, POLL_AFTER_ANSWER, timeout_ms, result, error);

  crib_json_set_string (result, "pane", panel_get_id (agent->panel));
  result_set_boolean (result, "answered", true);
  return true;
}
