/* approval.h: asks the user whether a call may run, and remembers the tools that they have granted.
 */
#pragma once

#include "base/redactor.h"
#include "source/call.h"

/* The tools that are granted to one cell or one session. Reference-counted. */
[[nodiscard]] CribGrants *crib_grants_new (void);
void crib_grants_unref (CribGrants *grants);

/* Whether the tool of @call is granted to its cell or session. */
bool crib_approval_is_granted (CribCall *call);

typedef void (*CribApprovedFunc) (CribCall *call, gpointer data);

/* Prompts the user. Fails @call, or calls @on_approved once the user accepts this prompt or grants
 * the tool in another. Either may happen before this returns.
 */
void crib_approval_request (CribCall *call,
                            const CribRedactor *redactor,
                            CribApprovedFunc on_approved,
                            gpointer data);
