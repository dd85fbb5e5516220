#include "config/variables.h"

#include "base/error.h"
#include "config/secrets.h"

#define NAME "(?<name>[A-Za-z_][A-Za-z0-9_]*)"
#define BRACED "\\$\\{(?:env:)?" NAME "(?<default>:-[^}]*)?\\}|\\$\\{(?<name>/)\\}"

typedef struct
{
  const char *workspace;
  CribRedactor *redactor;
  const char *key;  /* for error messages; nullptr keeps references to unset variables */
  json_object *env; /* variables that are left for the program to expand, or nullptr */
  GError *error;
} Expansion;

/* Returns the environment variable @name, else the one that VS Code and Cursor predefine. */
static char *
dup_variable (const char *name, const char *given_workspace)
{
  g_autofree char *workspace = g_strdup (given_workspace) ?: g_get_current_dir ();
  g_autofree char *workspace_name = g_path_get_basename (workspace);
  const char *const predefined[][2] = {
    { "workspaceFolder", workspace },
    { "workspaceRoot", workspace },
    { "workspaceFolderBasename", workspace_name },
    { "userHome", g_get_home_dir () },
    { "pathSeparator", "/" },
    { "/", "/" },
  };
  const char *value = g_getenv (name);

  for (gsize i = 0; value == nullptr && i < G_N_ELEMENTS (predefined); i++)
    if (g_str_equal (name, predefined[i][0]))
      value = predefined[i][1];
  return g_strdup (value);
}

GStrv
crib_variables_export_referenced (GStrv envp, const char *script, const char *workspace)
{
  g_autoptr (GRegex) regex = g_regex_new ("\\$\\{\\K" NAME "(?=\\})", G_REGEX_RAW, 0, nullptr);
  g_autoptr (GMatchInfo) match = nullptr;

  for (g_regex_match (regex, script, 0, &match); g_match_info_matches (match);
       g_match_info_next (match, nullptr))
    {
      g_autofree char *name = g_match_info_fetch (match, 0);
      g_autofree char *value =
        g_getenv (name) == nullptr ? dup_variable (name, workspace) : nullptr;

      if (value != nullptr)
        envp = g_environ_setenv (envp, name, value, false);
    }
  return envp;
}

static gboolean
expand_match (const GMatchInfo *match, GString *out, gpointer data)
{
  Expansion *expansion = data;
  g_autofree char *reference = g_match_info_fetch (match, 0);
  g_autofree char *name = g_match_info_fetch_named (match, "name");
  g_autofree char *fallback = g_match_info_fetch_named (match, "default");
  bool is_escape = reference[1] == '$' || reference[1] == '!';
  bool is_expandable = !is_escape && json_object_object_get (expansion->env, name) == nullptr;
  g_autofree char *value = is_expandable ? dup_variable (name, expansion->workspace) : nullptr;

  if (is_escape)
    g_string_append_c (out, reference[1]);
  else if (value != nullptr && value[0] != '\0')
    {
      crib_secrets_add_if_token (expansion->redactor, value);
      g_string_append (out, value);
    }
  else if (is_expandable && fallback != nullptr && fallback[0] != '\0')
    g_string_append (out, fallback + strlen (":-"));
  else if (expansion->key == nullptr)
    g_string_append (out, reference);
  else if (reference[1] == '{')
    crib_set_error_invalid (&expansion->error,
                            "needs the environment variable %s, which is not set", name);
  else /* A bare `$NAME` may be part of a password, so the message omits it. */
    crib_set_error_invalid (&expansion->error,
                            "has a $ in the value of \"%s\" (write $$ for a literal $), which "
                            "names an environment variable that is not set",
                            expansion->key);
  return expansion->error != nullptr;
}

static char *
expand_text (const char *text, const char *pattern, Expansion expansion, GError **error)
{
  if (strchr (text, '$') == nullptr)
    return g_strdup (text);

  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_DUPNAMES | G_REGEX_RAW, 0, nullptr);
  g_autofree char *expanded =
    g_regex_replace_eval (regex, text, -1, 0, 0, expand_match, &expansion, nullptr);
  if (expansion.error == nullptr)
    return g_steal_pointer (&expanded);
  g_propagate_error (error, expansion.error);
  return nullptr;
}

char *
crib_variables_expand_value (const char *key,
                             const char *text,
                             const char *workspace,
                             CribRedactor *redactor,
                             GError **error)
{
  return expand_text (text, BRACED "|\\$" NAME "|\\$[$!]", (Expansion){ workspace, redactor, key },
                      error);
}

char *
crib_variables_expand_url (const char *text,
                           const char *workspace,
                           CribRedactor *redactor,
                           GError **error)
{
  return expand_text (text, BRACED, (Expansion){ workspace, redactor, "url" }, error);
}

char *
crib_variables_expand_word (const char *text,
                            json_object *env,
                            const char *workspace,
                            CribRedactor *redactor)
{
  return expand_text (text, BRACED, (Expansion){ workspace, redactor, .env = env }, nullptr);
}
