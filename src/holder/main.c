/* toolcrib-holder: runs one shared MCP server until its last session has disconnected. See
 * mcp/shared/holder-protocol.h.
 */
#include "holder/multiplexer.h"
#include "os/private-socket.h"

#include <glib-unix.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

constexpr int LISTEN_FD = STDOUT_FILENO;

static gboolean
accept_sessions (int listen_fd, GIOCondition condition, gpointer multiplexer)
{
  for (int fd; (fd = crib_private_socket_accept (listen_fd)) >= 0;)
    crib_multiplexer_add_session (multiplexer, fd);
  return G_SOURCE_CONTINUE;
}

static void
serve_queued_and_open_sessions (CribMultiplexer *multiplexer)
{
  accept_sessions (LISTEN_FD, G_IO_IN, multiplexer);
  while (crib_multiplexer_has_sessions (multiplexer))
    g_main_context_iteration (nullptr, true);
}

int
main (int argc, char **argv)
{
  g_autoptr (GMappedFile) file = argc == 2 && g_str_equal (argv[1], CRIB_VERSION)
                                   ? g_mapped_file_new_from_fd (STDIN_FILENO, false, nullptr)
                                   : nullptr;

  if (file == nullptr)
    {
      fputs (CRIB_HOLDER_PROGRAM " is started by toolcrib " CRIB_VERSION ", not by hand.\n",
             stderr);
      return 2;
    }

  g_autoptr (GBytes) bytes = g_mapped_file_get_bytes (file);
  g_autoptr (GVariant) input =
    g_variant_ref_sink (g_variant_new_from_bytes (CRIB_HOLDER_INPUT_TYPE, bytes, false));
  g_autoptr (GVariant) serialized_settings = nullptr;
  const char *socket_path;

  g_variant_get (input, "(^&ayv)", &socket_path, &serialized_settings);
  signal (SIGPIPE, SIG_IGN);

  CribHolderSettings settings = crib_holder_settings_deserialize (serialized_settings);
  CribMultiplexer *multiplexer = crib_multiplexer_new (&settings);
  guint listen_watch = g_unix_fd_add (LISTEN_FD, G_IO_IN, accept_sessions, multiplexer);

  /* The session that starts the holder has already connected. */
  serve_queued_and_open_sessions (multiplexer);
  g_source_remove (listen_watch);
  crib_private_socket_stop_listening (LISTEN_FD, socket_path);
  serve_queued_and_open_sessions (multiplexer);

  crib_multiplexer_free (multiplexer);
  g_free ((gpointer) settings.argv);
  g_free ((gpointer) settings.envp);
  return 0;
}
