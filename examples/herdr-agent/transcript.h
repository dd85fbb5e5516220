/* transcript.h: the newest entries of a Pi session, read from its JSONL file.
 *
 * A session is a tree. Only the branch that ends at the last entry is read.
 */
#pragma once

#include "base/json.h"

typedef struct
{
  char *id; /* nullptr if there is no such message */
  char *text;
} Message;

/* Any member may be nullptr. */
typedef struct
{
  char *path;
  char *last_id;

  Message prompt; /* the newest user message */
  Message reply;  /* the newest assistant message with text */

  char *turn_id;    /* the assistant's newest entry, with or without text */
  char *turn_error; /* set if that turn failed */

  /* A call of the `ask` tool that has no result yet, as
   * {handoff, prompts: [{title, multiple, choices: [label], body?}]} with at least one prompt.
   */
  char *ask_id;
  json_object *ask;
} Transcript;

/* A nullptr @path, or a file that Pi has not written yet, gives an empty transcript. */
[[nodiscard]] Transcript *transcript_read (const char *path, GError **error);
void transcript_free (Transcript *transcript);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Transcript, transcript_free)
