/* sockets.h: the TCP and UDP sockets on one local port, from Linux's /proc. */
#pragma once

#include <glib.h>
#include <netinet/in.h>

typedef struct
{
  char address[INET6_ADDRSTRLEN];
  guint port;
  bool is_unset; /* the address and port are both zero */
} SocketAddress;

typedef struct
{
  const char *protocol; /* tcp4, tcp6, udp4 or udp6 */
  const char *state;
  bool is_listener;
  SocketAddress local, remote;
  guint uid;
  guint64 inode;  /* 0 if no descriptor refers to it, as in time_wait */
  GArray *owners; /* of GPid, in the order of /proc; empty until sockets_find_owners() */
} Socket;

/* Returns an array of Socket for @port, listeners first. Adds a string to @diagnostics for each
 * unreadable table, and fails if all are unreadable.
 */
[[nodiscard]] GArray *sockets_read (const char *proc,
                                    guint port,
                                    GPtrArray *diagnostics,
                                    GError **error);

void sockets_find_owners (const char *proc, GArray *sockets, GPtrArray *diagnostics);
