/* reply.h: the reply to an exec or a wait, as the model receives it. */
#pragma once

#include "base/redactor.h"
#include "cell/record.h"
#include "runtime/instructions.h"

/* Borrowed for the duration of the callback. */
typedef struct
{
  CribStatus status;
  const char *cell_id; /* "" if no cell started */
  const char *error;   /* set if and only if it failed; within the budget */

  /* The whole reply: the status line, notifications, the script's output, the error, diagnostics.
   */
  const CribItem *items;
  gsize item_count;

  /* Which of the items are the script's output. */
  gsize first_output, output_count;

  /* The tools that the cell has called so far, each once; ends with nullptr. */
  const char *const *tools;
} CribReply;

typedef void (*CribReplyFunc) (const CribReply *reply, gpointer data);

constexpr gsize CRIB_UTF16_UNITS_PER_TOKEN = 4;

/* The size limits of a reply. */
typedef struct
{
  gint64 tokens;
  bool is_clamped;     /* more was requested */
  bool limits_error;   /* to an excerpt, since recall() has all of it */
  bool resizes_images; /* as in CribSessionHandler */

  /* Optional. A delivered reply ends with those that are queued, which have their own limit. */
  CribInstructions *instructions;
} CribBudget;

/* Calls @func with the reply for @record: its state, and the output that is not delivered yet.
 * Secrets are redacted before anything is truncated.
 */
void crib_reply_compose (const CribRecord *record,
                         const CribRedactor *redactor,
                         CribBudget budget,
                         CribReplyFunc func,
                         gpointer data);

/* The same, but it marks the output and the final status as delivered in @record. */
void crib_reply_deliver (CribRecord *record,
                         const CribRedactor *redactor,
                         CribBudget budget,
                         CribReplyFunc func,
                         gpointer data);

/* Calls @func with a reply that has no output: a failure with @error, or else just the status. */
void crib_reply_compose_empty (const char *cell_id,
                               const char *error,
                               const CribRedactor *redactor,
                               CribReplyFunc func,
                               gpointer data);

/* Appends the items as a JSON array of {type: "text", text} and {type: "image", mimeType, data},
 * which is MCP's content as well as Pi's. No element is blank: a provider would reject that, and
 * with it every later request of the conversation.
 */
void crib_reply_append_content (GString *out, const CribReply *reply);

/* Appends one element of such an array. */
void crib_reply_append_item (GString *out, const CribItem *item);

/* Appends {status, cellId, error, firstOutput, outputCount, tools, content}. Unless it is
 * @for_model, the content keeps each blank item.
 */
void crib_reply_append_json (GString *out, const CribReply *reply, bool for_model);

/* Returns the size of the items' texts and Base64 images. */
gsize crib_reply_count_bytes (const CribReply *reply);
