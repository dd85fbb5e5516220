#include "search/lexical/name-matcher.h"

#include "search/fields.h"

#define QUOTES "`\"'"
#define SEPARATORS " \t\r\n,;:()[]{}<>|+?!"

constexpr guint MAX_GROUP_WORDS = 4;

struct CribNameMatcher
{
  const GPtrArray *tools;
  GHashTable *slots;       /* normalized name → GArray of guint */
  GHashTable *group_slots; /* likewise for namespaces */
};

/* Maps `get_page`, `getPage` and "get page" to one key. */
static char *
normalize_name (const char *name)
{
  GString *key = g_string_new (nullptr);

  for (; *name != '\0'; name++)
    if (g_ascii_isalnum (*name) || (guchar) *name >= 0x80)
      g_string_append_c (key, g_ascii_tolower (*name));
  return g_string_free (key, false);
}

static void
add_name (GHashTable *table, const char *name, guint slot)
{
  g_autofree char *key = normalize_name (name);
  GArray *slots = g_hash_table_lookup (table, key);

  if (slots == nullptr)
    {
      slots = g_array_new (false, false, sizeof (guint));
      g_hash_table_insert (table, g_steal_pointer (&key), slots);
    }
  g_array_append_val (slots, slot);
}

CribNameMatcher *
crib_name_matcher_new (const GPtrArray *tools)
{
  CribNameMatcher *matcher = g_new (CribNameMatcher, 1);

  matcher->tools = tools;
  matcher->slots =
    g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_array_unref);
  matcher->group_slots =
    g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_array_unref);
  for (guint slot = 0; slot < tools->len; slot++)
    {
      const CribTool *tool = tools->pdata[slot];

      if (tool == nullptr)
        continue;

      g_autofree char *group = crib_span_dup (crib_fields_get_short_group (tool));
      g_autofree char *prefixed_group = g_strconcat ("mcp", group, nullptr);
      if (*group != '\0')
        {
          add_name (matcher->group_slots, group, slot);
          add_name (matcher->group_slots, prefixed_group, slot);
        }
      add_name (matcher->slots, tool->name, slot);
      add_name (matcher->slots, crib_fields_get_short_name (tool), slot);
      if (tool->original_name != nullptr)
        add_name (matcher->slots, tool->original_name, slot);
    }
  return matcher;
}

void
crib_name_matcher_free (CribNameMatcher *matcher)
{
  g_hash_table_unref (matcher->slots);
  g_hash_table_unref (matcher->group_slots);
  g_free (matcher);
}

static const GArray *
lookup_slots (GHashTable *table, const char *name)
{
  g_autofree char *key = normalize_name (name);

  return key[0] != '\0' ? g_hash_table_lookup (table, key) : nullptr;
}

static void
record_matches (CribNameMatcher *matcher, const char *name, CribNameMatch *matches)
{
  const GArray *slots = lookup_slots (matcher->slots, name);

  for (guint i = 0; slots != nullptr && i < slots->len; i++)
    {
      guint slot = g_array_index (slots, guint, i);
      const CribTool *tool = matcher->tools->pdata[slot];

      if (g_str_equal (tool->name, name))
        matches[slot] = CRIB_NAME_MATCH_EXACT;
      else if (matches[slot] == CRIB_NAME_MATCH_NONE)
        matches[slot] = CRIB_NAME_MATCH_NORMALIZED;
    }
}

static bool
has_identifier_syntax (const char *word)
{
  for (gsize i = 1; word[0] != '\0' && word[i] != '\0'; i++)
    if (strchr ("_-.$", word[i]) != nullptr || g_ascii_isdigit (word[i])
        || (g_ascii_isupper (word[i]) && g_ascii_islower (word[i - 1])))
      return true;
  return false;
}

/* Returns the part of @word without quotes, a final period and a `tools.` prefix. Modifies @word.
 */
static const char *
strip_delimiters (char *word)
{
  for (gsize length = strlen (word);
       length > 0 && strchr (QUOTES ".", word[length - 1]) != nullptr;)
    word[--length] = '\0';
  word += strspn (word, QUOTES);
  return g_str_has_prefix (word, "tools.") ? word + strlen ("tools.") : word;
}

CribNameMatch *
crib_name_matcher_match_query (CribNameMatcher *matcher, const char *query)
{
  CribNameMatch *matches = g_new0 (CribNameMatch, matcher->tools->len);
  g_auto (GStrv) words = g_strsplit_set (query, SEPARATORS, -1);
  g_autoptr (GPtrArray) ambiguous_names = g_ptr_array_new ();
  /* If `write_file` exists, "write file" is that name and not a list of `write` and `file`. */
  bool is_name_list = lookup_slots (matcher->slots, query) == nullptr;

  record_matches (matcher, query, matches);
  for (GStrv word = words; *word != nullptr; word++)
    {
      const char *name = strip_delimiters (*word);

      if (lookup_slots (matcher->slots, name) == nullptr)
        is_name_list &= name[0] == '\0';
      else if (name != *word || has_identifier_syntax (name) || g_strcmp0 (word[1], "tool") == 0)
        record_matches (matcher, name, matches);
      else
        g_ptr_array_add (ambiguous_names, (gpointer) name);
    }
  for (guint i = 0; is_name_list && i < ambiguous_names->len; i++)
    record_matches (matcher, ambiguous_names->pdata[i], matches);

  const GArray *slots = lookup_slots (matcher->group_slots, query);
  for (guint i = 0; slots != nullptr && i < slots->len; i++)
    if (matches[g_array_index (slots, guint, i)] == CRIB_NAME_MATCH_NONE)
      matches[g_array_index (slots, guint, i)] = CRIB_NAME_MATCH_GROUP;
  return matches;
}

bool *
crib_name_matcher_match_groups (CribNameMatcher *matcher, const char *query)
{
  bool *matches = g_new0 (bool, matcher->tools->len);
  g_auto (GStrv) words = g_strsplit_set (query, SEPARATORS QUOTES "_-./", -1);
  g_autoptr (GString) name = g_string_new (nullptr);

  for (GStrv first = words; *first != nullptr; first++, g_string_truncate (name, 0))
    for (guint count = 0; count < MAX_GROUP_WORDS && first[count] != nullptr; count++)
      {
        const GArray *slots =
          lookup_slots (matcher->group_slots, g_string_append (name, first[count])->str);

        for (guint i = 0; slots != nullptr && i < slots->len; i++)
          matches[g_array_index (slots, guint, i)] = true;
      }
  return matches;
}
