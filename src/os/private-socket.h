/* private-socket.h: a Unix socket that only one user can reach, whose server starts on demand.
 *
 * Its directory must be closed to other users, and both ends check the peer's user id.
 */
#pragma once

#include <glib.h>

/* Starts a process that accepts connections on the borrowed @listen_fd. */
typedef bool (*CribSocketServerFunc) (int listen_fd, gpointer data, GError **error);

/* Returns a non-blocking connection to @path. If nothing listens there, it creates the directory
 * and the socket, and calls @start_server; of concurrent callers, only one does. Returns -1 without
 * setting @error if it would have to wait for another process, and should be called again.
 */
int crib_private_socket_connect (const char *path,
                                 CribSocketServerFunc start_server,
                                 gpointer data,
                                 GError **error);

/* Returns the next connection of this user, or -1 if there is none. It does not block. */
int crib_private_socket_accept (int listen_fd);

/* Removes @path and refuses new connections. The queued ones can still be accepted. */
void crib_private_socket_stop_listening (int listen_fd, const char *path);
