/* A cell's state transitions, with the real worker or with a script that replays frames. */
#include "cell/cell.h"

#include "base/error.h"
#include "os/install-directory.h"

#include <glib/gstdio.h>
#include <signal.h>

typedef struct
{
  CribPool *pool;
  CribStore *store;
  CribStoreView *view;
  CribLimits limits;
  char *directory; /* of the scripted worker */
  CribCell *cell;
  bool terminate_on_item;

  GString *output;
  guint32 request_id;
  guint request_count, yield_count, end_count;
  CribCellResult result; /* without its borrowed pointers */
  char *message;
  GError *cause;
} Fixture;

static void
on_request (guint32 id,
            CribWorkerFrame type,
            const char *name,
            const CribValue *input,
            gpointer data)
{
  Fixture *fixture = data;

  g_assert_cmpint (type, ==, CRIB_WORKER_CALL);
  g_assert_cmpstr (name, ==, "echo");
  fixture->request_id = id;
  fixture->request_count++;
}

static void
on_item (const CribItem *item, gpointer data)
{
  Fixture *fixture = data;

  g_assert_cmpuint (fixture->end_count, ==, 0);
  crib_span_append (fixture->output, item->content);
  if (fixture->terminate_on_item)
    crib_cell_terminate (fixture->cell);
}

static void
on_yield (gpointer data)
{
  ((Fixture *) data)->yield_count++;
}

static void
on_end (const CribCellResult *result, gpointer data)
{
  Fixture *fixture = data;

  g_assert_cmpuint (++fixture->end_count, ==, 1);
  fixture->result = *result;
  fixture->result.error = fixture->result.stack = nullptr;
  fixture->result.cause = nullptr;
  fixture->message = g_strdup (result->error);
  fixture->cause = result->cause != nullptr ? g_error_copy (result->cause) : nullptr;
}

static void
set_up (Fixture *fixture, gconstpointer data)
{
  fixture->directory = g_dir_make_tmp ("toolcrib-test-XXXXXX", nullptr);
  fixture->store = crib_store_new ();
  fixture->view = crib_store_view_new (fixture->store, CRIB_MB (1));
  fixture->output = g_string_new (nullptr);
  fixture->limits = (CribLimits){ .cell_memory_mb = 2000,
                                  .cell_cpu_seconds = 60,
                                  .cell_output_mb = 1,
                                  .tool_result_mb = 1,
                                  .store_mb = 1 };
  g_assert_no_errno (g_chdir (fixture->directory));
}

static void
set_flag (gpointer flag)
{
  *(bool *) flag = true;
}

/* Iterates the main loop briefly, so that a callback after on_end() fails its assertion. */
static void
tear_down (Fixture *fixture, gconstpointer data)
{
  bool has_elapsed = false;

  g_timeout_add_once (30, set_flag, &has_elapsed);
  while (!has_elapsed)
    g_main_context_iteration (nullptr, true);
  crib_pool_free (fixture->pool);
  crib_store_view_free (fixture->view);
  crib_store_free (fixture->store);
  g_string_free (fixture->output, true);
  g_clear_error (&fixture->cause);
  g_free (fixture->message);
  g_remove ("worker");
  g_remove ("frames");
  g_remove ("attempts");
  g_assert_no_errno (g_chdir ("/"));
  g_assert_no_errno (g_rmdir (fixture->directory));
  g_free (fixture->directory);
}

/* Takes @program. */
static void
start_cell (Fixture *fixture, char *program, const char *source, GError **error)
{
  static const CribCellHandler handler = { on_request, on_item, on_yield, on_end };
  g_autoptr (GBytes) code = g_bytes_new (source, strlen (source));
  CribCellOptions options = { code, crib_span ("{\"tools\":[\"echo\"]}"), false, &fixture->limits,
                              fixture->view };

  fixture->pool = crib_pool_new_take_program (program);
  fixture->cell = crib_cell_start (fixture->pool, &options, &handler, fixture, error);
  g_assert_cmpuint (fixture->end_count, ==, 0);
}

static void
start_real_worker (Fixture *fixture, const char *source)
{
  start_cell (fixture, crib_install_directory_dup_path ("../../" CRIB_WORKER_PROGRAM), source,
              nullptr);
  g_assert_nonnull (fixture->cell);
}

/* The worker sends @frames, then runs the shell command @last_command. */
static void
start_scripted_worker (Fixture *fixture,
                       const CribFrame *frames,
                       gsize count,
                       const char *last_command)
{
  g_autoptr (GString) bytes = g_string_new (nullptr);
  g_autofree char *interpreter = crib_install_directory_dup_path ("../scripted-worker");
  g_autofree char *script = g_strdup_printf (
    "#!%s\ncd \"${0%%/*}\"; printf x >>attempts; cat frames >&0; %s\n", interpreter, last_command);

  for (const CribFrame *frame = frames; frame < frames + count; frame++)
    {
      char header[CRIB_FRAME_HEADER_SIZE];

      crib_frame_write_header (frame, header);
      g_string_append_len (bytes, header, sizeof header);
      crib_span_append (bytes, frame->head);
      crib_span_append (bytes, frame->body);
    }
  g_assert_true (g_file_set_contents ("frames", bytes->str, (gssize) bytes->len, nullptr));
  g_assert_true (g_file_set_contents_full ("worker", script, -1, 0, 0700, nullptr));
  start_cell (fixture, g_build_filename (fixture->directory, "worker", nullptr), "", nullptr);
  g_assert_nonnull (fixture->cell);
}

static void
wait_until_nonzero (const guint *count)
{
  while (*count == 0)
    g_main_context_iteration (nullptr, true);
}

static void
assert_ends_as (Fixture *fixture, CribStatus status, bool by_script)
{
  wait_until_nonzero (&fixture->end_count);
  g_assert_cmpstr (crib_status_get_name (fixture->result.status), ==,
                   crib_status_get_name (status));
  g_assert_cmpint (fixture->result.by_script, ==, by_script);
  g_assert_cmpint (fixture->message != nullptr, ==, status == CRIB_STATUS_FAILED);
}

static void
assert_worker_lost (Fixture *fixture, CribError code, const char *expected_attempts)
{
  g_autofree char *attempts = nullptr;

  assert_ends_as (fixture, CRIB_STATUS_FAILED, false);
  g_assert_error (fixture->cause, CRIB_ERROR, code);
  g_assert_cmpstr (fixture->message, ==, fixture->cause->message);
  g_assert_true (g_file_get_contents ("attempts", &attempts, nullptr, nullptr));
  g_assert_cmpstr (attempts, ==, expected_attempts);
}

static void
test_yield_then_complete (Fixture *fixture, gconstpointer data)
{
  g_auto (CribValue) response = crib_value_new (CRIB_VALUE_TEXT, crib_span ("b"));

  start_real_worker (fixture,
                     "text('a'); yield_control(); text(await tools.echo()); store('k', 1)");
  wait_until_nonzero (&fixture->request_count);
  g_assert_cmpuint (fixture->yield_count, ==, 1);
  g_assert_cmpuint (fixture->end_count, ==, 0);
  g_assert_cmpstr (fixture->output->str, ==, "a");

  crib_cell_send_response (fixture->cell, fixture->request_id, &response);
  assert_ends_as (fixture, CRIB_STATUS_COMPLETED, true);
  g_assert_cmpstr (fixture->output->str, ==, "ab");
  g_assert_nonnull (crib_store_view_get (fixture->view, "\"k\""));
}

static void
test_syntax_error (Fixture *fixture, gconstpointer data)
{
  start_real_worker (fixture, "\nlet let");
  assert_ends_as (fixture, CRIB_STATUS_FAILED, true);
  g_assert_cmpuint (fixture->result.line, ==, 2);
  g_assert_no_error (fixture->cause);
}

static void
test_unhandled_rejection (Fixture *fixture, gconstpointer data)
{
  start_real_worker (fixture, "setTimeout(() => {}, 1e6); (async () => new URL('x'))()");
  assert_ends_as (fixture, CRIB_STATUS_FAILED, true);
  g_assert_cmpint (fixture->result.error_code, ==, CRIB_SCRIPT_ERROR_INVALID_URL);
  g_assert_true (fixture->result.is_unhandled_rejection);
  g_assert_true (fixture->result.dropped_timers);
}

static void
test_terminate (Fixture *fixture, gconstpointer data)
{
  start_real_worker (fixture, "await tools.echo()");
  wait_until_nonzero (&fixture->request_count);
  crib_cell_terminate (fixture->cell);
  g_assert_cmpuint (fixture->end_count, ==, 1);
  assert_ends_as (fixture, CRIB_STATUS_TERMINATED, false);
}

static void
test_terminate_in_callback (Fixture *fixture, gconstpointer data)
{
  const CribFrame text = { CRIB_WORKER_TEXT, .body = crib_span ("a") };

  fixture->terminate_on_item = true;
  start_scripted_worker (fixture, (CribFrame[]){ text, text, { CRIB_WORKER_END } }, 3, "exit");
  assert_ends_as (fixture, CRIB_STATUS_TERMINATED, false);
  g_assert_cmpstr (fixture->output->str, ==, "a");
}

static void
assert_exceeds_limit (Fixture *fixture, const char *source, const char *limit_name)
{
  start_real_worker (fixture, source);
  assert_ends_as (fixture, CRIB_STATUS_FAILED, false);
  g_assert_nonnull (strstr (fixture->message, limit_name));
  g_assert_no_error (fixture->cause);
}

static void
test_output_limit (Fixture *fixture, gconstpointer data)
{
  assert_exceeds_limit (fixture, "for (;;) text('x'.repeat(999))", "cell_output_mb");
  g_assert_cmpuint (fixture->output->len, <=, CRIB_MB (1));
}

static void
test_cpu_limit (Fixture *fixture, gconstpointer data)
{
  fixture->limits.cell_cpu_seconds = 1;
  assert_exceeds_limit (fixture, "for (;;);", "cell_cpu_seconds");
}

static void
test_memory_limit (Fixture *fixture, gconstpointer data)
{
  fixture->limits.cell_memory_mb = 200;
  assert_exceeds_limit (fixture, "for (const all = []; ; ) all.push(new Uint8Array(1e7).fill(1))",
                        "cell_memory_mb");
}

static void
test_crash_is_not_retried (Fixture *fixture, gconstpointer data)
{
  start_scripted_worker (fixture, &(CribFrame){ CRIB_WORKER_TEXT, .body = crib_span ("a") }, 1,
                         "exit 3");
  assert_worker_lost (fixture, CRIB_ERROR_FAILED, "x");
  g_assert_cmpstr (fixture->output->str, ==, "a");
}

static void
test_failed_start_is_retried (Fixture *fixture, gconstpointer data)
{
  start_scripted_worker (fixture, &(CribFrame){}, 0, "exit 127");
  assert_worker_lost (fixture, CRIB_ERROR_INSTALLATION, "xxxx");
}

static void
test_sandbox_failure (Fixture *fixture, gconstpointer data)
{
  const CribFrame broken = { CRIB_WORKER_BROKEN, CRIB_BROKEN_SANDBOX,
                             .body = crib_span ("reason") };

  start_scripted_worker (fixture, &broken, 1, "exit 1");
  assert_worker_lost (fixture, CRIB_ERROR_SANDBOX, "xxxx");
  g_assert_cmpstr (fixture->message, ==, "reason");
}

static void
test_missing_program (Fixture *fixture, gconstpointer data)
{
  g_autoptr (GError) error = nullptr;

  start_cell (fixture, g_build_filename (fixture->directory, "missing", nullptr), "", &error);
  g_assert_null (fixture->cell);
  g_assert_error (error, CRIB_ERROR, CRIB_ERROR_INSTALLATION);
}

static void
test_invalid_frame (Fixture *fixture, gconstpointer data)
{
  const CribFrame end = { CRIB_WORKER_END, CRIB_N_SCRIPT_ERROR_CODES << CRIB_END_CODE_SHIFT };

  start_scripted_worker (fixture, (CribFrame[]){ { CRIB_WORKER_AWAKE }, end }, 2, "exec sleep 60");
  assert_worker_lost (fixture, CRIB_ERROR_INVALID, "x");
}

static void
test_duplicate_request_id (Fixture *fixture, gconstpointer data)
{
  const CribFrame call = { CRIB_WORKER_CALL, .id = 1, .head = crib_span ("echo") };

  start_scripted_worker (fixture, (CribFrame[]){ call, call }, 2, "exec sleep 60");
  assert_ends_as (fixture, CRIB_STATUS_FAILED, false);
  g_assert_cmpuint (fixture->request_count, ==, 1);
}

static void
test_frames_after_end (Fixture *fixture, gconstpointer data)
{
  const CribFrame end = { CRIB_WORKER_END }, text = { CRIB_WORKER_TEXT, .body = crib_span ("a") };

  start_scripted_worker (fixture, (CribFrame[]){ end, text, end }, 3, "exit");
  assert_ends_as (fixture, CRIB_STATUS_COMPLETED, true);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  signal (SIGPIPE, SIG_IGN);

#define ADD_TEST(name) g_test_add ("/cell/" #name, Fixture, nullptr, set_up, test_##name, tear_down)
  ADD_TEST (yield_then_complete);
  ADD_TEST (syntax_error);
  ADD_TEST (unhandled_rejection);
  ADD_TEST (terminate);
  ADD_TEST (terminate_in_callback);
  ADD_TEST (output_limit);
  ADD_TEST (cpu_limit);
  ADD_TEST (memory_limit);
  ADD_TEST (crash_is_not_retried);
  ADD_TEST (failed_start_is_retried);
  ADD_TEST (sandbox_failure);
  ADD_TEST (missing_program);
  ADD_TEST (invalid_frame);
  ADD_TEST (duplicate_request_id);
  ADD_TEST (frames_after_end);
  return g_test_run ();
}
