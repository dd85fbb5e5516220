/* spawn_agent: runs a separate Pi as an explorer or a reviewer, and returns its report. */
#include "base/path.h"
#include "common/input.h"
#include "common/subprocess.h"
#include "common/text-utils.h"
#include "common/tool.h"
#include "review.h"

/* Set in the child's environment to prevent recursion, since the child also has this tool. */
#define NESTED_VARIABLE "TOOLCRIB_SPAWNED_AGENT"
constexpr gsize MAX_ERROR_BYTES = 1500;
constexpr int AUTH_CHECK_TIMEOUT_S = 60;
constexpr int AUTH_CHECK_NOT_READY = 1; /* an exit status of `pi auth check` */

typedef struct
{
  const char *role;
  const char *model; /* nullptr selects Pi's default model */
  const char *thinking;
  char *cwd;
  GString *message;
} Task;

static void
task_clear (Task *task)
{
  g_free (task->cwd);
  g_string_free (task->message, true);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Task, task_clear)

/* Returns the value of `--<role>-<setting>=` from the definition's `args`. */
static const char *
get_setting (char **argv, const char *role, const char *setting, GError **error)
{
  g_autofree char *prefix = g_strdup_printf ("--%s-%s=", role, setting);

  for (char **arg = argv + 1; *arg != nullptr; arg++)
    if (g_str_has_prefix (*arg, prefix) && (*arg)[strlen (prefix)] != '\0')
      return *arg + strlen (prefix);
  crib_set_error_invalid (error, "add \"%s...\" to `args` in spawn_agent.toml", prefix);
  return nullptr;
}

/* Changes the task's cwd to the repository root, and starts its message with the review context. */
static bool
prepare_review (Task *task, GError **error)
{
  char *root = run_git (task->cwd, error, "rev-parse", "--show-toplevel", nullptr);

  if (root == nullptr)
    {
      g_prefix_error (error, "a reviewer needs a Git repository at %s: ", task->cwd);
      return false;
    }
  g_free (task->cwd);
  task->cwd = root;
  return review_append_context (task->message, root, error);
}

/* Whether @model needs an OpenAI Codex login that the user does not have. */
static bool
lacks_codex_login (const char *model)
{
  if (!g_str_has_prefix (model, "openai-codex/"))
    return false;

  const SubprocessOptions options = {
    .argv = (const char *[]){ "pi", "auth", "check", "--provider", "openai-codex", nullptr },
    .timeout_s = AUTH_CHECK_TIMEOUT_S,
  };
  g_autoptr (SubprocessResult) result = subprocess_run (&options, nullptr);
  return result != nullptr && result->status == AUTH_CHECK_NOT_READY;
}

/* Returns the calling session's model as "provider/id", or nullptr if it is unknown. */
static char *
dup_current_model ()
{
  const char *provider = g_getenv ("PI_PROVIDER"), *model = g_getenv ("PI_MODEL");

  return provider != nullptr && model != nullptr ? g_strconcat (provider, "/", model, nullptr)
                                                 : nullptr;
}

static SubprocessResult *
run_pi (const Task *task, GError **error)
{
  g_autofree char *prompt_name = g_strdup_printf ("spawn-agent/%s.prompt.md", task->role);
  g_autofree char *prompt_path = tool_dup_data_path (prompt_name);
  g_autofree char *extension_path = tool_dup_data_path ("spawn-agent/exit-timeout.js");

  /* Pi would use the path of a missing file as the prompt's text. */
  if (!g_file_test (prompt_path, G_FILE_TEST_IS_REGULAR))
    {
      crib_set_error_failed (error, "%s is missing; reinstall toolcrib", prompt_path);
      return nullptr;
    }

  g_auto (GStrv) environment = g_get_environ ();
  environment = g_environ_setenv (environment, "PI_SKIP_VERSION_CHECK", "1", true);
  environment = g_environ_setenv (environment, NESTED_VARIABLE, "1", true);

  /* The message goes to stdin: as an argument, it could be parsed as an option or an @file. */
  const SubprocessOptions options = {
    .argv = (const char *[]){ "pi", "--print", "--no-session", "--no-skills",
                              "--no-prompt-templates", "--extension", extension_path,
                              "--append-system-prompt", prompt_path, "--thinking", task->thinking,
                              task->model != nullptr ? "--model" : nullptr, task->model, nullptr },
    .cwd = task->cwd,
    .environment = environment,
    .input = task->message->str,
  };
  return subprocess_run (&options, error);
}

static bool
append_report (const SubprocessResult *result, GString *output, GError **error)
{
  const GString *stdout_text = result->stdout_text, *stderr_text = result->stderr_text;

  if (result->status != 0)
    {
      /* Pi prints the cause last, after any warnings. A tool's error is a single line. */
      const GString *log = stderr_text->len > 0 ? stderr_text : stdout_text;
      g_autofree char *tail = text_collapse_whitespace (
        g_utf8_make_valid (log->str + log->len - MIN (log->len, MAX_ERROR_BYTES), -1));

      g_set_error (error, TOOL_EXIT_ERROR, result->status, "pi exited with code %d: %s",
                   result->status, tail);
      return false;
    }
  g_string_append (output, stdout_text->len > 0 ? stdout_text->str : stderr_text->str);
  text_truncate (output, TOOL_OUTPUT_LIMIT, "\n… The report is truncated. Ask for a shorter one.");
  return true;
}

static bool
run_spawn_agent (char **argv, GString *output, GError **error)
{
  g_auto (Task) task = { .message = g_string_new (nullptr) };
  const char *message = nullptr, *cwd = ".";
  const InputField fields[] = {
    { "agent_type", .text = &task.role, .required = true,
      .choices = (const char *[]){ "explorer", "reviewer", nullptr } },
    { "message", .text = &message, .required = true },
    { "cwd", .text = &cwd },
    { nullptr },
  };
  g_autoptr (json_object) input = input_read (fields, error);

  if (input == nullptr || (task.model = get_setting (argv, task.role, "model", error)) == nullptr
      || (task.thinking = get_setting (argv, task.role, "thinking", error)) == nullptr)
    return false;
  if (g_getenv (NESTED_VARIABLE) != nullptr)
    return crib_set_error_failed (error,
                                  "a spawned agent cannot spawn another; do the work yourself");

  task.cwd = crib_path_resolve (cwd, nullptr);
  if (!g_file_test (task.cwd, G_FILE_TEST_IS_DIR))
    return crib_set_error_invalid (error, "cwd is not a directory: %s", task.cwd);
  if (g_str_equal (task.role, "reviewer") && !prepare_review (&task, error))
    return false;

  /* The label also prevents Pi from running a message with a leading slash as a command. */
  if (task.message->len > 0 || *message == '/')
    g_string_append (task.message, "Instructions:\n");
  g_string_append (task.message, message);

  g_autofree char *current_model = dup_current_model ();
  if (lacks_codex_login (task.model))
    {
      g_string_append_printf (output, "[No login for %s; used %s.]\n", task.model,
                              current_model != nullptr ? current_model : "Pi's default model");
      task.model = current_model;
    }

  g_autoptr (SubprocessResult) result = run_pi (&task, error);
  return result != nullptr && append_report (result, output, error);
}

int
main (int argc, char **argv)
{
  return tool_main ("spawn_agent", run_spawn_agent, argv);
}
