#include "mcp/shared/environment.h"

#include "base/glob.h"
#include "base/name-matching.h"

/* The variables that describe one terminal, shell, login or agent, and that a shared server
 * therefore does not inherit.
 */
/* clang-format off */
static const char *const session_variables[] = {
  "TERM", "TERM_*", "TERMINFO", "COLORTERM", "COLORFGBG", "COLUMNS", "LINES", "WINDOW", "WINDOWID",
  "ALACRITTY_*", "GHOSTTY_*", "GNOME_TERMINAL_*", "ITERM_*", "KITTY_*", "KONSOLE_*", "TERMINATOR_*",
  "TILIX_ID", "VTE_VERSION", "WEZTERM_*", "WT_SESSION", "WT_PROFILE_ID",
  "HERDR_*", "STY", "TMUX", "TMUX_PANE", "ZELLIJ", "ZELLIJ_*",
  "VSCODE_INJECTION", "VSCODE_IPC_HOOK_CLI", "VSCODE_NONCE", "VSCODE_PID",
  "_", "OLDPWD", "PWD", "SHLVL", "SHELL_SESSION_ID", "ATUIN_HISTORY_ID", "ATUIN_SESSION", "MCFLY_*",
  "STARSHIP_SESSION_KEY", "P9K_*", "_P9K_*",
  "GPG_TTY", "TTY", "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "XDG_SESSION_ID", "XDG_VTNR",
  "XDG_ACTIVATION_TOKEN", "DESKTOP_STARTUP_ID", "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID",
  "CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT",
  "CODEX_THREAD_ID", "PI_CODING_AGENT_DIR", "PI_SESSION_*",
};
/* clang-format on */

static bool
is_session_variable (const char *name)
{
  for (gsize i = 0; i < G_N_ELEMENTS (session_variables); i++)
    if (crib_glob_match (session_variables[i], name))
      return true;
  return false;
}

GStrv
crib_shared_environment_new (char **inherited, json_object *configured)
{
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();

  for (char **variable = inherited; *variable != nullptr; variable++)
    {
      g_autofree char *name = g_strndup (*variable, strcspn (*variable, "="));
      const char *value = *variable + strlen (name) + ((*variable)[strlen (name)] == '=');

      if (!is_session_variable (name) || json_object_object_get_ex (configured, name, nullptr)
          || g_strcmp0 (value, g_getenv (name)) != 0)
        g_strv_builder_add (builder, *variable);
    }

  GStrv envp = g_strv_builder_end (builder);
  qsort ((void *) envp, g_strv_length (envp), sizeof *envp, crib_name_compare);
  return envp;
}
