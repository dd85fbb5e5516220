/* toolcrib-cell: a fork server, whose workers run cells one after another, each in a new realm. */
#include "base/error.h"
#include "ipc/cell-protocol.h"
#include "os/fork-server.h"
#include "os/sandbox.h"
#include "worker/realm.h"
#include "worker/timezone.h"

#include <stdio.h>
#include <unistd.h>

/* If no RUN arrives within this time, cells are not coming in a burst, so the realm is warmed up.
 */
static constexpr int WARMUP_DELAY_MS = 3;

/* Creating the next realm is delayed by this time, which leaves the CPU to the host's reply. */
static constexpr int REALM_DELAY_MS = 2;

/* Returns nullptr after @timeout_ms, unless that is -1. Discards responses to an ended cell. */
static CribFrame *
wait_for_run (CribFrameReader *reader, gint64 timeout_ms)
{
  gint64 deadline = timeout_ms >= 0 ? g_get_monotonic_time () + timeout_ms * 1000 : -1;
  CribFrame *frame;

  while ((frame = crib_frame_reader_take (reader, deadline)) != nullptr
         && frame->type != CRIB_HOST_RUN)
    g_free (frame);
  return frame;
}

/* Returns only on failure. */
static void
serve_cells (CribFrameReader *reader, CribFrameWriter *writer, GError **error)
{
  g_autofree CribFrame *run = nullptr;

  for (CribRealm *realm; (realm = crib_realm_new (reader, writer, error)) != nullptr;)
    {
      if (run == nullptr && (run = wait_for_run (reader, 0)) == nullptr)
        {
          crib_frame_writer_send (writer, (CribFrame){ .type = CRIB_WORKER_READY });
          crib_frame_writer_flush (writer);
        }

      bool is_burst = run != nullptr || (run = wait_for_run (reader, WARMUP_DELAY_MS)) != nullptr;
      if (!is_burst)
        {
          crib_realm_warm_up (realm);
          run = wait_for_run (reader, -1);
        }
      crib_realm_run_cell (realm, run);
      g_free (run);
      run = is_burst ? nullptr : wait_for_run (reader, REALM_DELAY_MS);
      crib_realm_free (realm);
    }
}

int
main (void)
{
  GError *error = nullptr;

  if (isatty (STDIN_FILENO))
    {
      fputs ("toolcrib-cell is started by toolcrib. Try `toolcrib exec`.\n", stderr);
      return 2;
    }

  /* The engine starts threads and seeds its random numbers, so it starts only in a worker. */
  crib_fork_server_run ();

  /* The process has one thread until crib_frame_writer_new(). */
  crib_timezone_init ();
  crib_sandbox_prepare ();

  CribFrameWriter *writer = crib_frame_writer_new (STDIN_FILENO);
  crib_engine_start ();
  if (crib_sandbox_enter (&error))
    serve_cells (crib_frame_reader_new (STDIN_FILENO), writer, &error);

  guint8 flags = g_error_matches (error, CRIB_ERROR, CRIB_ERROR_SANDBOX) ? CRIB_BROKEN_SANDBOX : 0;
  crib_frame_writer_send (
    writer, (CribFrame){ CRIB_WORKER_BROKEN, flags, .body = crib_span (error->message) });
  crib_frame_writer_flush (writer);
  _exit (1);
}

#ifdef __SANITIZE_ADDRESS__
/* The worker does not inherit ASAN_OPTIONS or UBSAN_OPTIONS. */
const char *__asan_default_options (void);  /* NOLINT */
const char *__ubsan_default_options (void); /* NOLINT */

/* Quarantined memory counts toward cell_memory_mb. Use-after-return detection would move local
 * JSValueRefs to a fake stack, which the engine's conservative garbage collector does not scan.
 */
const char *
__asan_default_options (void) /* NOLINT */
{
  return "quarantine_size_mb=8:detect_stack_use_after_return=0";
}

const char *
__ubsan_default_options (void) /* NOLINT */
{
  return "halt_on_error=1";
}
#endif
