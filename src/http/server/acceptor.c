#include "http/server/acceptor.h"

#include <glib-unix.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

constexpr guint RETRY_DELAY_MS = 100;

struct CribAcceptor
{
  GSocket *socket;
  CribAcceptFunc on_accept;
  gpointer data;
  guint source; /* the socket watch, or the retry timer */
};

static void watch_socket (gpointer data);

static gboolean
on_readable (int listen_fd, GIOCondition condition, gpointer data)
{
  CribAcceptor *acceptor = data;
  struct sockaddr_storage address;
  socklen_t length = sizeof address;
  int fd = accept4 (listen_fd, (struct sockaddr *) &address, &length, SOCK_CLOEXEC | SOCK_NONBLOCK);

  if (fd >= 0)
    {
      acceptor->on_accept (fd, (struct sockaddr *) &address, length, acceptor->data);
      return G_SOURCE_CONTINUE;
    }

  /* After EMFILE the socket stays readable, so an immediate retry would be a busy loop. */
  acceptor->source = g_timeout_add_once (RETRY_DELAY_MS, watch_socket, acceptor);
  return G_SOURCE_REMOVE;
}

static void
watch_socket (gpointer data)
{
  CribAcceptor *acceptor = data;

  acceptor->source =
    g_unix_fd_add (g_socket_get_fd (acceptor->socket), G_IO_IN, on_readable, acceptor);
}

static GSocket *
open_socket (const char *host, guint16 port, GError **error)
{
  g_autoptr (GSocketConnectable) name = g_network_address_new (host, port);
  g_autoptr (GSocketAddressEnumerator) addresses = g_socket_connectable_enumerate (name);

  /* A client that tries only one address for "localhost" uses IPv4. */
  g_autoptr (GSocketAddress) address =
    g_str_equal (host, "localhost") ? g_inet_socket_address_new_from_string ("127.0.0.1", port)
                                    : g_socket_address_enumerator_next (addresses, nullptr, error);
  if (address == nullptr)
    return nullptr;

  g_autoptr (GSocket) socket = g_socket_new (g_socket_address_get_family (address),
                                             G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, error);
  if (socket == nullptr)
    return nullptr;

  g_socket_set_blocking (socket, false);
  g_socket_set_listen_backlog (socket, SOMAXCONN);

  /* Connections inherit TCP_NODELAY, without which a body or event would wait for an ACK. */
  if (!g_socket_set_option (socket, IPPROTO_TCP, TCP_NODELAY, 1, error)
      || !g_socket_bind (socket, address, true, error) || !g_socket_listen (socket, error))
    return nullptr;
  return g_steal_pointer (&socket);
}

CribAcceptor *
crib_acceptor_new (const char *host,
                   guint16 port,
                   CribAcceptFunc on_accept,
                   gpointer data,
                   char **url,
                   GError **error)
{
  GSocket *socket = open_socket (host, port, error);

  if (socket == nullptr)
    return nullptr;

  g_autoptr (GSocketAddress) bound = g_socket_get_local_address (socket, nullptr);
  g_autofree char *authority = g_socket_connectable_to_string (G_SOCKET_CONNECTABLE (bound));
  *url = g_strconcat ("http://", authority, nullptr);

  CribAcceptor *acceptor = g_new (CribAcceptor, 1);
  *acceptor = (CribAcceptor){ socket, on_accept, data };
  watch_socket (acceptor);
  return acceptor;
}

void
crib_acceptor_free (CribAcceptor *acceptor)
{
  g_source_remove (acceptor->source);
  g_object_unref (acceptor->socket);
  g_free (acceptor);
}
