/* terminal.h: signals and user prompts while a subcommand iterates the main loop. */
#pragma once

#include "os/async-writer.h"
#include "source/user-prompt.h"

typedef struct CribTerminal CribTerminal;

/* Until it is freed, SIGINT, SIGTERM and SIGHUP call @on_interrupt from the loop, unless they were
 * ignored.
 */
[[nodiscard]] CribTerminal *crib_terminal_new (GDestroyNotify on_interrupt, gpointer data);

/* If stdout is the controlling terminal, prompts are queued in @writer, after earlier output. */
void crib_terminal_set_stdout_writer (CribTerminal *terminal, CribAsyncWriter *writer);
void crib_terminal_free (CribTerminal *terminal);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribTerminal, crib_terminal_free)

/* Shows prompts on the controlling terminal, one at a time. Without a terminal, or for a form, the
 * response is CRIB_PROMPT_UNANSWERED. */
void crib_terminal_show_prompt (CribTerminal *terminal, CribUserPrompt *prompt);
