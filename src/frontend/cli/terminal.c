#include "frontend/cli/terminal.h"

#include "source/call.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <signal.h>
#include <unistd.h>

static const int interrupt_signals[] = { SIGINT, SIGTERM, SIGHUP };

struct CribTerminal
{
  GDestroyNotify on_interrupt;
  gpointer data;
  guint signal_watches[G_N_ELEMENTS (interrupt_signals)];

  int tty;                        /* -1 until the first prompt */
  CribAsyncWriter *tty_writer;    /* for `tty` */
  CribAsyncWriter *stdout_writer; /* borrowed; nullptr unless it writes to the same terminal */
  GQueue prompts;                 /* of QueuedPrompt; the head is displayed */
  guint tty_watch;
  guint next_prompt_idle;
};

typedef struct
{
  CribTerminal *terminal;
  CribUserPrompt *prompt;
} QueuedPrompt;

static gboolean
on_signal (gpointer data)
{
  CribTerminal *terminal = data;

  terminal->on_interrupt (terminal->data);
  return G_SOURCE_CONTINUE;
}

/* Whether the signal is ignored, as SIGHUP is under nohup. */
static bool
is_signal_ignored (int signal_number)
{
  struct sigaction action;

  return sigaction (signal_number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

CribTerminal *
crib_terminal_new (GDestroyNotify on_interrupt, gpointer data)
{
  CribTerminal *terminal = g_new (CribTerminal, 1);

  *terminal = (CribTerminal){ .on_interrupt = on_interrupt, .data = data, .tty = -1 };
  for (gsize i = 0; i < G_N_ELEMENTS (interrupt_signals); i++)
    if (!is_signal_ignored (interrupt_signals[i]))
      terminal->signal_watches[i] = g_unix_signal_add (interrupt_signals[i], on_signal, terminal);
  return terminal;
}

void
crib_terminal_free (CribTerminal *terminal)
{
  for (gsize i = 0; i < G_N_ELEMENTS (interrupt_signals); i++)
    g_clear_handle_id (&terminal->signal_watches[i], g_source_remove);
  g_clear_handle_id (&terminal->next_prompt_idle, g_source_remove);
  g_clear_pointer (&terminal->tty_writer, crib_async_writer_free);
  if (terminal->tty >= 0)
    close (terminal->tty);
  g_free (terminal);
}

void
crib_terminal_set_stdout_writer (CribTerminal *terminal, CribAsyncWriter *writer)
{
  /* tcgetpgrp() succeeds only on the controlling terminal. */
  terminal->stdout_writer = tcgetpgrp (STDOUT_FILENO) >= 0 ? writer : nullptr;
}

static void remove_prompt (gpointer data);

/* Whether @line is @word or its initial, in any case. */
static bool
matches_choice (const char *line, const char *word)
{
  return g_ascii_strcasecmp (line, word) == 0
         || (g_ascii_tolower (line[0]) == word[0] && line[1] == '\0');
}

static gboolean
on_tty_readable (int tty, GIOCondition condition, gpointer data)
{
  QueuedPrompt *queued = data;
  CribUserPrompt *prompt = queued->prompt;
  char line[256] = "";
  CribPromptResponse response =
    read (tty, line, sizeof line - 1) > 0 ? CRIB_PROMPT_DECLINED : CRIB_PROMPT_UNANSWERED;

  g_strstrip (line);
  remove_prompt (queued);
  for (CribApprovalScope scope = CRIB_APPROVAL_ONCE; scope <= CRIB_APPROVAL_SESSION; scope++)
    if (crib_call_offers_scope (crib_user_prompt_get_call (prompt), scope)
        && matches_choice (
          line, scope == CRIB_APPROVAL_ONCE ? "yes" : crib_approval_scope_get_name (scope)))
      {
        crib_user_prompt_approve (prompt, scope);
        return G_SOURCE_REMOVE;
      }
  crib_user_prompt_respond (prompt, response, CRIB_SPAN_NONE);
  return G_SOURCE_REMOVE;
}

static void
show_first_prompt (CribTerminal *terminal)
{
  QueuedPrompt *queued = g_queue_peek_head (&terminal->prompts);

  if (queued == nullptr || terminal->tty_watch != 0)
    return;

  CribAsyncWriter *writer = terminal->stdout_writer ?: terminal->tty_writer;
  crib_async_writer_add (writer, crib_span (crib_user_prompt_get_message (queued->prompt)));
  if (crib_call_offers_scope (crib_user_prompt_get_call (queued->prompt), CRIB_APPROVAL_CELL))
    crib_async_writer_add (writer,
                           crib_span ("\ny allows it once, c for this cell, s for this session."));
  crib_async_writer_add (writer, crib_span ("\n[y/N] "));
  crib_async_writer_flush (writer, 0);
  terminal->tty_watch = g_unix_fd_add (terminal->tty, G_IO_IN, on_tty_readable, queued);
}

static void
on_next_prompt_idle (gpointer data)
{
  CribTerminal *terminal = data;

  terminal->next_prompt_idle = 0;
  show_first_prompt (terminal);
}

/* The next prompt is shown from the main loop, because a grant may be about to withdraw it. */
static void
remove_prompt (gpointer data)
{
  g_autofree QueuedPrompt *queued = data;
  CribTerminal *terminal = queued->terminal;

  if (g_queue_peek_head (&terminal->prompts) == queued)
    g_clear_handle_id (&terminal->tty_watch, g_source_remove);
  g_queue_remove (&terminal->prompts, queued);
  if (terminal->next_prompt_idle == 0)
    terminal->next_prompt_idle = g_idle_add_once (on_next_prompt_idle, terminal);
}

void
crib_terminal_show_prompt (CribTerminal *terminal, CribUserPrompt *prompt)
{
  if (terminal->tty < 0)
    terminal->tty = open ("/dev/tty", O_RDWR | O_CLOEXEC);

  /* A background job has a terminal too, but reading from it would raise SIGTTIN. */
  if (terminal->tty < 0 || tcgetpgrp (terminal->tty) != getpgrp ()
      || crib_user_prompt_get_form (prompt).data != nullptr)
    {
      crib_user_prompt_respond (prompt, CRIB_PROMPT_UNANSWERED, CRIB_SPAN_NONE);
      return;
    }

  if (terminal->tty_writer == nullptr)
    terminal->tty_writer = crib_async_writer_new (terminal->tty, nullptr, nullptr);

  QueuedPrompt *queued = g_new (QueuedPrompt, 1);
  *queued = (QueuedPrompt){ terminal, prompt };
  crib_user_prompt_set_withdraw_handler (prompt, remove_prompt, queued);
  g_queue_push_tail (&terminal->prompts, queued);
  show_first_prompt (terminal);
}
