/* The `send` action: pastes a message into Pi's editor, submits it, and verifies its delivery. */
#include "actions.h"

#include "common/input.h"
#include "common/result.h"
#include "common/text-utils.h"
#include "common/tool.h"
#include "status-poll.h"
#include "terminal.h"

constexpr gint64 PASTE_DELAY_US = 40 * G_TIME_SPAN_MILLISECOND;
constexpr gint64 POLL_INTERVAL_US = 50 * G_TIME_SPAN_MILLISECOND;
constexpr gint64 DELIVERY_TIMEOUT_US = 5 * G_TIME_SPAN_SECOND;
constexpr int SCREEN_LINES = 50;
constexpr int PREVIEW_CHARACTERS = 80;

typedef struct
{
  const char *text;
  bool queue;
  const Agent *initial_agent;
  const char *initial_screen;
  const char *mode;     /* "prompt", "steer" or "follow_up" */
  const char *delivery; /* nullptr until delivery is confirmed */
} Submission;

static char *
read_screen (json_object *panel, GError **error)
{
  char *screen = terminal_read (panel, "visible", SCREEN_LINES, error);

  return screen != nullptr ? text_collapse_whitespace (screen) : nullptr;
}

static guint
count_occurrences (const char *text, const char *substring)
{
  guint count = 0;

  for (const char *cursor = text; (cursor = strstr (cursor, substring)) != nullptr; cursor++)
    count++;
  return count;
}

/* Pi prefixes each queued message with @label. Occurrences are counted, since an identical message
 * may have been queued earlier.
 */
static bool
is_queued_on_screen (const Submission *submission, const char *screen, const char *label)
{
  g_autofree char *first_line =
    text_collapse_whitespace (g_strndup (submission->text, strcspn (submission->text, "\n")));
  g_autofree char *preview =
    g_utf8_substring (first_line, 0, MIN (g_utf8_strlen (first_line, -1), PREVIEW_CHARACTERS));
  g_autofree char *entry = g_strconcat (label, preview, nullptr);

  return count_occurrences (screen, entry) > count_occurrences (submission->initial_screen, entry);
}

/* Pi's editor converts tabs to spaces, so whitespace is collapsed before the comparison. */
static bool
is_recorded_in_session (const Submission *submission, const Message *prompt)
{
  if (prompt->id == nullptr
      || g_strcmp0 (prompt->id, submission->initial_agent->transcript->prompt.id) == 0)
    return false;

  g_autofree char *sent = text_collapse_whitespace (g_strdup (submission->text));
  g_autofree char *received = text_collapse_whitespace (g_strdup (prompt->text));
  return g_str_equal (sent, received);
}

/* Without a session file, the only evidence is that Pi has cleared its editor, or that an idle Pi
 * has started working or opened a dialog.
 */
static bool
is_accepted_on_screen (const Submission *submission, const Agent *agent)
{
  const Agent *initial_agent = submission->initial_agent;

  return agent->screen != nullptr
         && ((terminal_is_editor_empty (agent->screen)
              && g_strcmp0 (agent->screen, initial_agent->screen) != 0)
             || ((panel_has_status (agent->panel, "working")
                  || panel_has_status (agent->panel, "blocked"))
                 && !panel_has_status (initial_agent->panel, "working")));
}

/* A timeout is not an error: it leaves `delivery` unset. */
static bool
wait_for_delivery (Submission *submission, GError **error)
{
  const gint64 deadline = g_get_monotonic_time () + DELIVERY_TIMEOUT_US;

  while (submission->delivery == nullptr && g_get_monotonic_time () < deadline)
    {
      g_usleep (POLL_INTERVAL_US);

      g_autoptr (Agent) agent = agent_refresh (submission->initial_agent, error);
      g_autofree char *screen = agent != nullptr ? read_screen (agent->panel, error) : nullptr;
      if (screen == nullptr)
        return false;

      bool is_recorded = is_recorded_in_session (submission, &agent->transcript->prompt);
      if (!is_recorded && is_queued_on_screen (submission, screen, "Follow-up: "))
        submission->delivery = "queued_follow_up";
      else if (!is_recorded && is_queued_on_screen (submission, screen, "Steering: "))
        submission->delivery = "queued_steer";
      else if (is_recorded || is_accepted_on_screen (submission, agent))
        submission->delivery = "delivered";
    }
  return true;
}

/* Pastes @text, unless it is nullptr, and sends the submit key for the agent's current status. */
static bool
submit_message (Submission *submission, const char *text, GError **error)
{
  g_autoptr (Agent) agent = agent_refresh (submission->initial_agent, error);
  bool busy = false;

  if (agent == nullptr || !terminal_check_busy (agent->panel, &busy, error))
    return false;

  /* In a dialog, the submit key would select an answer. */
  if (panel_has_status (agent->panel, "blocked"))
    return crib_set_error_failed (
      error, "%s is blocked on a question; %s", panel_get_id (agent->panel),
      text != nullptr ? "use action \"read\", then \"answer\""
                      : "use action \"read\" to see whether the message arrived");

  bool is_follow_up = busy && submission->queue;
  g_autofree char *key = is_follow_up
                           ? terminal_dup_key ("app.message.followUp", "alt+enter", error)
                           : terminal_dup_key ("tui.input.submit", "enter", error);
  if (key == nullptr || (text != nullptr && !terminal_send (agent->panel, text, nullptr, error)))
    return false;
  g_usleep (PASTE_DELAY_US);

  g_autoptr (json_object) keys = json_object_new_array ();
  json_object_array_add (keys, json_object_new_string (key));
  submission->mode = is_follow_up ? "follow_up" : busy ? "steer" : "prompt";
  return terminal_send (agent->panel, nullptr, keys, error)
         && wait_for_delivery (submission, error);
}

static bool
deliver_message (Submission *submission, GError **error)
{
  if (!submit_message (submission, submission->text, error))
    return false;

  /* Retries only the key: if Pi dropped it, the text is still in the editor, and in an empty editor
   * the key has no effect.
   */
  if (submission->delivery == nullptr && !submit_message (submission, nullptr, error))
    return false;
  return submission->delivery != nullptr
         || crib_set_error_failed (
           error,
           "%s did not confirm the message, which may still be in its editor; "
           "read the panel before sending again",
           panel_get_id (submission->initial_agent->panel));
}

bool
run_send_action (json_object *input, json_object *result, GError **error)
{
  Submission submission = { 0 };
  const char *target = nullptr;
  bool wait = true;
  gint64 timeout_ms = POLL_DEFAULT_TIMEOUT_MS;
  const InputField fields[] = {
    { "target", .text = &target, .required = true },
    { "text", .text = &submission.text, .required = true },
    { "queue", .boolean = &submission.queue },
    { "wait", .boolean = &wait },
    POLL_TIMEOUT_FIELD (&timeout_ms),
    { nullptr },
  };

  if (!input_bind (input, fields, error)
      || !terminal_validate_text ("text", submission.text, error))
    return false;
  if (*submission.text == '!' || *submission.text == '/')
    return crib_set_error_invalid (
      error, "text must start with a word: Pi runs a leading \"%c\" as a command",
      *submission.text);

  g_autoptr (Agent) agent = agent_find_other (target, error);
  g_autofree char *screen = agent != nullptr ? read_screen (agent->panel, error) : nullptr;
  submission.initial_agent = agent;
  submission.initial_screen = screen;
  if (screen == nullptr || !deliver_message (&submission, error))
    return false;
  if (wait)
    return poll_status (agent, POLL_AFTER_MESSAGE, timeout_ms, result, error);

  crib_json_set_string (result, "pane", panel_get_id (agent->panel));
  result_set_boolean (result, "sent", true);
  crib_json_set_string (result, "mode", submission.mode);
  crib_json_set_string (result, "delivery", submission.delivery);
  return true;
}
