#include "http/server/early-response.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <microhttpd.h>

constexpr gint64 LINGER_TIMEOUT_US = 10 * G_TIME_SPAN_SECOND;

static gboolean
discard_input (int fd, GIOCondition condition, gpointer source)
{
  char buffer[64 * 1024];

  if (recv (fd, buffer, sizeof buffer, MSG_DONTWAIT) > 0
      && g_get_monotonic_time () < g_source_get_ready_time (source))
    return G_SOURCE_CONTINUE;
  close (fd);
  return G_SOURCE_REMOVE;
}

static void
append_header (gpointer name, gpointer value, gpointer out)
{
  g_string_append_printf (out, "%s: %s\r\n", (char *) name, (char *) value);
}

void
crib_send_early_response (int fd, guint status, GHashTable *headers, const char *reason)
{
  g_autoptr (GString) response = g_string_new (nullptr);

  g_string_printf (response, "HTTP/1.1 %u %s\r\n", status, MHD_get_reason_phrase_for (status));
  g_hash_table_foreach (headers, append_header, response);
  g_string_append_printf (response,
                          "Connection: close\r\nContent-Type: text/plain; charset=utf-8\r\n"
                          "Content-Length: %zu\r\n\r\n%s\n",
                          strlen (reason) + 1, reason);
  send (fd, response->str, response->len, MSG_DONTWAIT | MSG_NOSIGNAL);

  int duplicate = fcntl (fd, F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0)
    return;

  g_autoptr (GSource) source = g_unix_fd_source_new (duplicate, G_IO_IN);
  shutdown (duplicate, SHUT_WR);
  g_source_set_ready_time (source, g_get_monotonic_time () + LINGER_TIMEOUT_US);
  g_source_set_callback (source, G_SOURCE_FUNC (discard_input), source, nullptr);
  g_source_attach (source, nullptr);
}
