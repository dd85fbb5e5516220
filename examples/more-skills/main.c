/* more_skills: lists the skills that are excluded from the prompt, or returns one.
 *
 * The input is compared with the names of the loaded skills and is never used in a path.
 */
#include "common/text-utils.h"
#include "common/tool.h"
#include "skill-directory.h"

/* more-skills/ is a sibling of the directory that contains this tool's definition. */
static char *
dup_skills_path ()
{
  const char *definitions = g_getenv ("TOOLCRIB_TOOL_DIR");

  return definitions != nullptr ? g_canonicalize_filename ("../more-skills", definitions)
                                : tool_dup_agent_path ("more-skills");
}

static void
append_valid_skills (GString *output, GPtrArray *skills, bool with_descriptions)
{
  const char *category = "";

  for (guint i = 0; i < skills->len; i++)
    {
      const Skill *skill = skills->pdata[i];

      if (skill->error_message != nullptr)
        continue;
      if (!g_str_equal (category, skill->category))
        {
          g_autofree char *title = g_ascii_strup (skill->category, -1);

          g_string_append_printf (output, "# %s\n", g_strdelimit (title, "-", ' '));
          category = skill->category;
        }
      if (with_descriptions)
        g_string_append_printf (output, "- %s: %s\n", skill->name, skill->description);
      else
        g_string_append_printf (output, "- %s\n", skill->name);
    }
}

static void
append_skill_list (GString *output, GPtrArray *skills)
{
  append_valid_skills (output, skills, true);
  if (output->len == 0)
    g_string_assign (output, "No additional skills available.\n");
  else if (output->len > TOOL_OUTPUT_LIMIT)
    append_valid_skills (
      g_string_assign (output, "The descriptions exceed the output limit; names only.\n"), skills,
      false);

  for (guint i = 0; i < skills->len; i++)
    {
      const Skill *skill = skills->pdata[i];

      if (skill->error_message != nullptr)
        g_string_append_printf (output, "Skipped %s: %s.\n", skill->directory,
                                skill->error_message);
    }
  text_truncate (g_string_truncate (output, output->len - 1), TOOL_OUTPUT_LIMIT,
                 "…\nThe list is truncated.");
}

static bool
append_skill_body (GString *output, GPtrArray *skills, const char *name, GError **error)
{
  g_autoptr (GString) names = g_string_new (nullptr);
  const Skill *invalid_skill = nullptr;

  for (guint i = 0; i < skills->len; i++)
    {
      const Skill *skill = skills->pdata[i];

      if (skill->error_message != nullptr)
        invalid_skill = g_str_equal (skill->name, name) ? skill : invalid_skill;
      else if (!g_str_equal (skill->name, name))
        g_string_append_printf (names, "%s%s", names->len > 0 ? ", " : "", skill->name);
      else
        {
          g_string_append (output, skill->body);
          return output->len <= TOOL_OUTPUT_LIMIT
                 || crib_set_error_failed (error,
                                           "The skill in %s is longer than %zu bytes; split it.",
                                           skill->directory, TOOL_OUTPUT_LIMIT);
        }
    }
  if (invalid_skill != nullptr)
    return crib_set_error_failed (error, "The skill in %s cannot be used: %s.",
                                  invalid_skill->directory, invalid_skill->error_message);
  return crib_set_error_invalid (error,
                                 "Unknown additional skill \"%s\". Available names: %s. "
                                 "Pass \"list\" for their descriptions.",
                                 name, names->len > 0 ? names->str : "none");
}

static bool
run_more_skills (char **argv, GString *output, GError **error)
{
  if (g_strv_length (argv) != 2 || *g_strstrip (argv[1]) == '\0')
    return crib_set_error_invalid (error, "Pass \"list\" or the name of one skill.");

  g_autofree char *root = dup_skills_path ();
  g_autoptr (GPtrArray) skills = skill_directory_load (root, error);
  if (skills == nullptr)
    return false;
  if (!g_str_equal (argv[1], "list"))
    return append_skill_body (output, skills, argv[1], error);
  append_skill_list (output, skills);
  return true;
}

int
main (int argc, char **argv)
{
  return tool_main (nullptr, run_more_skills, argv);
}
