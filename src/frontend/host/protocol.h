/* protocol.h: the frames between `toolcrib host` and the JS client, on standard input and output.
 *
 * The protocol is private: js/wire.ts implements the client side, and the two ship together.
 */
#pragma once

#include <glib.h>

typedef enum : guint8
{
  /* From the client. head: a JSON object with `method`; body: opaque, such as exec's code;
   * id: 0 if no result is expected.
   */
  CRIB_CLIENT_REQUEST,

  /* From the host. head: a JSON object with `event`; id: the related request, or 0. */
  CRIB_CLIENT_EVENT,

  /* From the host. head: the cell id, a space and the tool name; flags and body: the input. */
  CRIB_CLIENT_CALL,

  /* From the host. body: {cellId, tool, input, message, scopes}. The response is the JSON true or
   * false, one of `scopes` as text, or empty.
   */
  CRIB_CLIENT_PROMPT,

  /* From either side: the result of the request or call with this id. flags: a CribValueKind;
   * head: an error's details; body: the value.
   */
  CRIB_CLIENT_RESULT,

  /* From the client: completes a request early. From the host: cancels a call. */
  CRIB_CLIENT_CANCEL,

  /* RESULT and CANCEL for a prompt, because prompts have a separate id sequence. */
  CRIB_CLIENT_PROMPT_RESPONSE,
  CRIB_CLIENT_PROMPT_CANCEL,

  /* From the client. body: the end of the output so far of the call with this id. */
  CRIB_CLIENT_CALL_OUTPUT,
} CribClientFrame;
