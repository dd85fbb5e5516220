/* callback.h: the loopback listener that receives the browser's redirect (RFC 8252, 7.3). */
#pragma once

#include <glib.h>

typedef struct CribCallback CribCallback;

/* Runs from the main loop. Returns the borrowed error to show in the browser, or nullptr. */
typedef const GError *(*CribRedirectFunc) (const char *url, gpointer data);

/* Listens at the valid loopback @url. If that has no port, it uses @port, or any if that is 0. */
[[nodiscard]] CribCallback *crib_callback_open (const char *url,
                                                guint16 port,
                                                CribRedirectFunc on_redirect,
                                                gpointer data,
                                                GError **error);

/* Returns @url as it was given, with the port added if it had none. */
const char *crib_callback_get_redirect_uri (const CribCallback *callback);

/* Also closes the browser's idle connections. */
void crib_callback_free (CribCallback *callback);
