/* terminal.h: reads a panel's screen and sends it input. */
#pragma once

#include "base/json.h"

/* Returns the last @lines of @panel as plain text. @source is "visible" or "recent". */
[[nodiscard]] char *terminal_read (json_object *panel,
                                   const char *source,
                                   gint64 lines,
                                   GError **error);

/* Sets @busy if Pi is working. Also checks the screen, since Herdr may report "idle" while Pi
 * retries or compacts.
 */
[[nodiscard]] bool terminal_check_busy (json_object *panel, bool *busy, GError **error);

/* Rejects @text, the value of @field, if it contains a control character other than LF or tab. */
[[nodiscard]] bool terminal_validate_text (const char *field, const char *text, GError **error);

/* Pastes @text, then presses @keys, an array of strings. Either may be nullptr. */
[[nodiscard]] bool terminal_send (json_object *panel,
                                  const char *text,
                                  json_object *keys,
                                  GError **error);

/* Returns the key that keybindings.json binds to Pi's @action, or else @fallback. */
[[nodiscard]] char *terminal_dup_key (const char *action, const char *fallback, GError **error);

/* Whether Pi's editor, the area between the last two horizontal borders of @screen, is empty. */
bool terminal_is_editor_empty (const char *screen);
