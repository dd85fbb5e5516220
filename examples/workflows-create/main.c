/* workflows_create: saves a procedure as .pi/workflows/<slug>/SKILL.md. */
#include "base/json-span.h"
#include "common/input.h"
#include "common/text-utils.h"
#include "common/tool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

constexpr gsize MAX_SLUG_LENGTH = 200;
#define FRONTMATTER_DELIMITER "---\n"

/* A slug contains only a-z, 0-9 and inner hyphens, which prevents path traversal. */
static char *
make_slug (const char *name)
{
  GString *slug = g_string_new (nullptr);
  bool needs_hyphen = false;

  for (const char *cursor = name; *cursor != '\0'; cursor = g_utf8_next_char (cursor))
    if (g_ascii_isalnum (*cursor))
      {
        if (needs_hyphen && slug->len > 0)
          g_string_append_c (slug, '-');
        g_string_append_c (slug, g_ascii_tolower (*cursor));
        needs_hyphen = false;
      }
    else
      needs_hyphen |= *cursor == '-' || g_unichar_isspace (g_utf8_get_char (cursor));
  if (slug->len == 0)
    g_string_assign (slug, "workflow");
  return g_string_free (slug, false);
}

/* Whether the slug of @name drops significant characters, beyond case, spacing and punctuation. */
static bool
is_slug_lossy (const char *name)
{
  for (const char *cursor = name; *cursor != '\0'; cursor = g_utf8_next_char (cursor))
    if (*cursor == '+' || *cursor == '#'
        || (!g_ascii_isalnum (*cursor) && g_unichar_isalnum (g_utf8_get_char (cursor))))
      return true;
  return strpbrk (name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS) == nullptr;
}

/* A JSON string is also a YAML string, so @value cannot terminate the frontmatter. */
static void
append_property (GString *document, const char *key, const char *value)
{
  g_string_append_printf (document, "%s: ", key);
  crib_json_append_quoted (document, crib_span (value));
  g_string_append_c (document, '\n');
}

/* Whether @path contains a different workflow with the same slug as @name. "C++" and "C#" collide,
 * as do all names in Chinese, and must not overwrite each other.
 */
static bool
has_slug_collision (const char *path, const char *name)
{
  if (!g_file_test (path, G_FILE_TEST_EXISTS))
    return false;

  g_autofree char *document = text_load_file (path, nullptr);
  g_autofree char *existing_name =
    document != nullptr && g_str_has_prefix (document, FRONTMATTER_DELIMITER "name: ")
      ? crib_json_span_dup_string (crib_span (document + strlen (FRONTMATTER_DELIMITER "name: ")))
      : nullptr;

  return g_strcmp0 (existing_name, name) != 0
         && (is_slug_lossy (name) || (existing_name != nullptr && is_slug_lossy (existing_name)));
}

/* In a cloned project, any component of @directory could be a symbolic link out of @project. */
static bool
check_inside_project (const char *directory, const char *project, GError **error)
{
  g_autofree char *real_path = realpath (directory, nullptr);
  g_autofree char *parent = g_path_get_dirname (directory);

  if (real_path == nullptr)
    return g_str_equal (parent, directory) || check_inside_project (parent, project, error);

  g_autofree char *resolved_prefix = g_build_filename (real_path, "/", nullptr);
  g_autofree char *project_prefix = g_build_filename (project, "/", nullptr);
  return g_str_has_prefix (resolved_prefix, project_prefix)
         || crib_set_error_failed (
           error, "%s resolves outside the project through a symbolic link; remove the link",
           directory);
}

/* Locks @directory, so that the collision check and the write are atomic between calls. */
static bool
save_workflow (const char *directory,
               const char *name,
               const GString *document,
               GString *output,
               GError **error)
{
  g_autofree char *path = g_build_filename (directory, "SKILL.md", nullptr);
  int lock_fd =
    g_mkdir_with_parents (directory, 0777) == 0 ? open (directory, O_RDONLY | O_CLOEXEC) : -1;

  if (lock_fd < 0)
    return tool_fail_errno (error, directory);
  flock (lock_fd, LOCK_EX);

  /* g_file_set_contents() renames a temporary file, so a reader never sees partial content. */
  bool saved = has_slug_collision (path, name)
                 ? crib_set_error_invalid (
                     error, "%s contains another workflow; add a word in a-z to the name", path)
                 : g_file_set_contents (path, document->str, (gssize) document->len, error);
  close (lock_fd);
  g_string_append_printf (output, "Workflow created at %s", path);
  return saved;
}

static bool
create_workflow (char **argv, GString *output, GError **error)
{
  const char *name = nullptr, *description = nullptr, *body = nullptr;
  const InputField fields[] = {
    { "name", .text = &name, .required = true },
    { "description", .text = &description, .required = true },
    { "body", .text = &body, .required = true },
    { nullptr },
  };
  g_autoptr (json_object) input = input_read (fields, error);

  if (input == nullptr)
    return false;

  const char *after_frontmatter = text_skip_frontmatter (body, nullptr);
  g_autofree char *steps = text_normalize (g_strdup (after_frontmatter ? after_frontmatter : body));
  if (*steps == '\0')
    return crib_set_error_invalid (error, "body must contain more than frontmatter");

  g_autofree char *slug = make_slug (name);
  if (strlen (slug) > MAX_SLUG_LENGTH)
    return crib_set_error_invalid (error, "name must be at most %zu characters", MAX_SLUG_LENGTH);

  g_autoptr (GString) document = g_string_new (FRONTMATTER_DELIMITER);
  append_property (document, "name", name);
  append_property (document, "description", description);
  g_string_append_printf (document, "---\n\n%s\n", steps);

  g_autofree char *project = realpath (".", nullptr);
  if (project == nullptr)
    return tool_fail_errno (error, "the working directory");

  g_autofree char *directory = g_build_filename (project, ".pi", "workflows", slug, nullptr);
  return check_inside_project (directory, project, error)
         && save_workflow (directory, name, document, output, error);
}

int
main (int argc, char **argv)
{
  return tool_main ("workflows_create", create_workflow, argv);
}
