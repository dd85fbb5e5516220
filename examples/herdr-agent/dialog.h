/* dialog.h: recognizes dialogs in the text of a Pi panel's screen. */
#pragma once

#include "base/json.h"

#define DIALOG_OTHER_LABEL "Other/rephrase"

/* Whether @screen shows any tab of the dialog of pi-ask's `ask` tool. */
bool dialog_is_ask_open (const char *screen);

/* Whether @screen shows that dialog or one of Pi's selectors, such as a permission prompt. */
bool dialog_is_any_open (const char *screen);

/* Whether @screen shows the dialog for @ask (see transcript.h) before any input: on its first tab,
 * with the first row focused and no prompt answered.
 */
bool dialog_is_initial_state (const char *screen, json_object *ask);
