/* teardown.h: the last requests to an HTTP server, which outlive their transport. */
#pragma once

#include <glib.h>

typedef struct CribTeardown CribTeardown;

[[nodiscard]] CribTeardown *crib_teardown_new (const char *url);

/* Adds a POST of @body, or a DELETE if it is nullptr. Takes ownership of @headers. */
void crib_teardown_add_request (CribTeardown *teardown, GStrv headers, GBytes *body);

/* Sends the requests in turn, without blocking, and then frees @teardown. Stops at the first
 * request without a response.
 */
void crib_teardown_start (CribTeardown *teardown);

/* Make crib_teardown_wait_all() also wait for another request, which must have a timeout. */
void crib_teardown_hold (void);
void crib_teardown_release (void);

/* Runs the main loop until every teardown has ended. Only for a process that is about to exit. */
void crib_teardown_wait_all (void);
