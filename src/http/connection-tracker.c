#include "http/connection-tracker.h"

#define CONNECTION_KEY "toolcrib-connection"

constexpr GTimeSpan MAX_IDLE_TIME = G_TIME_SPAN_SECOND;

typedef struct
{
  guint64 id; /* libsoup's */
  GSocket *socket;
  guint message_count; /* may exceed 1 with HTTP/2 */
  gint64 idle_start_time;
  GList link; /* in idle_connections while message_count is 0 */
} Connection;

/* The process has one SoupSession, within which the ids are unique. */
static GHashTable *connections; /* by id */
static GQueue idle_connections; /* the longest idle first */

static void
connection_free (gpointer data)
{
  Connection *connection = data;

  g_clear_object (&connection->socket);
  g_free (connection);
}

static void
release_connection (gpointer data)
{
  Connection *connection = data;

  g_assert (connection->message_count > 0);
  if (--connection->message_count > 0)
    return;
  connection->idle_start_time = g_get_monotonic_time ();
  g_queue_push_tail_link (&idle_connections, &connection->link);
}

/* Counts @message as a user of its current connection, and no longer of any previous one. */
static Connection *
acquire_connection (SoupMessage *message)
{
  guint64 id = soup_message_get_connection_id (message);
  Connection *connection = g_hash_table_lookup (connections, &id);

  if (connection == nullptr)
    {
      connection = g_new (Connection, 1);
      *connection = (Connection){ id, .link.data = connection };
      g_hash_table_insert (connections, &connection->id, connection);
    }
  else if (connection->message_count == 0)
    g_queue_unlink (&idle_connections, &connection->link);
  connection->message_count++;
  g_object_set_data_full (G_OBJECT (message), CONNECTION_KEY, connection, release_connection);
  return connection;
}

static void
on_network_event (SoupMessage *message, GSocketClientEvent event, GIOStream *stream, gpointer data)
{
  if (event == G_SOCKET_CLIENT_CONNECTED)
    g_set_object (&acquire_connection (message)->socket,
                  g_socket_connection_get_socket (G_SOCKET_CONNECTION (stream)));
}

static void
on_starting (SoupMessage *message, gpointer data)
{
  acquire_connection (message);
}

/* libsoup discards an idle connection whose socket is not connected. It may already have closed the
 * socket, so errors are ignored.
 */
static void
shut_down_expired_connections (void)
{
  gint64 now = g_get_monotonic_time ();

  for (Connection *connection; (connection = g_queue_peek_head (&idle_connections)) != nullptr
                               && now - connection->idle_start_time > MAX_IDLE_TIME;)
    {
      g_queue_unlink (&idle_connections, &connection->link);
      if (connection->socket != nullptr)
        g_socket_shutdown (connection->socket, true, true, nullptr);
      g_hash_table_remove (connections, &connection->id);
    }
}

void
crib_connection_tracker_add (SoupMessage *message)
{
  if (connections == nullptr)
    connections = g_hash_table_new_full (g_int64_hash, g_int64_equal, nullptr, connection_free);
  shut_down_expired_connections ();
  g_signal_connect (message, "network-event", G_CALLBACK (on_network_event), connections);
  g_signal_connect (message, "starting", G_CALLBACK (on_starting), connections);
}

void
crib_connection_tracker_release (SoupMessage *message)
{
  g_signal_handlers_disconnect_by_data (message, connections);
  g_object_set_data (G_OBJECT (message), CONNECTION_KEY, nullptr);
}
