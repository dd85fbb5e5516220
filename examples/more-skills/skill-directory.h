/* skill-directory.h: loads <skill>/SKILL.md and <category>/<skill>/SKILL.md files. */
#pragma once

#include <glib.h>

#define SKILL_DEFAULT_CATEGORY "other"

typedef struct
{
  char *directory; /* relative to the root */
  char *category;
  char *name;
  char *error_message;      /* nullptr if the skill is valid */
  char *description, *body; /* set if the skill is valid */
} Skill;

/* Returns every Skill under @root, sorted by category (the default last) and name. An invalid skill
 * does not affect the others, and a missing @root gives an empty array.
 */
[[nodiscard]] GPtrArray *skill_directory_load (const char *root, GError **error);
