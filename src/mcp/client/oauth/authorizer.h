/* authorizer.h: provides the access token of one server, and refreshes it.
 *
 * The store is read for each request, so another process's login, refresh or logout applies at
 * once. A refresh token may be valid only once. So one process refreshes, under the store's lock,
 * and the others adopt its result. A refresh that has been sent always runs until it is saved.
 */
#pragma once

#include "base/redactor.h"
#include "mcp/client/oauth/options.h"

typedef struct CribAuthorizer CribAuthorizer;

/* Adds every token that it reads or receives to @redactor, until crib_authorizer_close(). */
[[nodiscard]] CribAuthorizer *crib_authorizer_new (CribOAuthOptions *options,
                                                   CribRedactor *redactor);
CribAuthorizer *crib_authorizer_ref (CribAuthorizer *self);
void crib_authorizer_unref (CribAuthorizer *self);

/* Releases the redactor and the reference of crib_authorizer_new(). */
void crib_authorizer_close (CribAuthorizer *self);

/* Reads the store, and returns the value of the Authorization header, or nullptr. */
[[nodiscard]] char *crib_authorizer_dup_header (CribAuthorizer *self);

/* These two apply to the token that was read last. */
bool crib_authorizer_can_refresh (const CribAuthorizer *self);
bool crib_authorizer_is_expiring (const CribAuthorizer *self);

typedef struct
{
  /* Runs once, from the main loop. Without @error, the token has been replaced or removed. */
  void (*on_refreshed) (const GError *error, gpointer data);
  gpointer data;
  GList link; /* private; initialize it to zero */
} CribRefreshWaiter;

/* Starts a refresh, or joins the running one. Borrows @waiter until its callback or cancellation.
 */
void crib_authorizer_await_refresh (CribAuthorizer *self, CribRefreshWaiter *waiter);

/* Has no effect unless @waiter is waiting. */
void crib_authorizer_cancel_wait (CribAuthorizer *self, CribRefreshWaiter *waiter);

/* Records that the server requires a login. @header is its WWW-Authenticate, or nullptr. */
void crib_authorizer_record_challenge (CribAuthorizer *self, const char *header);

/* Returns true once after a recorded challenge, when the store has a newer token. */
bool crib_authorizer_take_new_login (CribAuthorizer *self);
