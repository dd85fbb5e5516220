#include "runtime/instructions.h"

#include "base/redact.h"
#include "base/utf8.h"

/* The limits are in UTF-16 code units. No namespace is added to a text of MAX_TEXT_LENGTH. */
constexpr gsize MAX_NAMESPACE_LENGTH = 4000;
constexpr gsize MAX_TEXT_LENGTH = 8000;

struct CribInstructions
{
  CribRuntime *runtime;
  GHashTable *texts; /* from each namespace that has been queued to its interned instructions */
  GQueue groups;     /* the queued keys of `texts` */
  char *warnings;
};

CribInstructions *
crib_instructions_new (CribRuntime *runtime)
{
  GHashTable *texts =
    g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_ref_string_release);

  return g_memdup2 (&(CribInstructions){ runtime, texts }, sizeof (CribInstructions));
}

void
crib_instructions_free (CribInstructions *instructions)
{
  g_queue_clear (&instructions->groups);
  g_hash_table_unref (instructions->texts);
  g_free (instructions->warnings);
  g_free (instructions);
}

void
crib_instructions_add_tool (CribInstructions *instructions, const CribTool *tool)
{
  gpointer group;

  if (tool->group == nullptr || tool->group_instructions == nullptr
      || g_hash_table_lookup (instructions->texts, tool->group) == tool->group_instructions
      || crib_runtime_is_tool_denied (instructions->runtime, tool))
    return;

  /* This keeps an existing key, which may be queued. */
  g_hash_table_insert (instructions->texts, g_strdup (tool->group),
                       g_ref_string_acquire (tool->group_instructions));
  g_hash_table_lookup_extended (instructions->texts, tool->group, &group, nullptr);
  if (g_queue_find (&instructions->groups, group) == nullptr)
    g_queue_push_tail (&instructions->groups, group);
}

void
crib_instructions_add_matches (CribInstructions *instructions, const GArray *matches)
{
  for (guint i = 0; i < matches->len; i++)
    crib_instructions_add_tool (instructions, g_array_index (matches, CribMatch, i).tool);
}

bool
crib_instructions_update_warnings (CribInstructions *instructions, const char *warnings)
{
  bool has_changed = g_strcmp0 (instructions->warnings, warnings) != 0;

  g_free (instructions->warnings);
  instructions->warnings = g_strdup (warnings);
  return has_changed;
}

static void
append_namespace (GString *out, const CribInstructions *instructions, const char *group)
{
  g_autofree char *text =
    crib_redact_string (crib_runtime_get_redactor (instructions->runtime),
                        g_hash_table_lookup (instructions->texts, group), CRIB_SECRET_LIKELY);
  CribSpan head = crib_utf8_get_head (crib_span (text), MAX_NAMESPACE_LENGTH);

  g_string_append_printf (out, "%sInstructions from %s, for its tools:\n",
                          out->len > 0 ? "\n\n" : "", group);
  crib_span_append (out, head);
  if (head.length < strlen (text))
    g_string_append_printf (out, "\n[Truncated. `await describeNamespace(\"%s\")` has all of it.]",
                            group);
}

char *
crib_instructions_take_text (CribInstructions *instructions)
{
  GQueue *groups = &instructions->groups;

  if (groups->length == 0)
    return nullptr;

  GString *text = g_string_new (nullptr);
  while (groups->length > 0
         && crib_utf8_count_utf16 (crib_span_from_gstring (text)) < MAX_TEXT_LENGTH)
    append_namespace (text, instructions, g_queue_pop_head (groups));
  if (groups->length > 0)
    g_string_append_printf (
      text,
      "\n\nThe instructions of %u more, from %s on, follow in the next reply. "
      "`await describeNamespace(name)` has them too.",
      groups->length, (const char *) g_queue_peek_head (groups));
  return g_string_free (text, false);
}
