/* The checks of `toolcrib doctor` that start a program: the worker and Node. */
#include "frontend/cli/doctor.h"

#include "base/error.h"
#include "cell/cell.h"
#include "os/install-directory.h"
#include "os/subprocess.h"

static constexpr guint TIMEOUT_MS = 10'000;
static constexpr gsize MAX_OUTPUT_BYTES = 2000;

#define MIN_NODE_VERSION "26"

static void
on_process_exit (const CribSubprocessResult *result, gpointer output)
{
  bool use_stderr = g_bytes_get_size (result->err) > 0 && result->status != 0;

  *(char **) output =
    g_strstrip (crib_span_dup (crib_span_from_bytes (use_stderr ? result->err : result->out)));
}

/* Returns the stdout of @argv, or its stderr if it fails. Returns nullptr if it cannot start. */
static char *
capture_output (const char *const *argv, GError **error)
{
  const CribSubprocessOptions options = { argv, .max_output_bytes = MAX_OUTPUT_BYTES,
                                          .timeout_ms = TIMEOUT_MS };
  char *output = nullptr;

  if (crib_subprocess_start (&options, on_process_exit, &output, error) != nullptr)
    while (output == nullptr)
      g_main_context_iteration (nullptr, true);
  return output;
}

void
crib_doctor_check_node (CribDoctor *doctor)
{
  g_autoptr (GError) error = nullptr;
  g_autofree char *version =
    capture_output ((const char *[]){ "node", "--version", nullptr }, &error);

  if (g_error_matches (error, CRIB_ERROR, CRIB_ERROR_INSTALLATION))
    crib_doctor_report_finding (doctor, "node", CRIB_HEALTH_FAILED, "no command can start: %s.",
                                error->message);
  else if (version == nullptr)
    crib_doctor_report_finding (
      doctor, "node", CRIB_HEALTH_WARNING,
      "no `node` runs from PATH. The Pi extension and the JS client need Node " MIN_NODE_VERSION
      " or later; tools written in JavaScript need Node too. Install it to use them.");
  else if (version[0] != 'v' || strverscmp (version, "v" MIN_NODE_VERSION) < 0)
    crib_doctor_report_finding (
      doctor, "node", CRIB_HEALTH_WARNING,
      "`node --version` says \"%s\". To use Pi, install Node " MIN_NODE_VERSION " or later.",
      version);
  else
    crib_doctor_report_finding (doctor, "node", CRIB_HEALTH_OK, "%s", version);
}

typedef struct
{
  CribCell *cell; /* nullptr once it has ended */
  GError **error;
} Probe;

static void
on_probe_end (const CribCellResult *result, gpointer data)
{
  Probe *probe = data;

  probe->cell = nullptr;
  if (result->cause != nullptr)
    g_propagate_error (probe->error, g_error_copy (result->cause));
  else if (result->status != CRIB_STATUS_COMPLETED)
    crib_set_error_failed (probe->error, "%s",
                           result->error ?: "A trivial cell timed out. Check the system's load.");
}

/* Runs a trivial cell under the user's limits. It prints nothing and calls no tool. */
static void
run_probe_cell (const char *agent_dir, GError **error)
{
  static const char source[] = "new Intl.DateTimeFormat().format();";
  static const CribCellHandler handler = { .on_end = on_probe_end };
  g_autoptr (CribSettings) settings = crib_settings_new (agent_dir);
  g_autoptr (GBytes) code = g_bytes_new_static (source, strlen (source));
  CribPool *pool = crib_pool_new ();
  CribStore *store = crib_store_new ();
  CribCellOptions options = { code, crib_span ("{\"tools\":[]}"), false, &settings->limits,
                              crib_store_view_new (store, 0) };
  Probe probe = { .error = error };
  gint64 deadline = g_get_monotonic_time () + TIMEOUT_MS * G_TIME_SPAN_MILLISECOND;

  /* The cell's watchdog wakes the main loop periodically. */
  probe.cell = crib_cell_start (pool, &options, &handler, &probe, error);
  while (probe.cell != nullptr && g_get_monotonic_time () < deadline)
    g_main_context_iteration (nullptr, true);
  if (probe.cell != nullptr)
    crib_cell_terminate (probe.cell);
  crib_store_view_free (options.store);
  crib_store_free (store);
  crib_pool_free (pool);
}

/* Runs the worker again to capture its stderr, where the loader reports a missing library. */
static void
report_failed_start (CribDoctor *doctor)
{
  g_autofree char *path = crib_install_directory_dup_path (CRIB_WORKER_PROGRAM);
  g_autoptr (GError) error = nullptr;
  g_autofree char *output = capture_output ((const char *[]){ path, nullptr }, &error);
  const char *cause = output != nullptr ? output : error->message;

  crib_doctor_report_finding (doctor, "engine", CRIB_HEALTH_FAILED,
                              "%s does not start%s%s. Install toolcrib again, with JavaScriptCore "
                              "(libjavascriptcoregtk-4.1).",
                              path, *cause != '\0' ? ": " : "", cause);
}

/* A worker starts the engine, then enters the sandbox, and runs no cell unless both succeed. */
void
crib_doctor_check_cell (CribDoctor *doctor, CribCli *cli)
{
  g_autoptr (GError) error = nullptr;

  run_probe_cell (crib_cli_get_runtime_options (cli).agent_dir, &error);
  if (error == nullptr)
    {
      crib_doctor_report_finding (doctor, "engine", CRIB_HEALTH_OK, "JavaScriptCore ran a cell");
      crib_doctor_report_finding (doctor, "sandbox", CRIB_HEALTH_OK,
                                  "its worker was under seccomp");
    }
  else if (g_error_matches (error, CRIB_ERROR, CRIB_ERROR_SANDBOX))
    {
      crib_doctor_report_finding (doctor, "engine", CRIB_HEALTH_OK, "JavaScriptCore starts");
      crib_doctor_report_finding (doctor, "sandbox", CRIB_HEALTH_FAILED, "%s", error->message);
    }
  else
    {
      if (g_error_matches (error, CRIB_ERROR, CRIB_ERROR_INSTALLATION))
        report_failed_start (doctor);
      else
        crib_doctor_report_finding (doctor, "engine", CRIB_HEALTH_FAILED, "%s", error->message);
      crib_doctor_report_finding (doctor, "sandbox", CRIB_HEALTH_WARNING,
                                  "not checked. Fix the engine first.");
    }
}
