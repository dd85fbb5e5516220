#include "source/command/commands.h"

#include "base/utf8.h"
#include "catalog/identifier.h"
#include "config/trust.h"
#include "source/command/definition-directory.h"
#include "source/command/environment.h"
#include "source/command/program.h"
#include "source/command/runner.h"
#include "source/command/script-runner.h"

constexpr guint MAX_LISTED_NAMES = 5;

typedef struct
{
  CribSource source;
  const CribSettings *settings;
  char *cwd, *node;
  CribRunner *runner;
  CribScriptRunner *script_runner;

  GPtrArray *directories;           /* in order of precedence */
  CribDefinitionDirectory *project; /* one of them; nullptr if it is also a trusted directory */
  CribProjectTrust trust;
  char
    *untrusted_reason; /* with the remedy; nullptr unless the project's definitions are ignored */

  GHashTable *reported_warnings; /* the warnings of the last refresh */
} Commands;

static char *
dup_untrusted_reason (Commands *self)
{
  static const char *const denied_by_pi = "Pi does not trust this project. Use /trust in Pi";
  g_autoptr (GError) error = nullptr;

  if (self->trust == CRIB_PROJECT_EXCLUDED)
    return g_strdup ("`toolcrib mcp` serves a project's tools only with --project-tools. "
                     "Add that option, and run `toolcrib trust` in the project");
  if (self->trust == CRIB_PROJECT_REFUSED)
    return g_strdup (denied_by_pi);

  CribTrust saved = crib_trust_load (self->settings->agent_dir, self->cwd, &error);
  if (saved == CRIB_TRUST_UNREADABLE)
    return g_strdup (error->message);

  bool is_trusted_by_frontend =
    self->trust == CRIB_PROJECT_APPROVED
    || (self->trust == CRIB_PROJECT_TRUSTED && saved != CRIB_TRUST_PRESUMED
        && saved != CRIB_TRUST_STALE_IN_PI);
  if (saved == CRIB_TRUST_GRANTED || (is_trusted_by_frontend && saved != CRIB_TRUST_REVOKED))
    return nullptr;
  if (saved == CRIB_TRUST_REFUSED_BY_PI)
    return g_strdup (denied_by_pi);

  bool is_stale = saved == CRIB_TRUST_STALE || saved == CRIB_TRUST_STALE_IN_PI;
  return g_strdup_printf (
    "this project is not trusted%s. To allow its tools, the user can read "
    "them and run `toolcrib trust` in %s",
    is_stale ? ": its directory or repository was replaced after the decision to trust it" : "",
    self->cwd);
}

static void
scan_directories (Commands *self)
{
  g_clear_pointer (&self->untrusted_reason, g_free);
  for (guint i = 0; i < self->directories->len; i++)
    if (crib_definition_directory_scan (self->directories->pdata[i])
        && self->directories->pdata[i] == self->project)
      self->untrusted_reason = dup_untrusted_reason (self);
}

static bool
is_trusted (Commands *self, CribDefinitionDirectory *directory)
{
  return directory != self->project || self->untrusted_reason == nullptr;
}

/* Returns the directory whose definition of @name is in effect, or nullptr. */
static CribDefinitionDirectory *
find_defining_directory (Commands *self, const char *name)
{
  for (guint i = 0; i < self->directories->len; i++)
    if (is_trusted (self, self->directories->pdata[i])
        && crib_definition_directory_has (self->directories->pdata[i], name))
      return self->directories->pdata[i];
  return nullptr;
}

/* Formats one printable line, although a filename can contain arbitrary bytes. */
G_GNUC_PRINTF (1, 2) static char *format_line (const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_autofree char *message = g_strdup_vprintf (format, args);
  va_end (args);

  g_autofree char *valid = g_utf8_make_valid (message, -1);
  GString *line = g_string_new (nullptr);
  crib_utf8_append_preview (line, crib_span (valid), G_MAXSIZE);
  return g_string_free (line, false);
}

/* Takes ownership of @warning, and reports it unless it is in @previous. */
static void
report_warning (Commands *self, GHashTable *previous, char *warning)
{
  if (previous == nullptr || !g_hash_table_contains (previous, warning))
    self->source.on_warning (warning, self->source.data);
  g_hash_table_add (self->reported_warnings, warning);
}

static char *
format_untrusted_warning (Commands *self)
{
  g_autoptr (GString) names = g_string_new (nullptr);
  guint count = crib_definition_directory_get_size (self->project);

  for (guint i = 0; i < MIN (count, MAX_LISTED_NAMES); i++)
    g_string_append_printf (names, "%s%s", i > 0 ? ", " : "",
                            crib_definition_directory_get_name (self->project, i));
  return format_line ("Ignored the tools in %s (%s%s): %s.",
                      crib_definition_directory_get_path (self->project), names->str,
                      count > MAX_LISTED_NAMES ? ", ..." : "", self->untrusted_reason);
}

static void
report_warnings (Commands *self)
{
  g_autoptr (GHashTable) previous = self->reported_warnings;

  self->reported_warnings = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  if (self->untrusted_reason != nullptr)
    report_warning (self, previous, format_untrusted_warning (self));
  for (guint i = 0; i < self->directories->len; i++)
    {
      const GPtrArray *warnings =
        crib_definition_directory_get_warnings (self->directories->pdata[i]);

      for (guint j = 0; j < warnings->len && is_trusted (self, self->directories->pdata[i]); j++)
        report_warning (self, previous,
                        format_line ("Dynamic tool disabled: %s", (char *) warnings->pdata[j]));
    }
}

/* A secret must be known before its tool runs, since another tool can read the definition. */
static void
scan_secrets (Commands *self, CribDefinitionDirectory *directory)
{
  for (guint i = 0; i < crib_definition_directory_get_size (directory); i++)
    {
      const CribTool *tool = crib_definition_directory_get_tool (directory, i);

      if (tool != nullptr)
        crib_command_environment_scan_secrets (tool->data, self->source.redactor);
    }
}

static void
refresh_commands (CribSource *source)
{
  Commands *self = (Commands *) source;
  bool changed = false;

  scan_directories (self);

  /* In reverse, so that the global definitions are loaded before those that inherit `ask`. */
  for (guint i = self->directories->len; i-- > 0;)
    if (crib_definition_directory_load (self->directories->pdata[i],
                                        is_trusted (self, self->directories->pdata[i])))
      {
        scan_secrets (self, self->directories->pdata[i]);
        changed = true;
      }
  report_warnings (self);
  if (changed)
    source->on_changed (source->data);
}

static void
list_tools (CribSource *source, GPtrArray *tools)
{
  Commands *self = (Commands *) source;

  for (guint i = 0; i < self->directories->len; i++)
    for (guint j = 0; j < crib_definition_directory_get_size (self->directories->pdata[i]); j++)
      {
        CribTool *tool = crib_definition_directory_get_tool (self->directories->pdata[i], j);

        if (tool != nullptr
            && find_defining_directory (self, tool->name) == self->directories->pdata[i])
          g_ptr_array_add (tools, crib_tool_ref (tool));
      }
}

/* Also reports an invalid filename, because a model that wrote the file sees no warnings. */
static char *
explain_missing (CribSource *source, const char *name)
{
  Commands *self = (Commands *) source;
  g_autofree char *valid_name = crib_identifier_from_name (name);
  g_autofree char *path = nullptr;

  if (self->untrusted_reason != nullptr && crib_definition_directory_has (self->project, name))
    return format_line ("%s is defined in %s, but ignored: %s.", name,
                        crib_definition_directory_get_path (self->project), self->untrusted_reason);
  for (guint i = 0; i < self->directories->len && path == nullptr; i++)
    path = crib_definition_directory_find_misnamed (self->directories->pdata[i], name);
  if (path == nullptr || find_defining_directory (self, valid_name) != nullptr)
    return nullptr;
  return format_line ("%s is ignored because of its name. Rename it to %s" CRIB_DEFINITION_SUFFIX
                      ".",
                      path, valid_name);
}

static void
set_project_trust (CribSource *source, CribProjectTrust trust)
{
  ((Commands *) source)->trust = trust;
}

static void
start_call (CribSource *source, CribCall *call)
{
  Commands *self = (Commands *) source;
  const CribTool *tool = crib_call_get_tool (call);
  const CribDefinition *definition = tool->data;

  if (definition->error != nullptr)
    crib_call_reject (call, "%s is disabled: %s", tool->name, definition->error);
  else if (definition->script != nullptr)
    crib_script_runner_call (self->script_runner, call);
  else
    crib_runner_call (self->runner, call);
}

static void
free_commands (CribSource *source)
{
  Commands *self = (Commands *) source;

  crib_runner_free (self->runner);
  crib_script_runner_free (self->script_runner);
  g_ptr_array_unref (self->directories);
  g_clear_pointer (&self->reported_warnings, g_hash_table_unref);
  g_free (self->untrusted_reason);
  g_free (self->cwd);
  g_free (self->node);
  g_free (self);
}

char *
crib_commands_dup_directory (const CribSettings *settings, const char *project)
{
  return project != nullptr ? g_build_filename (project, ".pi", "dynamic-tools", nullptr)
                            : g_build_filename (settings->agent_dir, "dynamic-tools", nullptr);
}

/* Takes ownership of @path, and gives it the highest precedence. Returns nullptr for a duplicate.
 */
static CribDefinitionDirectory *
add_directory (Commands *self, char *path)
{
  g_autofree char *owned_path = path;

  for (guint i = 0; i < self->directories->len; i++)
    if (g_str_equal (crib_definition_directory_get_path (self->directories->pdata[i]), path))
      {
        if (self->directories->pdata[i] == self->project)
          self->project = nullptr;
        g_ptr_array_insert (self->directories, 0, g_ptr_array_steal_index (self->directories, i));
        return nullptr;
      }
  g_ptr_array_insert (self->directories, 0, crib_definition_directory_new (path));
  return self->directories->pdata[0];
}

CribSource *
crib_commands_new (const CribCommandsOptions *options, const CribSettings *settings)
{
  static const CribSourceClass class = {
    .name = "command",
    .refresh = refresh_commands,
    .list = list_tools,
    .explain_missing = explain_missing,
    .set_project_trust = set_project_trust,
    .call = start_call,
    .free = free_commands,
  };
  Commands *self = g_new (Commands, 1);

  *self = (Commands){
    .source.class = &class,
    .settings = settings,
    .cwd = g_strdup (options->cwd),
    .node = g_strdup (options->node),
    .directories = g_ptr_array_new_with_free_func ((GDestroyNotify) crib_definition_directory_free),
    .trust = options->trust,
    .script_runner = crib_script_runner_new (settings),
  };
  self->runner = crib_runner_new (&self->source, self->cwd, self->node, settings);

  CribDefinitionDirectory *global =
    add_directory (self, crib_commands_dup_directory (settings, nullptr));
  self->project = add_directory (self, crib_commands_dup_directory (settings, self->cwd));
  if (self->project != nullptr)
    crib_definition_directory_inherit_ask (self->project, global);
  for (const char *const *dir = options->tool_dirs; dir != nullptr && *dir != nullptr; dir++)
    add_directory (self, g_canonicalize_filename (*dir, self->cwd));
  return &self->source;
}

typedef struct
{
  CribFindingFunc func;
  gpointer data;
} Reporter;

/* Takes ownership of @message. */
static void
report_finding (const Reporter *reporter, CribFindingKind kind, const char *path, char *message)
{
  reporter->func (&(CribFinding){ kind, path, message }, reporter->data);
  g_free (message);
}

static void
check_tool (Commands *self,
            CribDefinitionDirectory *directory,
            const CribTool *tool,
            const Reporter *reporter)
{
  const CribDefinition *definition = tool->data;
  const char *path = definition->path;
  CribDefinitionDirectory *defining_directory = find_defining_directory (self, tool->name);
  g_autofree char *diagnosis =
    definition->error == nullptr ? crib_program_diagnose (definition, self->node) : nullptr;

  if (definition->error != nullptr)
    report_finding (reporter, CRIB_FINDING_BROKEN, path, format_line ("%s", definition->error));
  if (diagnosis != nullptr)
    report_finding (reporter, CRIB_FINDING_MISSING, path, format_line ("%s", diagnosis));
  if (!is_trusted (self, directory))
    report_finding (reporter, CRIB_FINDING_UNTRUSTED, path,
                    format_line ("%s:1: ignored: %s", path, self->untrusted_reason));
  else if (defining_directory != directory)
    report_finding (reporter, CRIB_FINDING_SHADOWED, path,
                    format_line ("%s:1: shadowed by %s/%s" CRIB_DEFINITION_SUFFIX, path,
                                 crib_definition_directory_get_path (defining_directory),
                                 tool->name));
}

guint
crib_commands_check (const CribCommandsOptions *options,
                     const CribSettings *settings,
                     CribFindingFunc on_finding,
                     gpointer data)
{
  Commands *self = (Commands *) crib_commands_new (options, settings);
  const Reporter *reporter = &(Reporter){ on_finding, data };
  guint count = 0;

  scan_directories (self);
  for (guint i = 0; i < self->directories->len; i++)
    {
      CribDefinitionDirectory *directory = self->directories->pdata[i];
      const GPtrArray *warnings = crib_definition_directory_get_warnings (directory);

      crib_definition_directory_load (directory, true);
      for (guint j = 0; j < warnings->len; j++)
        report_finding (reporter, CRIB_FINDING_BROKEN,
                        crib_definition_directory_get_path (directory),
                        format_line ("%s", (char *) warnings->pdata[j]));
      for (guint j = 0; j < crib_definition_directory_get_size (directory); j++, count++)
        if (crib_definition_directory_get_tool (directory, j) != nullptr)
          check_tool (self, directory, crib_definition_directory_get_tool (directory, j), reporter);
    }
  free_commands (&self->source);
  return count;
}
