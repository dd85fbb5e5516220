/* agent.h: the state of another Pi agent, from its Herdr panel and its session file. */
#pragma once

#include "panel.h"
#include "transcript.h"

#define AGENT_SESSION_REMEDY                                                                       \
  "ask the user to run `herdr integration install pi` and restart that Pi without --no-session"

/* A snapshot of one agent.
 *
 * Herdr reports the session file only after `herdr integration install pi`, and not for `pi
 * --no-session`. Without that file, `transcript` is empty and `screen` is set instead.
 */
typedef struct
{
  json_object *panel;
  Transcript *transcript;
  char *screen;
} Agent;

/* Returns the agent that @target identifies; see panel_resolve(). */
[[nodiscard]] Agent *agent_find (const char *target, GError **error);

/* Like agent_find(), but rejects the calling agent, which is blocked until this tool returns. */
[[nodiscard]] Agent *agent_find_other (const char *target, GError **error);

/* Returns a new snapshot of @agent. */
[[nodiscard]] Agent *agent_refresh (const Agent *agent, GError **error);

void agent_free (Agent *agent);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Agent, agent_free)

/* Sets `pane` and `status` in @result, and `ask` if @agent is blocked on an `ask` call. */
void agent_report (const Agent *agent, json_object *result);

/* Sets `text` in @result to @text, which may be nullptr, and `truncated` if it is too long. */
void agent_report_text (const char *text, json_object *result);

/* Sets `text` in @result to the newest reply of @agent. Without a session file, sets it to the
 * screen, and adds a `note` with the remedy.
 */
void agent_report_reply (const Agent *agent, json_object *result);
