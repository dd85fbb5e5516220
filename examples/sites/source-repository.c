#include "source-repository.h"

#include "common/input.h"
#include "common/subprocess.h"
#include "common/tool.h"
#include "project.h"

#include <ftw.h>
#include <stdio.h>

constexpr int TIMEOUT_S = 120;

typedef struct
{
  const char *url, *branch; /* borrowed from the credential */
  GStrv environment;        /* for Git */
} Remote;

static void
remote_clear (Remote *remote)
{
  g_strfreev (remote->environment);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Remote, remote_clear)

/* Returns Git's environment for @url, with a Bearer header unless @token is nullptr. Inherited
 * GIT_* variables are removed, since they could log the token or select another repository.
 */
static GStrv
build_environment (const char *url, const char *token)
{
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  g_autofree char *header =
    token != nullptr ? g_strconcat ("Authorization: Bearer ", token, nullptr) : nullptr;
  const bool needs_proxy =
    token == nullptr && g_strcmp0 (g_getenv ("CODEX_NETWORK_PROXY_ACTIVE"), "1") == 0;

  /* Each is <section>.<url>.<name>, which overrides a less specific setting of the user's. */
  const struct
  {
    const char *section, *name, *value;
  } settings[] = {
    { "url", "insteadOf", url },
    { "url", "pushInsteadOf", url },
    { "credential", "helper", "" },
    { "http", "followRedirects", "false" },
    { "http", "sslVerify", "true" },
    { "http", "proxy", needs_proxy ? g_getenv ("HTTPS_PROXY") : nullptr },
    { "http", "extraHeader", "" }, /* clears inherited headers */
    { "http", "extraHeader", header },
  };
  guint setting_count = 0;

  for (char **variable = environ; *variable != nullptr; variable++)
    if (!g_str_has_prefix (*variable, "GIT_") || g_str_has_prefix (*variable, "GIT_SSL_CA"))
      g_strv_builder_add (builder, *variable);
  for (gsize i = 0; i < G_N_ELEMENTS (settings); i++)
    if (settings[i].value != nullptr)
      {
        g_autofree char *key = g_strdup_printf ("GIT_CONFIG_KEY_%u=%s.%s.%s", setting_count,
                                                settings[i].section, url, settings[i].name);
        g_autofree char *value =
          g_strdup_printf ("GIT_CONFIG_VALUE_%u=%s", setting_count++, settings[i].value);

        g_strv_builder_add_many (builder, key, value, nullptr);
      }

  g_autofree char *count = g_strdup_printf ("GIT_CONFIG_COUNT=%u", setting_count);
  g_strv_builder_add_many (builder, count, "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", nullptr);
  return g_strv_builder_end (builder);
}

/* Validates @credential and initializes @remote from it. */
static bool
remote_init (Remote *remote, json_object *credential, Secrets *secrets, GError **error)
{
  const char *auth_mode = nullptr, *token = "";
  const InputField fields[] = {
    { "remote_url", .text = &remote->url, .required = true },
    { "branch", .text = &remote->branch, .required = true },
    { "auth_mode", .text = &auth_mode, .required = true,
      .choices = (const char *[]){ "http_extra_header", "work_proxy", nullptr } },
    { "token", .text = &token, .may_be_empty = true },
    { nullptr },
  };

  if (!input_bind_known (credential, fields, error))
    {
      g_prefix_error (error, "the backend's source credential is unsupported: ");
      return false;
    }
  secrets_add (secrets, token);

  /* With work_proxy, the network proxy authenticates the request. */
  const bool uses_token = g_str_equal (auth_mode, "http_extra_header");
  if (!g_regex_match_simple ("^https://[^/@\\s?#]+(/[^\\s?#]*)?$", remote->url, 0, 0))
    return crib_set_error_failed (
      error, "the backend's remote_url is not an HTTPS URL without credentials");
  if (*remote->branch == '-')
    return crib_set_error_failed (error, "the backend's source branch is invalid: %s",
                                  remote->branch);
  if (uses_token && !g_regex_match_simple ("^[!-~]+$", token, 0, 0))
    return crib_set_error_failed (error, "the backend's source token is not a valid header value");

  remote->environment = build_environment (remote->url, uses_token ? token : nullptr);
  return true;
}

/* Runs the Git command @argv in @cwd, and quotes its output in @error if it fails. */
static bool
run_git_step (const char *const *argv, const char *cwd, GStrv environment, GError **error)
{
  const SubprocessOptions options = { argv, cwd, environment, .timeout_s = TIMEOUT_S };
  g_autoptr (SubprocessResult) result = subprocess_run (&options, error);

  return result != nullptr
         && (result->status == 0
             || crib_set_error_failed (error, "could not transfer the site's source: %s\n%s",
                                       result->stderr_text->str, result->stdout_text->str));
}

static int
remove_entry (const char *path, const struct stat *info, int type, struct FTW *position)
{
  return remove (path);
}

static void
remove_directory_tree (const char *path)
{
  nftw (path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* The project's .git/config could set a proxy, a hook or another URL. The push therefore runs in a
 * temporary bare clone, which shares only the objects.
 */
bool
source_repository_push (json_object *credential,
                        const char *root,
                        const char *commit,
                        Secrets *secrets,
                        GError **error)
{
  g_auto (Remote) remote = {};
  g_autofree char *clone_path = remote_init (&remote, credential, secrets, error)
                                  ? g_dir_make_tmp ("toolcrib-sites-XXXXXX", error)
                                  : nullptr;

  if (clone_path == nullptr)
    return false;

  g_autofree char *refspec = g_strdup_printf ("%s:refs/heads/%s", commit, remote.branch);
  const char *const clone[] = { "git",         "clone", "--quiet", "--bare",   "--shared",
                                "--template=", "--",    root,      clone_path, nullptr };
  const char *const push[] = {
    "git",         "--git-dir",   clone_path,         "-c",          "core.hooksPath=/dev/null",
    "push",        "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no",
    "--porcelain", "--",          remote.url,         refspec,       nullptr
  };
  const bool pushed = run_git_step (clone, nullptr, nullptr, error)
                      && run_git_step (push, nullptr, remote.environment, error);

  remove_directory_tree (clone_path);
  return pushed;
}

/* Fetches @remote into the empty directory @root and checks it out. Returns the commit id. */
static char *
fetch_and_checkout (const Remote *remote, const char *project_id, const char *root, GError **error)
{
  /* Without the user's Git configuration, the fetched .gitattributes cannot select a filter. */
  g_autofree char *path_variable = g_strconcat ("PATH=", g_getenv ("PATH"), nullptr);
  char *isolated_environment[] = { path_variable, "GIT_CONFIG_NOSYSTEM=1", nullptr };
  g_autofree char *ref = g_strconcat ("refs/heads/", remote->branch, nullptr);
  const char *const init[] = { "git", "init", "--template=", nullptr };
  const char *const fetch[] = { "git",   "-c",        "core.hooksPath=/dev/null",
                                "fetch", "--no-tags", "--no-recurse-submodules",
                                "--",    remote->url, ref,
                                nullptr };
  const char *const checkout[] = { "git", "checkout", "-b", remote->branch, "FETCH_HEAD", nullptr };

  if (!run_git_step (init, root, isolated_environment, error)
      || !run_git_step (fetch, root, remote->environment, error)
      || !project_check_commit (root, "FETCH_HEAD", project_id, error)
      || !run_git_step (checkout, root, isolated_environment, error))
    return nullptr;
  return run_git (root, error, "rev-parse", "HEAD", nullptr);
}

char *
source_repository_checkout (json_object *credential,
                            const char *project_id,
                            const char *destination,
                            Secrets *secrets,
                            GError **error)
{
  g_auto (Remote) remote = {};
  g_autofree char *staging_path = g_strconcat (destination, ".XXXXXX", nullptr);

  if (!remote_init (&remote, credential, secrets, error))
    return nullptr;
  if (g_mkdtemp_full (staging_path, 0777) == nullptr)
    {
      tool_fail_errno (error, destination);
      return nullptr;
    }

  /* rename() fails if @destination has meanwhile become a file or a non-empty directory. */
  g_autofree char *commit = fetch_and_checkout (&remote, project_id, staging_path, error);
  if (commit != nullptr && rename (staging_path, destination) == 0)
    return g_steal_pointer (&commit);
  if (commit != nullptr)
    tool_fail_errno (error, destination);
  remove_directory_tree (staging_path);
  return nullptr;
}
