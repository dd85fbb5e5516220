#include "terminal.h"

#include "common/result.h"
#include "common/tool.h"
#include "herdr.h"
#include "panel.h"

constexpr int STATUS_LINES = 18;

/* Pi's status follows a spinner or starts a line. Matching the same words inside a reply would make
 * a wait run until its timeout.
 */
#define STATUS_PATTERN                                                                             \
  "[\\x{2801}-\\x{28FF}] (Working|Retrying|Compacting|Summarizing|.*Auto-compacting)"              \
  "|^\\W*(Working\\.{3}|Retrying(\\.{3}|…| \\(\\d| in \\d|\\s*$)|Auto-compacting\\.{3}"            \
  "|Queued message for after compaction)"

char *
terminal_read (json_object *panel, const char *source, gint64 lines, GError **error)
{
  json_object *params = json_object_new_object ();

  crib_json_set_string (params, "target", panel_get_id (panel));
  crib_json_set_string (params, "source", source);
  crib_json_set_string (params, "format", "text");
  result_set_integer (params, "lines", lines);
  result_set_boolean (params, "strip_ansi", true);

  g_autoptr (json_object) screen = herdr_request ("agent.read", params, "read", error);
  const char *text = crib_json_get_string (screen, "text");
  return screen != nullptr ? g_utf8_make_valid (text != nullptr ? text : "", -1) : nullptr;
}

bool
terminal_check_busy (json_object *panel, bool *busy, GError **error)
{
  *busy = panel_has_status (panel, "working");
  if (*busy)
    return true;

  g_autofree char *screen = terminal_read (panel, "visible", STATUS_LINES, error);
  if (screen == nullptr)
    return false;

  const char *tail = screen + strlen (g_strchomp (screen));
  for (int lines = 0; tail > screen && (tail[-1] != '\n' || ++lines < STATUS_LINES);)
    tail--;
  *busy = g_regex_match_simple (STATUS_PATTERN, tail, G_REGEX_MULTILINE, 0);
  return true;
}

bool
terminal_validate_text (const char *field, const char *text, GError **error)
{
  /* An escape sequence could end the bracketed paste, and the rest would be read as keystrokes. */
  for (const char *cursor = text; *cursor != '\0'; cursor = g_utf8_next_char (cursor))
    if (g_unichar_iscntrl (g_utf8_get_char (cursor)) && *cursor != '\n' && *cursor != '\t')
      return crib_set_error_invalid (error, "%s must not contain the control character U+%04X",
                                     field, g_utf8_get_char (cursor));
  return true;
}

bool
terminal_send (json_object *panel, const char *text, json_object *keys, GError **error)
{
  json_object *params = json_object_new_object ();

  crib_json_set_string (params, "pane_id", panel_get_id (panel));
  crib_json_set_string (params, "text", text);
  if (keys != nullptr)
    json_object_object_add (params, "keys", json_object_get (keys));

  g_autoptr (json_object) response = herdr_request ("pane.send_input", params, nullptr, error);
  return response != nullptr;
}

char *
terminal_dup_key (const char *action, const char *fallback, GError **error)
{
  /* Pi also falls back to its default bindings if the file is unreadable. */
  g_autofree char *path = tool_dup_agent_path ("keybindings.json");
  g_autoptr (json_object) bindings = crib_json_load (path, nullptr);
  json_object *keys = crib_json_get (bindings, action, json_type_array);

  if (keys != nullptr && result_get_length (keys) == 0)
    {
      crib_set_error_failed (error, "%s binds no key to %s; add one", path, action);
      return nullptr;
    }

  json_object *key = keys != nullptr ? json_object_array_get_idx (keys, 0)
                                     : json_object_object_get (bindings, action);
  return g_strdup (json_object_get_string_len (key) > 0 ? json_object_get_string (key) : fallback);
}

bool
terminal_is_editor_empty (const char *screen)
{
  return g_regex_match_simple ("^─.*\\n *\\n─(?![\\s\\S]*^─)", screen, G_REGEX_MULTILINE, 0);
}
