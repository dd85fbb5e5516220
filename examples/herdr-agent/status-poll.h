/* status-poll.h: polls an agent until it is idle or blocked. */
#pragma once

#include "agent.h"

static constexpr int POLL_DEFAULT_TIMEOUT_MS = 300000;

/* The InputField for `timeout_ms`. */
#define POLL_TIMEOUT_FIELD(variable)                                                               \
  { "timeout_ms", .integer = (variable), .minimum = 1, .maximum = 1800000 }

/* The input that the caller has just sent. Herdr's status lags, so an idle agent has not finished
 * until its session records a response to that input.
 */
typedef enum : guint8
{
  POLL_WITHOUT_INPUT,
  POLL_AFTER_MESSAGE,
  POLL_AFTER_ANSWER,
} PollTrigger;

/* Polls the agent whose earlier snapshot is @initial, and fills in @result. After @timeout_ms it
 * sets `timed_out` and succeeds. A turn that fails during polling is an error.
 */
[[nodiscard]] bool poll_status (const Agent *initial,
                                PollTrigger trigger,
                                gint64 timeout_ms,
                                json_object *result,
                                GError **error);
