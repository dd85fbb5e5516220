#include "dialog.h"

#include "common/result.h"

/* The tab bar follows the dialog's top border. It has one tab per prompt, marked ■ if answered, and
 * a final tab, which is "Resume" in a handoff.
 */
#define TAB_BAR_PATTERN "^─+\\n +(?:[■□] \\d+ +)+(?:Review|Resume)\\b.*$"

/* Captures the heading and the first row's label, if no tab is answered and that row is focused.
 * The first row follows a blank line, after the prompt's indented body. A label wider than the
 * panel ends in "...".
 */
#define INITIAL_STATE_PATTERN                                                                      \
  "\\A─+\\n[^■\\n]*\\n((?s).*?)^ Choose (?:one|any that apply) *\\n"                               \
  "(?> {3}.*\\n| *\\n)*? *\\n> {3}(.*?)(?:\\.{3})? *$"

/* Returns the start of the last `ask` dialog in @screen, or nullptr. */
static const char *
find_ask_dialog (const char *screen)
{
  g_autoptr (GRegex) regex = g_regex_new (TAB_BAR_PATTERN, G_REGEX_MULTILINE, 0, nullptr);
  g_autoptr (GMatchInfo) match = nullptr;
  int offset = -1;

  for (g_regex_match (regex, screen, 0, &match); g_match_info_matches (match);
       g_match_info_next (match, nullptr))
    g_match_info_fetch_pos (match, 0, &offset, nullptr);
  return offset >= 0 ? screen + offset : nullptr;
}

bool
dialog_is_ask_open (const char *screen)
{
  return find_ask_dialog (screen) != nullptr;
}

bool
dialog_is_any_open (const char *screen)
{
  return dialog_is_ask_open (screen)
         || g_regex_match_simple ("^ ↑↓ navigate  ", screen, G_REGEX_MULTILINE, 0);
}

/* Wrapping may insert a line break anywhere, so texts are compared without whitespace. */
static char *
dup_without_whitespace (const char *text)
{
  g_auto (GStrv) parts = g_regex_split_simple ("\\s+", text, 0, 0);

  return g_strjoinv ("", parts);
}

bool
dialog_is_initial_state (const char *screen, json_object *ask)
{
  const char *dialog = find_ask_dialog (screen);
  g_autoptr (GRegex) regex = g_regex_new (INITIAL_STATE_PATTERN, G_REGEX_MULTILINE, 0, nullptr);
  g_autoptr (GMatchInfo) match = nullptr;

  if (dialog == nullptr || !g_regex_match (regex, dialog, 0, &match))
    return false;

  json_object *prompt = json_object_array_get_idx (json_object_object_get (ask, "prompts"), 0);
  json_object *choices = json_object_object_get (prompt, "choices");
  const char *first_label = result_get_length (choices) > 0
                              ? json_object_get_string (json_object_array_get_idx (choices, 0))
                              : DIALOG_OTHER_LABEL;
  g_autofree char *heading =
    g_strconcat (crib_json_get_boolean (ask, "handoff", false) ? "Human action needed" : "",
                 crib_json_get_string (prompt, "title"), nullptr);
  g_autofree char *expected_heading = dup_without_whitespace (heading);
  g_auto (GStrv) groups = g_match_info_fetch_all (match);
  g_autofree char *actual_heading = dup_without_whitespace (groups[1]);

  return g_str_equal (actual_heading, expected_heading)
         && g_str_has_prefix (first_label, groups[2]);
}
