#include "os/pipe.h"

#include "os/busy-poll.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

constexpr gsize READ_SIZE = 64 * 1024;
constexpr int MIN_REFERENCED_SIZE = 4096;
constexpr int MAX_IOVECS = 64;

typedef struct
{
  int fd;
  gpointer watch; /* nullptr unless the loop polls it */
} Endpoint;

struct CribPipe
{
  GSource source;
  const CribPipeHandler *handler;
  gpointer data;
  Endpoint in, out;
  CribBusyPoll busy_poll;
  bool closed, write_failed;

  char *input;
  gsize filled, capacity, expected;
  GBytes *shared; /* owns `input` once crib_pipe_ref_input() has shared it */

  GQueue queue;   /* of GBytes */
  gsize sent;     /* bytes already written of the head of `queue` */
  GString *batch; /* small writes, which follow the queue */
  gsize backlog;
  gsize backlog_limit; /* 0 for none */
};

static void
set_polled_events (CribPipe *pipe, Endpoint *end, GIOCondition events)
{
  if (events != 0 && end->watch == nullptr)
    end->watch = g_source_add_unix_fd (&pipe->source, end->fd, events);
  else if (events == 0 && end->watch != nullptr)
    g_source_remove_unix_fd (&pipe->source, g_steal_pointer (&end->watch));
}

static void
queue_batch (CribPipe *pipe)
{
  if (pipe->batch != nullptr)
    g_queue_push_tail (&pipe->queue, g_string_free_to_bytes (g_steal_pointer (&pipe->batch)));
}

static void
drop_output (CribPipe *pipe, gsize length)
{
  pipe->backlog -= length;
  pipe->sent += length;
  while (pipe->queue.head != nullptr && pipe->sent >= g_bytes_get_size (pipe->queue.head->data))
    {
      g_autoptr (GBytes) done = g_queue_pop_head (&pipe->queue);
      pipe->sent -= g_bytes_get_size (done);
    }
}

void
crib_pipe_flush (CribPipe *pipe)
{
  queue_batch (pipe);
  while (pipe->backlog > 0 && !pipe->write_failed)
    {
      struct iovec vectors[MAX_IOVECS];
      gsize skip = pipe->sent;
      int count = 0;

      for (GList *link = pipe->queue.head; link != nullptr && count < MAX_IOVECS; link = link->next)
        {
          CribSpan span = crib_span_from_bytes (link->data);

          vectors[count++] = (struct iovec){ (char *) span.data + skip, span.length - skip };
          skip = 0;
        }

      gssize written = writev (pipe->out.fd, vectors, count);
      if (written >= 0)
        drop_output (pipe, (gsize) written);
      else if (errno == EAGAIN)
        break;
      else if (errno != EINTR)
        pipe->write_failed = true;
    }
  if (pipe->write_failed)
    drop_output (pipe, pipe->backlog);
  set_polled_events (pipe, &pipe->out, pipe->backlog > 0 ? G_IO_OUT : 0);
}

static void
release_input (CribPipe *pipe)
{
  if (pipe->shared != nullptr)
    g_clear_pointer (&pipe->shared, g_bytes_unref);
  else
    g_free (pipe->input);
  pipe->input = nullptr;
  pipe->capacity = 0;
}

static void
consume_input (CribPipe *pipe, gsize length)
{
  if (length == 0 && pipe->shared == nullptr)
    return;

  pipe->filled -= length;
  if (pipe->capacity <= READ_SIZE)
    {
      memmove (pipe->input, pipe->input + length, pipe->filled);
      return;
    }

  char *rest = g_memdup2 (pipe->input + length, pipe->filled);
  release_input (pipe);
  pipe->input = rest;
  pipe->capacity = pipe->filled;
}

static void
grow_input (CribPipe *pipe)
{
  gsize capacity =
    MAX (READ_SIZE, pipe->expected > pipe->filled ? pipe->expected : 2 * pipe->filled);

  if (pipe->capacity < MAX (pipe->expected, MAX (READ_SIZE, pipe->filled + 1)))
    pipe->input = g_realloc (pipe->input, pipe->capacity = capacity);
}

/* Faults in the buffer of a long message with one call, while its sender is still encoding it. */
static void
prefault_input (CribPipe *pipe)
{
  grow_input (pipe);

  gsize page_offset = GPOINTER_TO_SIZE (pipe->input) % (gsize) getpagesize ();
  madvise (pipe->input - page_offset, pipe->capacity + page_offset, MADV_POPULATE_WRITE);
}

/* Returns false at the end of the input. */
static bool
read_input (CribPipe *pipe)
{
  grow_input (pipe);

  gssize length = read (pipe->in.fd, pipe->input + pipe->filled, pipe->capacity - pipe->filled);
  if (length <= 0)
    return length < 0 && (errno == EAGAIN || errno == EINTR);

  crib_busy_poll_record_input (&pipe->busy_poll);
  pipe->filled += (gsize) length;
  if (pipe->filled >= pipe->expected)
    {
      pipe->expected = 0;
      consume_input (pipe,
                     pipe->handler->on_data ((CribSpan){ pipe->input, pipe->filled }, pipe->data));
      if (pipe->expected > 4 * READ_SIZE)
        prefault_input (pipe);
    }
  return true;
}

static bool
is_ready (CribPipe *pipe, const Endpoint *end)
{
  return end->watch != nullptr && g_source_query_unix_fd (&pipe->source, end->watch) != 0;
}

static gboolean
check_source (GSource *source)
{
  CribPipe *pipe = (CribPipe *) source;

  return !pipe->closed && pipe->write_failed;
}

static gboolean
prepare_source (GSource *source, int *timeout)
{
  CribPipe *pipe = (CribPipe *) source;

  if (pipe->backlog > 0 && pipe->out.watch == nullptr)
    crib_pipe_flush (pipe);
  if (pipe->backlog_limit > 0 && !pipe->closed)
    set_polled_events (pipe, &pipe->in, pipe->backlog <= pipe->backlog_limit ? G_IO_IN : 0);
  *timeout = crib_busy_poll_continue (&pipe->busy_poll) ? 0 : -1;
  return check_source (source);
}

static gboolean
dispatch_source (GSource *source, GSourceFunc callback, gpointer data)
{
  CribPipe *pipe = (CribPipe *) source;

  if (is_ready (pipe, &pipe->out))
    crib_pipe_flush (pipe);

  /* After a write error, the remaining input is still delivered before on_closed(). */
  bool ended = is_ready (pipe, &pipe->in) ? !read_input (pipe) : pipe->write_failed;
  if (ended && !pipe->closed && !g_source_is_destroyed (source))
    {
      set_polled_events (pipe, &pipe->in, 0);
      pipe->closed = true;
      pipe->handler->on_closed (pipe->data);
    }
  return G_SOURCE_CONTINUE;
}

static void
finalize_source (GSource *source)
{
  CribPipe *pipe = (CribPipe *) source;

  release_input (pipe);
  queue_batch (pipe);
  g_queue_clear_full (&pipe->queue, (GDestroyNotify) g_bytes_unref);
}

CribPipe *
crib_pipe_new (int in_fd, int out_fd, const CribPipeHandler *handler, gpointer data)
{
  static GSourceFuncs funcs = { prepare_source, check_source, dispatch_source, finalize_source };
  CribPipe *pipe = (CribPipe *) g_source_new (&funcs, sizeof (CribPipe));

  pipe->handler = handler;
  pipe->data = data;
  pipe->in.fd = in_fd;
  pipe->out.fd = out_fd;
  if (in_fd >= 0)
    {
      g_unix_set_fd_nonblocking (in_fd, true, nullptr);
      set_polled_events (pipe, &pipe->in, G_IO_IN);
    }
  if (out_fd >= 0 && out_fd != in_fd)
    g_unix_set_fd_nonblocking (out_fd, true, nullptr);

  /* The loop is never nested. But for a non-recursive source, GLib removes the descriptors from the
   * poll set around each dispatch, which costs a wake-up.
   */
  g_source_set_can_recurse (&pipe->source, true);
  g_source_attach (&pipe->source, nullptr);
  return pipe;
}

void
crib_pipe_write (CribPipe *pipe, CribSpan bytes)
{
  if (bytes.length == 0)
    return;
  if (pipe->batch == nullptr)
    pipe->batch = g_string_sized_new (bytes.length);
  crib_span_append (pipe->batch, bytes);
  pipe->backlog += bytes.length;
}

void
crib_pipe_write_bytes (CribPipe *pipe, GBytes *bytes)
{
  CribSpan span = crib_span_from_bytes (bytes);

  if (span.length < MIN_REFERENCED_SIZE)
    {
      crib_pipe_write (pipe, span);
      return;
    }
  queue_batch (pipe);
  g_queue_push_tail (&pipe->queue, g_bytes_ref (bytes));
  pipe->backlog += span.length;
}

gsize
crib_pipe_get_backlog (CribPipe *pipe)
{
  return pipe->backlog;
}

void
crib_pipe_set_backlog_limit (CribPipe *pipe, gsize limit)
{
  g_assert (pipe->in.fd >= 0);
  pipe->backlog_limit = limit;
}

void
crib_pipe_reserve_input (CribPipe *pipe, gsize length)
{
  pipe->expected = length;
}

GBytes *
crib_pipe_ref_input (CribPipe *pipe, CribSpan part)
{
  if (pipe->capacity <= READ_SIZE || part.length < pipe->capacity / 2)
    return g_bytes_new (part.data, part.length);
  if (pipe->shared == nullptr)
    pipe->shared = g_bytes_new_take (pipe->input, pipe->capacity);
  return g_bytes_new_from_bytes (pipe->shared, (gsize) (part.data - pipe->input), part.length);
}

void
crib_pipe_free (CribPipe *pipe)
{
  g_source_destroy (&pipe->source);
  if (pipe->in.fd >= 0)
    close (pipe->in.fd);
  if (pipe->out.fd >= 0 && pipe->out.fd != pipe->in.fd)
    close (pipe->out.fd);
  g_source_unref (&pipe->source);
}
