/* elicitation.h: a tenant's open user prompts, as MCP elicitation in both eras.
 *
 * Each has an owner id: the id of the cell or direct call that is blocked on the response.
 */
#pragma once

#include "frontend/mcp/message.h"
#include "frontend/mcp/responder.h"
#include "runtime/runtime.h"

typedef struct CribElicitationQueue CribElicitationQueue;

/* A legacy client. Its address identifies it. */
typedef struct
{
  /* Returns the responder for a cancellation, or nullptr if the client is unreachable. */
  CribResponder *(*find_responder) (gpointer data);
  gpointer data;
} CribElicitationRecipient;

[[nodiscard]] CribElicitationQueue *crib_elicitation_queue_new (void);

/* The queue must be empty. */
void crib_elicitation_queue_free (CribElicitationQueue *queue);

void crib_elicitation_queue_add (CribElicitationQueue *queue,
                                 const char *owner_id,
                                 CribUserPrompt *prompt);

/* @on_changed runs from the main loop after prompts have been added or removed. An owner id has
 * one watcher, the first. The third function returns its @data, or nullptr.
 */
void crib_elicitation_queue_watch (CribElicitationQueue *queue,
                                   const char *owner_id,
                                   GDestroyNotify on_changed,
                                   gpointer data);
void crib_elicitation_queue_unwatch (CribElicitationQueue *queue,
                                     const char *owner_id,
                                     gpointer data);
gpointer crib_elicitation_queue_get_watcher (CribElicitationQueue *queue, const char *owner_id);

/* Dismisses the prompts of @owner_id that @capabilities do not cover. Returns whether any remain.
 */
bool crib_elicitation_queue_dismiss_unsupported (CribElicitationQueue *queue,
                                                 const char *owner_id,
                                                 CribClientCapabilities capabilities);

/* Legacy: each prompt is a request to the client, which is sent once to each @recipient. */
void crib_elicitation_queue_send_requests (CribElicitationQueue *queue,
                                           const char *owner_id,
                                           const CribElicitationRecipient *recipient,
                                           CribResponder *responder);
void crib_elicitation_queue_handle_response (CribElicitationQueue *queue,
                                             const CribElicitationRecipient *recipient,
                                             const CribRpcMessage *response);
void crib_elicitation_queue_remove_recipient (CribElicitationQueue *queue,
                                              const CribElicitationRecipient *recipient);

/* Stateless: the first writes the member `inputRequests`. The second applies the entries of
 * `inputResponses` whose keys the first has written.
 */
void crib_elicitation_queue_write_input_requests (GString *out,
                                                  CribElicitationQueue *queue,
                                                  const char *owner_id);
void crib_elicitation_queue_apply_input_responses (CribElicitationQueue *queue,
                                                   const char *owner_id,
                                                   CribSpan responses);

/* Responds to an upstream's form, and returns true, if @responses has the upstream's key. */
bool crib_elicitation_apply_early_response (CribUserPrompt *prompt, CribSpan responses);
