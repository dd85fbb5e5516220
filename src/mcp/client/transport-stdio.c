#include "mcp/client/transport-stdio.h"

#include "base/json-span.h"
#include "mcp/protocol/jsonrpc.h"
#include "mcp/protocol/line-framing.h"
#include "os/child.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <unistd.h>

constexpr guint KILL_DELAY_MS = 1000;
constexpr guint DRAIN_TIMEOUT_MS = 200; /* a descendant can keep the pipes open after the exit */
constexpr gsize STDERR_TAIL_BYTES = 1500;
constexpr guint END_EVENT_COUNT = 3; /* process exit, stdout EOF and stderr EOF */

typedef struct
{
  CribTransport base;
  CribStdioTransportOptions options;
  GString *stderr_tail;
  CribChild *child;
  CribLineStream *lines;
  CribPipe *stderr_pipe;

  char *exit_reason; /* or nullptr */
  guint end_event_count;
  guint close_timer;
} StdioTransport;

static void
reset_connection (CribTransport *transport)
{
  StdioTransport *self = (StdioTransport *) transport;

  if (self->lines != nullptr)
    crib_pipe_flush (crib_line_stream_get_pipe (self->lines));
  g_clear_pointer (&self->lines, crib_line_stream_free);
  g_clear_pointer (&self->stderr_pipe, crib_pipe_free);
  if (self->child != nullptr)
    crib_child_stop (g_steal_pointer (&self->child), KILL_DELAY_MS);
  g_string_truncate (self->stderr_tail, 0);
  g_clear_pointer (&self->exit_reason, g_free);
  self->end_event_count = 0;
  g_clear_handle_id (&self->close_timer, g_source_remove);
}

static void
report_closed (gpointer data)
{
  StdioTransport *self = data;
  const char *tail = g_strstrip (self->stderr_tail->str);
  const char *reason = self->exit_reason != nullptr ? self->exit_reason : "closed the connection";
  g_autofree char *message =
    g_strconcat (reason, tail[0] != '\0' ? ". Its stderr ends: " : "", tail, nullptr);
  CribMcpErrorCode code =
    self->child != nullptr ? CRIB_MCP_ERROR_INTERRUPTED : CRIB_MCP_ERROR_NOT_SENT;

  self->close_timer = 0;
  reset_connection (&self->base);
  self->base.handler->on_closed (&(CribMcpResponse){ code, .message = message }, self->base.data);
}

/* Schedules report_closed() for the last event, or DRAIN_TIMEOUT_MS after the first fatal one. */
static void
record_end_event (StdioTransport *self, bool is_fatal)
{
  bool is_last = ++self->end_event_count == END_EVENT_COUNT;

  if (is_last)
    g_clear_handle_id (&self->close_timer, g_source_remove);
  if (self->close_timer == 0 && (is_fatal || is_last))
    self->close_timer = g_timeout_add_once (is_last ? 0 : DRAIN_TIMEOUT_MS, report_closed, self);
}

static void
on_exited (CribChild *child, int status, gpointer data)
{
  StdioTransport *self = data;

  self->exit_reason = status >= 0 ? g_strdup_printf ("exited with status %d", status)
                                  : g_strdup_printf ("was killed by signal %d", -status);
  record_end_event (self, true);
}

static void
on_stdout_closed (gpointer data)
{
  record_end_event (data, true);
}

static void
on_stderr_closed (gpointer data)
{
  record_end_event (data, false);
}

/* Truncates at whitespace, so that no token is split. The ellipsis lets the redactor recognize
 * the end of a secret that contains spaces.
 */
static gsize
on_stderr (CribSpan input, gpointer data)
{
  GString *tail = ((StdioTransport *) data)->stderr_tail;

  crib_span_append (tail, input);
  if (tail->len > STDERR_TAIL_BYTES)
    {
      gsize offset = tail->len - STDERR_TAIL_BYTES;

      while (offset < tail->len && !g_ascii_isspace (tail->str[offset]))
        offset++;
      offset += strspn (tail->str + offset, " \t\r\n");
      g_string_prepend (g_string_erase (tail, 0, (gssize) offset), "…");
    }
  return input.length;
}

static void
on_line (CribSpan line, gpointer data)
{
  CribTransport *transport = data;

  transport->handler->on_message (line, 0, transport->data);
}

static void
on_overflow (CribSpan head, CribSpan tail, gpointer data)
{
  CribTransport *transport = data;
  gint64 id;

  if (crib_json_span_get_integer (crib_rpc_find_id (head, tail), &id))
    transport->handler->on_failed (id, CRIB_TRANSPORT_TOO_LARGE, transport->data);
}

static bool
spawn_server (StdioTransport *self, GError **error)
{
  static const CribLineStreamHandler lines_handler = { on_line, on_overflow, on_stdout_closed };
  static const CribPipeHandler stderr_handler = { on_stderr, on_stderr_closed };
  const CribStdioTransportOptions *options = &self->options;
  int in[2] = { -1, -1 }, out[2] = { -1, -1 }, err[2] = { -1, -1 };

  if (g_unix_open_pipe (in, FD_CLOEXEC, error) && g_unix_open_pipe (out, FD_CLOEXEC, error)
      && g_unix_open_pipe (err, FD_CLOEXEC, error))
    self->child = crib_child_spawn (
      &(CribSpawnOptions){ options->argv, options->envp, options->cwd, { in[0], out[1], err[1] } },
      on_exited, self, error);
  if (self->child != nullptr)
    {
      self->lines = crib_line_stream_new (g_steal_fd (&out[0]), g_steal_fd (&in[1]),
                                          options->max_message_bytes, &lines_handler, self);
      self->stderr_pipe = crib_pipe_new (g_steal_fd (&err[0]), -1, &stderr_handler, self);
    }

  const int unused[] = { in[0], in[1], out[0], out[1], err[0], err[1] };
  for (gsize i = 0; i < G_N_ELEMENTS (unused); i++)
    if (unused[i] >= 0)
      close (unused[i]);
  return self->child != nullptr;
}

static void
send_message (CribTransport *transport, GString *json, const CribEnvelope *envelope)
{
  StdioTransport *self = (StdioTransport *) transport;
  g_autoptr (GString) line = json;
  g_autoptr (GError) error = nullptr;

  if (self->child == nullptr && self->close_timer == 0 && envelope->id != 0
      && !spawn_server (self, &error))
    {
      self->exit_reason =
        g_strdup_printf ("could not be started: %s: %s", self->options.argv[0], error->message);
      self->close_timer = g_timeout_add_once (0, report_closed, self);
    }
  if (self->child == nullptr)
    return;

  /* Dropping responses bounds memory if the server sends requests but never reads. */
  if (envelope->method != nullptr
      || crib_pipe_get_backlog (crib_line_stream_get_pipe (self->lines))
           < self->options.max_message_bytes)
    crib_line_stream_write (self->lines, g_steal_pointer (&line));
}

/* A conforming server exits at EOF on stdin, so the signal is delayed. */
static void
free_transport (CribTransport *transport)
{
  StdioTransport *self = (StdioTransport *) transport;

  g_clear_pointer (&self->child, crib_child_stop_after_delay);
  reset_connection (transport);
  g_string_free (self->stderr_tail, true);
  g_free (self);
}

CribTransport *
crib_transport_new_stdio (const CribStdioTransportOptions *options)
{
  static const CribTransportClass class = {
    .send_message = send_message,
    .reset_connection = reset_connection,
    .free = free_transport,
  };
  StdioTransport *self = g_new (StdioTransport, 1);

  *self = (StdioTransport){ { &class }, *options, .stderr_tail = g_string_new (nullptr) };
  return &self->base;
}
