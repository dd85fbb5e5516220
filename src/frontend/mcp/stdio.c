/* stdio.c: the stdio transport, with one message per line. */
#include "frontend/mcp/endpoint.h"

#include "frontend/mcp/dispatch.h"
#include "frontend/mcp/peer.h"
#include "mcp/protocol/line-framing.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

/* The time that open requests get after EOF on stdin, so that a pipeline receives its responses.
 * Clients send SIGTERM after two seconds.
 */
constexpr guint GRACE_PERIOD_MS = 1000;
constexpr int DRAIN_TIMEOUT_MS = 500;

/* While more output than this is unread, no request is read and no progress is sent. */
constexpr gsize MAX_BACKLOG_BYTES = 16 << 20;

/* The TypeScript SDK closes when it has buffered 10 MiB, which includes the rest of a 64 KiB read.
 */
constexpr gsize MAX_RESPONSE_BYTES = (10 << 20) - (64 << 10);

typedef struct
{
  CribEndpoint endpoint;
  CribResponder responder; /* shared by all messages */
  CribTenant *tenant;
  CribPeer *peer;
  CribLineStream *lines;
  GMainLoop *loop;
  gsize limit;
  guint grace_timer;  /* set after EOF on stdin */
  int saved_flags[2]; /* of stdin and stdout, restored at exit because a shell may share them */
} Stdio;

static Stdio *
get_stdio (CribResponder *responder)
{
  return (Stdio *) ((char *) responder - offsetof (Stdio, responder));
}

static void
stdio_send_message (CribResponder *responder, GString *message)
{
  crib_line_stream_write (get_stdio (responder)->lines, message);
}

static bool
stdio_is_congested (CribResponder *responder)
{
  return crib_pipe_get_backlog (crib_line_stream_get_pipe (get_stdio (responder)->lines))
         > MAX_BACKLOG_BYTES;
}

static void
quit_loop_if_idle (Stdio *stdio)
{
  if (stdio->grace_timer != 0 && g_main_loop_is_running (stdio->loop)
      && crib_server_request_find (stdio->tenant, stdio->peer, CRIB_SPAN_NONE) == nullptr)
    g_main_loop_quit (stdio->loop);
}

static void
stdio_send_response (CribResponder *responder, GString *response, int rejection_code)
{
  if (response != nullptr)
    stdio_send_message (responder, response);
  quit_loop_if_idle (get_stdio (responder));
}

static void
on_line (CribSpan line, gpointer data)
{
  Stdio *stdio = data;
  CribMessage message = crib_message_read (line);

  crib_dispatch_message (stdio->tenant, stdio->peer, &stdio->responder, &message);
}

static void
on_overflow (CribSpan head, CribSpan tail, gpointer data)
{
  Stdio *stdio = data;
  g_autofree char *reason =
    g_strdup_printf ("The message is longer than %zu MB, and was dropped. Send less at a time.",
                     stdio->limit / CRIB_MB (1));

  crib_dispatch_reject (&stdio->responder, crib_rpc_find_id (head, tail), CRIB_RPC_INVALID_REQUEST,
                        reason);
}

static gboolean
on_grace_timeout (gpointer data)
{
  g_main_loop_quit (((Stdio *) data)->loop);
  return G_SOURCE_CONTINUE;
}

static void
on_closed (gpointer data)
{
  Stdio *stdio = data;

  stdio->grace_timer = g_timeout_add (GRACE_PERIOD_MS, on_grace_timeout, stdio);
  quit_loop_if_idle (stdio);
}

static void
stdio_free (CribEndpoint *endpoint)
{
  Stdio *stdio = (Stdio *) endpoint;
  CribPipe *pipe = crib_line_stream_get_pipe (stdio->lines);
  struct pollfd out = { STDOUT_FILENO, POLLOUT };

  crib_server_request_abort_all (stdio->tenant);
  crib_tenant_free (stdio->tenant);
  do
    crib_pipe_flush (pipe);
  while (crib_pipe_get_backlog (pipe) > 0 && poll (&out, 1, DRAIN_TIMEOUT_MS) > 0);

  crib_line_stream_free (stdio->lines);
  fcntl (STDIN_FILENO, F_SETFL, stdio->saved_flags[0]);
  fcntl (STDOUT_FILENO, F_SETFL, stdio->saved_flags[1]);
  g_clear_handle_id (&stdio->grace_timer, g_source_remove);
  g_free (stdio);
}

CribEndpoint *
crib_stdio_endpoint_new (CribService *service, GMainLoop *loop)
{
  static const CribLineStreamHandler handler = { on_line, on_overflow, on_closed };
  Stdio *stdio = g_new (Stdio, 1);

  *stdio = (Stdio){
    .endpoint = { stdio_free },
    .responder = { stdio_send_message, stdio_send_response, stdio_is_congested,
                   .max_response_bytes = MAX_RESPONSE_BYTES },
    .tenant = crib_tenant_new (service),
    .loop = loop,
    .limit = crib_service_get_message_limit (service),
    .saved_flags = { fcntl (STDIN_FILENO, F_GETFL), fcntl (STDOUT_FILENO, F_GETFL) },
  };
  stdio->peer = crib_peer_new (stdio->tenant);
  crib_peer_enable_roots (stdio->peer);
  stdio->lines =
    crib_line_stream_new (fcntl (STDIN_FILENO, F_DUPFD_CLOEXEC, 0),
                          fcntl (STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), stdio->limit, &handler, stdio);
  crib_pipe_set_backlog_limit (crib_line_stream_get_pipe (stdio->lines), MAX_BACKLOG_BYTES);
  crib_peer_set_notification_stream (stdio->peer, &stdio->responder);
  return &stdio->endpoint;
}
