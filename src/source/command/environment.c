#include "source/command/environment.h"

#include "config/secrets.h"
#include "config/toml.h"
#include "config/variables.h"

GStrv
crib_command_environment_new (const CribDefinition *definition,
                              const CribSettings *settings,
                              CribRedactor *redactor,
                              GError **error)
{
  g_autofree char *directory = g_path_get_dirname (definition->path);
  g_auto (GStrv) envp = g_environ_setenv (g_get_environ (), "TOOLCRIB_TOOL_DIR", directory, true);

  /* An option may have set the agent directory, and tools read their settings there. */
  envp = g_environ_setenv (envp, "PI_CODING_AGENT_DIR", settings->agent_dir, true);
  if (settings->model_id != nullptr)
    {
      envp = g_environ_setenv (envp, "PI_PROVIDER", settings->model_provider, true);
      envp = g_environ_setenv (envp, "PI_MODEL", settings->model_id, true);
    }
  if (definition->env == nullptr)
    return g_steal_pointer (&envp);

  json_object_object_foreach (definition->env, name, value)
    {
      g_autofree char *expanded = crib_variables_expand_value (name, json_object_get_string (value),
                                                               nullptr, redactor, error);

      if (expanded == nullptr)
        {
          g_prefix_error (error, "`env` in %s ", definition->path);
          return nullptr;
        }
      envp = g_environ_setenv (envp, name, expanded, true);
    }
  return g_steal_pointer (&envp);
}

void
crib_command_environment_scan_secrets (const CribDefinition *definition, CribRedactor *redactor)
{
  if (definition->env == nullptr)
    return;

  json_object_object_foreach (definition->env, name, value)
    {
      const char *text = crib_toml_get_string (value) ?: "";
      g_autofree char *expanded =
        crib_variables_expand_value (name, text, nullptr, redactor, nullptr);

      /* A password with an unescaped "$" does not expand, but is a secret all the same. */
      if (expanded != nullptr || text[0] != '$')
        crib_secrets_scan_value (redactor, name, expanded ?: text);
    }
}
