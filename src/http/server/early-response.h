/* early-response.h: rejects a request whose body has not been read.
 *
 * libmicrohttpd cannot respond during an upload. Before one, it responds but closes the socket
 * with unread input, and the resulting reset can make the client discard the response.
 */
#pragma once

#include <glib.h>

/* Writes @status, @headers and the plain text @reason to @fd, which the caller then closes. The
 * main loop discards the input of a duplicate of @fd until EOF or a timeout, and then closes it.
 */
void crib_send_early_response (int fd, guint status, GHashTable *headers, const char *reason);
