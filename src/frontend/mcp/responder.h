/* responder.h: sends messages to the client that sent a message, on any transport. */
#pragma once

#include <glib.h>

typedef struct CribResponder CribResponder;

/* The functions take ownership of their message, and do not call back into the server. */
struct CribResponder
{
  /* Sends a notification or a server-initiated request before the response. */
  void (*send_message) (CribResponder *responder, GString *message);

  /* Called exactly once for each message received, and may free @responder. @response is nullptr
   * if none is due. @rejection_code is the error code of a message that was not served, else 0.
   */
  void (*send_response) (CribResponder *responder, GString *response, int rejection_code);

  /* Whether the output backlog is so large that progress notifications should be dropped. */
  bool (*is_congested) (CribResponder *responder);

  /* Optional. Runs if the client disconnects first; send_response() must still be called. */
  GDestroyNotify on_disconnect;
  gpointer data;

  gsize max_response_bytes; /* a larger response is replaced by an error; 0 for no limit */
};
