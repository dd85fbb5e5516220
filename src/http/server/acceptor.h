/* acceptor.h: a listening TCP socket.
 *
 * libmicrohttpd's own accept loop spins on EMFILE if it has no connections, and otherwise stops
 * until one closes, even if another part of the process has released descriptors.
 */
#pragma once

#include <gio/gio.h>
#include <sys/socket.h>

typedef struct CribAcceptor CribAcceptor;

/* Takes ownership of the non-blocking @fd. */
typedef void (*CribAcceptFunc) (int fd,
                                const struct sockaddr *address,
                                guint address_length,
                                gpointer data);

/* Listens on the first address of @host, and sets @url to "http://ADDRESS:PORT". */
[[nodiscard]] CribAcceptor *crib_acceptor_new (const char *host,
                                               guint16 port,
                                               CribAcceptFunc on_accept,
                                               gpointer data,
                                               char **url,
                                               GError **error);

/* Accepted connections stay open. */
void crib_acceptor_free (CribAcceptor *acceptor);
