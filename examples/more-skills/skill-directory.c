#include "skill-directory.h"

#include "common/text-utils.h"
#include "common/tool.h"
#include "frontmatter.h"

#include <string.h>

constexpr gsize MAX_NAME_LENGTH = 64;
constexpr int MAX_DESCRIPTION_LENGTH = 1024;
#define NAME_RULE "must be at most 64 lower-case letters and digits, with single hyphens between"

static void
skill_free (gpointer data)
{
  Skill *skill = data;

  g_free (skill->directory);
  g_free (skill->category);
  g_free (skill->name);
  g_free (skill->error_message);
  g_free (skill->description);
  g_free (skill->body);
  g_free (skill);
}

static bool
is_valid_name (const char *text)
{
  gsize length = strspn (text, "abcdefghijklmnopqrstuvwxyz0123456789-");

  return length > 0 && length <= MAX_NAME_LENGTH && text[length] == '\0' && text[0] != '-'
         && text[length - 1] != '-' && strstr (text, "--") == nullptr;
}

static bool
validate_skill (const Skill *skill, GError **error)
{
  if (!is_valid_name (skill->category))
    return crib_set_error_invalid (error, "the category " NAME_RULE);
  if (!is_valid_name (skill->name))
    return crib_set_error_invalid (error, "the name " NAME_RULE);
  if (g_str_equal (skill->name, "list"))
    return crib_set_error_invalid (error, "the name \"list\" is reserved");
  if (skill->description == nullptr || *skill->description == '\0'
      || g_utf8_strlen (skill->description, -1) > MAX_DESCRIPTION_LENGTH)
    return crib_set_error_invalid (error, "it needs a description of 1 to %d characters",
                                   MAX_DESCRIPTION_LENGTH);
  return *skill->body != '\0'
         || crib_set_error_invalid (error, "the body after the frontmatter is empty");
}

static bool
load_skill (Skill *skill, const char *path, GError **error)
{
  g_autofree char *text = text_load_file (path, error);
  gsize length = 0;

  if (text == nullptr)
    return false;

  const char *body = text_skip_frontmatter (text, &length);
  if (body == nullptr)
    return crib_set_error_invalid (error,
                                   "it must start with frontmatter between two \"---\" lines");
  skill->body = text_normalize (g_strdup (body));
  text[length] = '\0';

  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  char *name = frontmatter_dup_value (lines, "name");
  if (name != nullptr)
    {
      g_free (skill->name);
      skill->name = name;
    }
  skill->description = frontmatter_dup_value (lines, "description");
  return validate_skill (skill, error);
}

static Skill *
add_skill (GPtrArray *skills, const char *category, const char *entry)
{
  Skill *skill = g_new0 (Skill, 1);
  g_autofree char *directory =
    g_build_filename (category != nullptr ? category : "", entry, nullptr);

  skill->directory = g_utf8_make_valid (directory, -1);
  skill->category = g_strdup (category != nullptr ? category : SKILL_DEFAULT_CATEGORY);
  skill->name = g_strdup (entry);
  g_ptr_array_add (skills, skill);
  return skill;
}

/* Adds the skill in @directory to @skills. Returns false if @directory has no SKILL.md. */
static bool
read_skill (GPtrArray *skills, const char *directory, const char *category, const char *entry)
{
  g_autofree char *lowercase_path = g_build_filename (directory, "SKILL.md", nullptr);
  g_autofree char *uppercase_path = g_build_filename (directory, "SKILL.MD", nullptr);
  bool has_lower = g_file_test (lowercase_path, G_FILE_TEST_EXISTS);
  bool has_upper = g_file_test (uppercase_path, G_FILE_TEST_EXISTS);
  g_autoptr (GError) error = nullptr;

  if (!has_lower && !has_upper)
    return false;

  Skill *skill = add_skill (skills, category, entry);
  if (has_lower && has_upper)
    skill->error_message = g_strdup ("it has both SKILL.md and SKILL.MD; keep one");
  else if (!load_skill (skill, has_lower ? lowercase_path : uppercase_path, &error))
    skill->error_message = g_strdup (error->message);
  return true;
}

/* A null @category selects the top level, whose subdirectories may be categories. */
static bool
read_directory (GPtrArray *skills, const char *directory, const char *category, GError **error)
{
  g_autoptr (GDir) dir = g_dir_open (directory, 0, error);

  for (const char *entry; dir != nullptr && (entry = g_dir_read_name (dir)) != nullptr;)
    {
      g_autofree char *path = g_build_filename (directory, entry, nullptr);
      g_autoptr (GError) directory_error = nullptr;

      if (*entry == '.' || read_skill (skills, path, category, entry))
        continue;
      if (category == nullptr && g_file_test (path, G_FILE_TEST_IS_DIR)
          && !read_directory (skills, path, entry, &directory_error))
        add_skill (skills, nullptr, entry)->error_message = g_strdup (directory_error->message);
    }
  return dir != nullptr;
}

static int
compare_skills (gconstpointer a, gconstpointer b)
{
  const Skill *x = *(Skill *const *) a, *y = *(Skill *const *) b;
  int order = g_str_equal (x->category, SKILL_DEFAULT_CATEGORY)
              - g_str_equal (y->category, SKILL_DEFAULT_CATEGORY);

  if (order == 0)
    order = strcmp (x->category, y->category);
  return order != 0 ? order : strcmp (x->name, y->name);
}

/* A duplicate name is ambiguous, so every skill with that name is marked invalid. */
static void
reject_duplicate_names (GPtrArray *skills)
{
  g_autoptr (GHashTable) by_name = g_hash_table_new (g_str_hash, g_str_equal);

  for (guint i = 0; i < skills->len; i++)
    {
      Skill *skill = skills->pdata[i];
      Skill *original = g_hash_table_lookup (by_name, skill->name);

      if (skill->error_message != nullptr)
        continue;
      if (original == nullptr)
        {
          g_hash_table_insert (by_name, skill->name, skill);
          continue;
        }
      skill->error_message =
        g_strdup_printf ("%s has the same name; rename one", original->directory);
      if (original->error_message == nullptr)
        original->error_message =
          g_strdup_printf ("%s has the same name; rename one", skill->directory);
    }
}

GPtrArray *
skill_directory_load (const char *root, GError **error)
{
  g_autoptr (GPtrArray) skills = g_ptr_array_new_with_free_func (skill_free);

  if (g_file_test (root, G_FILE_TEST_EXISTS) && !read_directory (skills, root, nullptr, error))
    return nullptr;
  g_ptr_array_sort (skills, compare_skills);
  reject_duplicate_names (skills);
  return g_steal_pointer (&skills);
}
