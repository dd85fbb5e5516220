#include "os/subprocess.h"

#include "base/utf8.h"
#include "os/child.h"
#include "os/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <unistd.h>

constexpr int DRAIN_MS =
  100; /* after the exit, for the pipes to close; a descendant may hold them open */
constexpr int GRACE_MS = 1000;

typedef struct
{
  CribSubprocess *process;
  CribPipe *pipe; /* nullptr once it has closed */
  GString *text;
  bool was_invalid; /* as UTF-8; set by steal_text() */
} Stream;

struct CribSubprocess
{
  CribChild *child; /* nullptr after crib_subprocess_stop() */
  bool has_exited;
  int status;
  guint timer; /* for the timeout, the drain or the grace */

  GBytes *input; /* the unwritten rest of stdin */
  int input_fd;
  guint input_watch;

  Stream out, err;
  gsize remaining_bytes;

  CribSubprocessFunc on_end;
  gpointer data;
};

static void
close_input (CribSubprocess *process)
{
  g_clear_handle_id (&process->input_watch, g_source_remove);
  if (process->input != nullptr)
    close (process->input_fd);
  g_clear_pointer (&process->input, g_bytes_unref);
}

static void
free_process (CribSubprocess *process)
{
  close_input (process);
  g_clear_handle_id (&process->timer, g_source_remove);
  g_clear_pointer (&process->child, crib_child_release);
  g_clear_pointer (&process->out.pipe, crib_pipe_free);
  g_clear_pointer (&process->err.pipe, crib_pipe_free);
  g_string_free (process->out.text, true);
  g_string_free (process->err.text, true);
  g_free (process);
}

static GBytes *
steal_text (Stream *stream)
{
  g_autoptr (GBytes) bytes = g_string_free_to_bytes (stream->text);

  stream->text = g_string_new (nullptr);

  GBytes *text = crib_utf8_make_valid (bytes);
  stream->was_invalid = text != bytes;
  return text;
}

static void
report_result (CribSubprocess *process, CribSubprocessResult end)
{
  g_autoptr (GBytes) out = steal_text (&process->out);
  g_autoptr (GBytes) err = steal_text (&process->err);
  CribSubprocessFunc on_end = process->on_end;
  gpointer data = process->data;

  end.status = process->status;
  end.has_invalid_stdout = process->out.was_invalid;
  end.out = out;
  end.err = err;
  if (end.how == CRIB_SUBPROCESS_EXITED)
    free_process (process);
  else
    crib_subprocess_stop (process);
  on_end (&end, data);
}

/* Called when the pipes have closed or the drain timer has expired. */
static void
finish_after_exit (CribSubprocess *process)
{
  if (process->child != nullptr)
    report_result (process, (CribSubprocessResult){ CRIB_SUBPROCESS_EXITED });
  else
    free_process (process);
}

static void
on_timer (gpointer data)
{
  CribSubprocess *process = data;

  process->timer = 0;
  if (process->child != nullptr && !process->has_exited)
    report_result (process, (CribSubprocessResult){ CRIB_SUBPROCESS_TIMED_OUT });
  else
    finish_after_exit (process);
}

static void
set_timer (CribSubprocess *process, gint64 timeout_ms)
{
  g_clear_handle_id (&process->timer, g_source_remove);
  process->timer = g_timeout_add_once ((guint) MIN (timeout_ms, G_MAXUINT), on_timer, process);
}

static bool
is_drained (CribSubprocess *process)
{
  return process->out.pipe == nullptr && process->err.pipe == nullptr;
}

CribStreams
crib_subprocess_peek_output (gpointer data)
{
  const CribSubprocess *process = data;

  return (CribStreams){ crib_span_from_gstring (process->out.text),
                        crib_span_from_gstring (process->err.text) };
}

/* The pipes stay open during GRACE_MS, or SIGPIPE would kill a cleanup handler that prints. */
void
crib_subprocess_stop (CribSubprocess *process)
{
  crib_child_stop (g_steal_pointer (&process->child), GRACE_MS);
  if (is_drained (process))
    free_process (process);
  else
    set_timer (process, GRACE_MS);
}

static void
on_exited (CribChild *child, int status, gpointer data)
{
  CribSubprocess *process = data;

  process->has_exited = true;
  process->status = status;
  if (is_drained (process))
    finish_after_exit (process);
  else
    set_timer (process, DRAIN_MS);
}

static gsize
on_output (CribSpan output, gpointer data)
{
  Stream *stream = data;
  CribSubprocess *process = stream->process;
  gsize kept_length = MIN (output.length, process->remaining_bytes);

  if (process->child == nullptr)
    return output.length;

  crib_span_append (stream->text, (CribSpan){ output.data, kept_length });
  process->remaining_bytes -= kept_length;
  if (kept_length < output.length)
    report_result (process, (CribSubprocessResult){ CRIB_SUBPROCESS_OVERFLOWED });
  return output.length;
}

static void
on_output_closed (gpointer data)
{
  Stream *stream = data;
  CribSubprocess *process = stream->process;

  g_clear_pointer (&stream->pipe, crib_pipe_free);
  if (is_drained (process) && (process->has_exited || process->child == nullptr))
    finish_after_exit (process);
}

static void
open_stream (CribSubprocess *process, Stream *stream, int fd)
{
  static const CribPipeHandler handler = { on_output, on_output_closed };

  *stream = (Stream){ process, crib_pipe_new (fd, -1, &handler, stream), g_string_new (nullptr) };
}

/* EPIPE is not an error: a program need not read all of its input. */
static gboolean
write_input (int fd, GIOCondition condition, gpointer data)
{
  CribSubprocess *process = data;
  g_autoptr (GBytes) input = g_bytes_ref (process->input);
  CribSpan rest = crib_span_from_bytes (input);
  gssize written = write (fd, rest.data, rest.length);

  if (written < 0 ? errno != EAGAIN && errno != EINTR : (gsize) written == rest.length)
    close_input (process);
  else if (written > 0)
    {
      g_bytes_unref (process->input);
      process->input =
        g_bytes_new_from_bytes (input, (gsize) written, rest.length - (gsize) written);
    }
  return G_SOURCE_CONTINUE;
}

static void
open_input (CribSubprocess *process, GBytes *input, int fd)
{
  process->input = g_bytes_ref (input);
  process->input_fd = fd;
  g_unix_set_fd_nonblocking (fd, true, nullptr);
  write_input (fd, G_IO_OUT, process);
  if (process->input != nullptr)
    process->input_watch = g_unix_fd_add (fd, G_IO_OUT, write_input, process);
}

/* Creates the pipes for the child's standard streams. Unused entries stay -1. */
static bool
make_pipes (bool with_input, int child_fds[3], int parent_fds[3], GError **error)
{
  for (int fd = with_input ? 0 : 1; fd < 3; fd++)
    {
      int ends[2];

      if (!g_unix_open_pipe (ends, FD_CLOEXEC, error))
        return false;
      child_fds[fd] = ends[fd != 0];
      parent_fds[fd] = ends[fd == 0];
    }
  return true;
}

static void
close_fds (const int fds[3])
{
  for (int i = 0; i < 3; i++)
    if (fds[i] >= 0)
      close (fds[i]);
}

CribSubprocess *
crib_subprocess_start (const CribSubprocessOptions *options,
                       CribSubprocessFunc on_end,
                       gpointer data,
                       GError **error)
{
  CribSpawnOptions child = { options->argv, options->envp, options->cwd, { -1, -1, -1 } };
  g_autofree CribSubprocess *process = g_new (CribSubprocess, 1);
  int parent_fds[3] = { -1, -1, -1 };

  *process = (CribSubprocess){ .remaining_bytes = options->max_output_bytes,
                               .on_end = on_end,
                               .data = data };
  if (make_pipes (options->input != nullptr, child.stdio, parent_fds, error))
    process->child = crib_child_spawn (&child, on_exited, process, error);
  close_fds (child.stdio);
  if (process->child == nullptr)
    {
      close_fds (parent_fds);
      return nullptr;
    }

  if (options->input != nullptr)
    open_input (process, options->input, parent_fds[0]);
  open_stream (process, &process->out, parent_fds[1]);
  open_stream (process, &process->err, parent_fds[2]);
  if (options->timeout_ms > 0)
    set_timer (process, options->timeout_ms);
  return g_steal_pointer (&process);
}
