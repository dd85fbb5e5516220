/* client.h: the source of the tools that the client runs itself, by callback. */
#pragma once

#include "source/source.h"

typedef struct
{
  /* Sends @call to the client. Its result is later passed to crib_client_finish_call(). */
  void (*start) (guint32 id, CribCall *call, gpointer data);
  void (*cancel) (guint32 id, gpointer data);
} CribClientHandler;

[[nodiscard]] CribSource *crib_client_new (const CribClientHandler *handler, gpointer data);

/* Adds a reference to @tool, replacing any with its original name. Fails if a tool with another
 * original name has the same name.
 */
bool crib_client_add_tool (CribSource *source, CribTool *tool, GError **error);
void crib_client_remove_tool (CribSource *source, const char *original_name);
void crib_client_clear_tools (CribSource *source);

/* Replaces the groups whose tools the client has not added. @groups is a JSON object that maps each
 * to null while it is pending, or to the reason why it failed. The client bounds the pending time.
 */
void crib_client_set_absent_groups (CribSource *source, CribSpan groups);

/* Both ignore an @id that has been cancelled. @output replaces the output so far of that call. */
void crib_client_set_call_output (CribSource *source, guint32 id, CribSpan output);
void crib_client_finish_call (CribSource *source, guint32 id, const CribValue *result);
