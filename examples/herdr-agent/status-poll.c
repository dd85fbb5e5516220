#include "status-poll.h"

#include "common/result.h"
#include "common/tool.h"
#include "terminal.h"

constexpr gint64 POLL_INTERVAL_US = 250 * G_TIME_SPAN_MILLISECOND;
constexpr gint64 STABLE_PERIOD_US = 500 * G_TIME_SPAN_MILLISECOND;

/* Without a session file, this period must also cover the delay before Pi starts its turn. */
constexpr gint64 SCREEN_STABLE_PERIOD_US = 2 * G_TIME_SPAN_SECOND;

static bool
strings_differ (const char *a, const char *b)
{
  return g_strcmp0 (a, b) != 0;
}

static bool
has_new_turn (const Transcript *initial, const Transcript *current)
{
  return current->turn_id != nullptr
         && (strings_differ (initial->path, current->path)
             || strings_differ (initial->turn_id, current->turn_id));
}

static bool
has_processed_input (const Transcript *initial, const Transcript *current, PollTrigger trigger)
{
  return trigger == POLL_WITHOUT_INPUT || current->path == nullptr
         || has_new_turn (initial, current)
         || (initial->path != nullptr && strings_differ (initial->path, current->path))
         || (trigger == POLL_AFTER_ANSWER && strings_differ (initial->last_id, current->last_id));
}

/* After an answer, Herdr briefly still reports "blocked", so only a different ask_id counts. */
static bool
has_new_question (const Transcript *initial, const Agent *current, PollTrigger trigger)
{
  const char *ask_id = current->transcript->ask_id;

  return panel_has_status (current->panel, "blocked")
         && (trigger != POLL_AFTER_ANSWER
             || (ask_id != nullptr && strings_differ (initial->ask_id, ask_id)));
}

static bool
report_completion (const Transcript *initial,
                   const Agent *agent,
                   PollTrigger trigger,
                   json_object *result,
                   GError **error)
{
  const Transcript *current = agent->transcript;
  bool session_changed = strings_differ (initial->path, current->path);

  if (has_new_turn (initial, current) && current->turn_error != nullptr)
    return crib_set_error_failed (error, "%s stopped with an error: %s",
                                  panel_get_id (agent->panel), current->turn_error);

  agent_report (agent, result);
  if (agent->screen != nullptr
      || (current->reply.id != nullptr
          && (trigger == POLL_WITHOUT_INPUT || session_changed
              || strings_differ (initial->reply.id, current->reply.id))))
    agent_report_reply (agent, result);
  else if (!panel_has_status (agent->panel, "blocked"))
    result_set_boolean (result, "completed", true);
  if (session_changed)
    result_set_boolean (result, "session_changed", true);
  return true;
}

/* Sets @is_stopped if @agent is idle or blocked. A dialog that the session does not record, such as
 * a permission prompt, counts as blocked.
 */
static bool
check_stopped (const Agent *agent, bool *is_stopped, GError **error)
{
  bool busy = !panel_has_status (agent->panel, "blocked");

  if ((panel_has_status (agent->panel, "idle") || panel_has_status (agent->panel, "done"))
      && !terminal_check_busy (agent->panel, &busy, error))
    return false;
  *is_stopped = !busy;
  return true;
}

bool
poll_status (const Agent *initial,
             PollTrigger trigger,
             gint64 timeout_ms,
             json_object *result,
             GError **error)
{
  gint64 unchanged_since = g_get_monotonic_time ();
  const gint64 deadline = unchanged_since + timeout_ms * G_TIME_SPAN_MILLISECOND;
  g_autofree char *previous_state = nullptr;

  for (;;)
    {
      g_autoptr (Agent) agent = agent_refresh (initial, error);
      bool is_stopped = false;

      if (agent == nullptr || !check_stopped (agent, &is_stopped, error))
        return false;
      if (has_new_question (initial->transcript, agent, trigger))
        {
          agent_report (agent, result);
          if (agent->screen != nullptr)
            agent_report_reply (agent, result);
          return true;
        }

      const gint64 now = g_get_monotonic_time ();
      char *state =
        is_stopped && has_processed_input (initial->transcript, agent->transcript, trigger)
          ? g_strconcat (panel_get_status (agent->panel), " ", agent->transcript->last_id, nullptr)
          : nullptr;
      if (state == nullptr || strings_differ (state, previous_state))
        unchanged_since = now;
      g_free (previous_state);
      previous_state = state;

      if (now - unchanged_since
          >= (agent->screen != nullptr ? SCREEN_STABLE_PERIOD_US : STABLE_PERIOD_US))
        return report_completion (initial->transcript, agent, trigger, result, error);
      if (now >= deadline)
        {
          agent_report (agent, result);
          result_set_boolean (result, "timed_out", true);
          return true;
        }
      g_usleep ((gulong) MIN (POLL_INTERVAL_US, deadline - now));
    }
}
