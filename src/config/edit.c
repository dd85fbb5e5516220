/* toml++ drops comments when it prints a tree, so an edit splices the text at positions that the
 * parser reported. TOML has many notations for one table. An edit tries the possible splices, the
 * most readable first, and keeps the first that parses to the expected tree.
 */
#include "config/edit.h"

#include "base/utf8.h"
#include "config/cached-file.h"
#include "config/toml.h"

#define BLANKS " \t"

typedef struct
{
  GString *text;
  json_object *root;     /* parsed from `text` */
  json_object *expected; /* the tree after the edit */
  const char *newline;
} Edit;

static gsize
find_line_end (const Edit *edit, gsize offset)
{
  return offset + strcspn (edit->text->str + offset, "\r\n");
}

static gsize
find_next_line (const Edit *edit, gsize offset)
{
  return MIN (offset + strcspn (edit->text->str + offset, "\n") + 1, edit->text->len);
}

static gsize
find_offset (const Edit *edit, CribTomlPosition position)
{
  const char *text = edit->text->str;
  gsize offset = (gsize) (crib_utf8_skip_bom (crib_span_from_gstring (edit->text)).data - text);

  for (guint line = 1; line < position.line; line++)
    offset = find_next_line (edit, offset);
  for (guint column = 1; column < position.column && offset < edit->text->len; column++)
    offset = (gsize) (g_utf8_next_char (text + offset) - text);
  return offset;
}

static gsize
find_begin (const Edit *edit, json_object *value)
{
  return find_offset (edit, crib_toml_get_range (value)->begin);
}

static gsize
find_end (const Edit *edit, json_object *value)
{
  return find_offset (edit, crib_toml_get_range (value)->end);
}

/* Returns the start of the run of blanks that ends at @offset. */
static gsize
skip_blanks_back (const char *text, gsize offset)
{
  while (offset > 0 && strchr (BLANKS, text[offset - 1]) != nullptr)
    offset--;
  return offset;
}

/* Replaces the bytes from @begin to @end with @insert, if the result is the expected tree. */
static bool
try_splice_text (const Edit *edit, gsize begin, gsize end, const GString *insert)
{
  g_autoptr (GString) text = g_string_new_len (edit->text->str, (gssize) begin);

  g_string_append (text, insert->str);
  g_string_append (text, edit->text->str + end);

  g_autoptr (json_object) root = crib_toml_parse (crib_span_from_gstring (text), "", nullptr);
  if (!json_object_equal (root, edit->expected))
    return false;
  g_string_assign (edit->text, text->str);
  return true;
}

/* Appends the white space and comments between two array elements, without the comma. */
static void
append_gap (GString *out, const Edit *edit, gsize begin, gsize end)
{
  bool in_comment = false;

  for (const char *cursor = edit->text->str + begin; cursor < edit->text->str + end; cursor++)
    {
      in_comment = *cursor == '#' || (in_comment && *cursor != '\n');
      if (in_comment || *cursor != ',')
        g_string_append_c (out, *cursor);
    }
}

/* Removes the last line of @out if it is blank. */
static void
remove_blank_line (GString *out)
{
  gsize length = skip_blanks_back (out->str, out->len);

  if (length > 0 && out->str[length - 1] == '\n')
    g_string_truncate (out, length - (length > 1 && out->str[length - 2] == '\r' ? 2 : 1));
}

static gsize
find_element (json_object *array, gsize index, json_object *element)
{
  while (index < json_object_array_length (array)
         && !json_object_equal (json_object_array_get_idx (array, index), element))
    index++;
  return index;
}

static char *
dup_indent (const Edit *edit, json_object *array)
{
  json_object *first = json_object_array_get_idx (array, 0);
  gsize end = first != nullptr ? find_begin (edit, first) : 0;
  gsize begin = skip_blanks_back (edit->text->str, end);

  if (begin == 0 || edit->text->str[begin - 1] != '\n')
    return g_strdup ("  ");
  return g_strndup (edit->text->str + begin, end - begin);
}

/* Rewrites a multi-line array. A retained element keeps its notation and its line, each new element
 * gets its own line, and all comments are preserved.
 */
static void
append_merged_array (GString *out, const Edit *edit, json_object *old, json_object *new)
{
  g_autofree char *indent = dup_indent (edit, old);
  gsize new_length = json_object_array_length (new), written_count = 0;
  gsize offset = find_begin (edit, old) + 1;

  g_string_append_c (out, '[');
  for (gsize i = 0; i <= json_object_array_length (old); i++)
    {
      json_object *element = json_object_array_get_idx (old, i); /* nullptr at the bracket */
      gsize next = element != nullptr ? find_begin (edit, element) : find_end (edit, old) - 1;
      gsize match = element != nullptr ? find_element (new, written_count, element) : new_length;
      bool is_retained = element == nullptr || match < new_length;
      gsize line_end = MIN (find_line_end (edit, offset), next);

      append_gap (out, edit, offset, line_end);
      for (; is_retained && written_count < match; written_count++)
        {
          g_string_append_printf (out, "%s%s", edit->newline, indent);
          crib_toml_append_value (out, json_object_array_get_idx (new, written_count));
          g_string_append_c (out, ',');
        }
      append_gap (out, edit, line_end, next);
      if (element == nullptr)
        break;

      offset = find_end (edit, element);
      if (is_retained)
        {
          g_string_append_printf (out, "%.*s,", (int) (offset - next), edit->text->str + next);
          written_count++;
        }
      else if (strchr ("\r\n",
                       edit->text->str[offset + strspn (edit->text->str + offset, BLANKS ",")]))
        remove_blank_line (out);
    }
  g_string_append_c (out, ']');
}

static bool
try_replace_value (const Edit *edit, json_object *old, json_object *new)
{
  const CribTomlRange *range = crib_toml_get_range (old);
  g_autoptr (GString) insert = g_string_new (nullptr);

  if (json_object_is_type (old, json_type_array) && json_object_is_type (new, json_type_array)
      && range->begin.line != range->end.line)
    append_merged_array (insert, edit, old, new);
  else
    crib_toml_append_value (insert, new);
  return try_splice_text (edit, find_begin (edit, old), find_end (edit, old), insert);
}

static bool
has_header (const Edit *edit, json_object *value)
{
  if (json_object_is_type (value, json_type_array))
    value = json_object_array_get_idx (value, 0);
  return json_object_is_type (value, json_type_object)
         && edit->text->str[find_begin (edit, value)] == '[';
}

/* Returns the end offset of the last value under the header of @table, or 0 if there is none. */
static gsize
find_last_value (const Edit *edit, json_object *table)
{
  gsize last = 0;

  json_object_object_foreach (table, key, value)
    if (key != nullptr && !has_header (edit, value))
      {
        bool is_dotted = json_object_is_type (value, json_type_object)
                         && edit->text->str[find_begin (edit, value)] != '{';
        gsize end = is_dotted ? find_last_value (edit, value) : find_end (edit, value);

        last = MAX (last, end);
      }
  return last;
}

/* Adds @key, which is relative to @table, after the last value of @table. */
static bool
try_add_pair (const Edit *edit, json_object *table, const char *const *key, json_object *value)
{
  g_autoptr (GString) insert = g_string_new (nullptr);
  gsize offset = find_last_value (edit, table);

  if (crib_toml_get_range (table)->is_inline)
    {
      g_string_append (insert, offset > 0 ? ", " : "");
      offset = offset > 0 ? offset : find_begin (edit, table) + 1;
    }
  else
    {
      g_string_append (insert, edit->newline);
      offset = find_line_end (edit, offset > 0 ? offset : find_begin (edit, table));
    }
  crib_toml_append_pair (insert, key, value);
  return try_splice_text (edit, offset, offset, insert);
}

/* Appends a [table] header for all but the last part of @key. A root key is prepended instead. */
static bool
try_add_table (const Edit *edit, const char *const *key, json_object *value)
{
  g_autoptr (GString) insert = g_string_new (nullptr);
  g_autofree const char **header = g_memdup2 (key, g_strv_length ((GStrv) key) * sizeof *key);
  guint last = g_strv_length ((GStrv) key) - 1;
  gsize offset = last > 0 ? edit->text->len : find_offset (edit, (CribTomlPosition){ 1, 1 });

  header[last] = nullptr;
  if (last > 0)
    {
      if (offset > 0 && edit->text->str[offset - 1] != '\n')
        g_string_append (insert, edit->newline);
      g_string_append_printf (insert, "%s[", offset > 0 ? edit->newline : "");
      crib_toml_append_key (insert, header);
      g_string_append_printf (insert, "]%s", edit->newline);
    }
  crib_toml_append_pair (insert, key + last, value);
  g_string_append (insert, edit->newline);
  return try_splice_text (edit, offset, offset, insert);
}

/* Sets @key, which is relative to @table, in the deepest table that the text already has. */
static bool
try_set_in_table (const Edit *edit, json_object *table, const char *const *key, json_object *value)
{
  json_object *member = json_object_object_get (table, key[0]);

  if (member != nullptr && key[1] == nullptr)
    return try_replace_value (edit, member, value);
  if (member != nullptr && try_set_in_table (edit, member, key + 1, value))
    return true;
  if (has_header (edit, member))
    return false;

  /* Use a dotted key only after other values; otherwise add a table header. */
  bool is_empty = !crib_toml_get_range (table)->is_inline && find_last_value (edit, table) == 0;
  bool is_root = table == edit->root;

  if (key[1] != nullptr ? is_empty || (is_root && member == nullptr) : is_empty && is_root)
    return false;
  return try_add_pair (edit, table, key, value);
}

/* Overwrites the lines that define @value in @copy, a copy of the text, with NUL. A header takes
 * one preceding empty line with it. Comment lines are kept.
 */
static void
mark_lines (const Edit *edit, json_object *value, char *copy)
{
  const char *text = edit->text->str;
  gsize begin = find_begin (edit, value);
  bool is_header = has_header (edit, value);
  bool is_table = json_object_is_type (value, json_type_object) && text[begin] != '{';
  gsize end = find_next_line (edit, is_table ? begin : find_end (edit, value));
  gsize start = find_offset (edit, (CribTomlPosition){ 1, 1 }), length = strlen (edit->newline);

  while (begin > start && text[begin - 1] != '\n')
    begin--;
  if (is_header && begin > length && text[begin - length - 1] == '\n'
      && g_str_has_prefix (text + begin - length, edit->newline))
    begin -= length;
  memset (copy + begin, '\0', end - begin);
  if (!is_table)
    return;
  json_object_object_foreach (value, key, member)
    if (key != nullptr)
      mark_lines (edit, member, copy);
}

/* Removes @key from @table in the text and from @expected, which is its copy in the expected tree.
 */
static bool
try_remove (const Edit *edit, json_object *table, json_object *expected, const char *const *key)
{
  json_object *member = json_object_object_get (table, *key);

  if (member == nullptr)
    return true;
  if (key[1] != nullptr)
    {
      json_object *expected_member = json_object_object_get (expected, *key);

      if (try_remove (edit, member, expected_member, key + 1))
        return true;

      /* A table without a header of its own disappears with its last member. */
      if (json_object_object_length (expected_member) > 0)
        return false;
    }
  json_object_object_del (expected, *key);
  if (crib_toml_get_range (table)->is_inline)
    return try_replace_value (edit, table, expected);

  g_autofree char *copy = g_strdup (edit->text->str);
  g_autoptr (GString) remainder = g_string_new (nullptr);

  mark_lines (edit, member, copy);
  for (gsize i = 0; i < edit->text->len; i++)
    if (copy[i] != '\0')
      g_string_append_c (remainder, copy[i]);
  return try_splice_text (edit, 0, edit->text->len, remainder);
}

static bool
set_in_tree (json_object *table, const CribTomlChange *change, const char *path, GError **error)
{
  const char *const *key = change->key;

  for (; key[1] != nullptr; key++)
    {
      if (json_object_object_get (table, *key) == nullptr)
        json_object_object_add (table, *key, json_object_new_object ());
      table = json_object_object_get (table, *key);
      if (!json_object_is_type (table, json_type_object))
        return crib_toml_set_error (error, path, table, "%s must be a table", *key);
    }
  json_object_object_add (table, *key, json_object_get (change->value));
  return true;
}

bool
crib_toml_edit (GString *text, const char *path, const CribTomlChange *change, GError **error)
{
  g_assert (change->key[0] != nullptr);

  CribSpan source = crib_span_from_gstring (text);
  const char *newline = crib_toml_get_newline (source);

  if (g_str_equal (newline, "\r") && strchr (text->str, '\r') != nullptr)
    {
      g_strdelimit (text->str, "\r", '\n');
      bool success = crib_toml_edit (text, path, change, error);
      g_strdelimit (text->str, "\n", '\r');
      return success;
    }

  g_autoptr (json_object) root = crib_toml_parse (source, path, error);
  g_autoptr (json_object) expected = crib_toml_parse (source, path, nullptr);
  Edit edit = { text, root, expected, newline };

  if (root != nullptr && change->value == nullptr)
    {
      g_autofree char *key = g_strjoinv (".", (GStrv) change->key);

      return try_remove (&edit, root, expected, change->key)
             || crib_toml_set_error (error, path, nullptr,
                                     "could not remove %s. Remove it manually", key);
    }
  if (root == nullptr || !set_in_tree (expected, change, path, error))
    return false;
  if (json_object_equal (root, expected)
      || try_set_in_table (&edit, root, change->key, change->value)
      || try_add_table (&edit, change->key, change->value))
    return true;

  g_autoptr (GString) pair = g_string_new (nullptr);
  crib_toml_append_pair (pair, change->key, change->value);
  return crib_toml_set_error (error, path, nullptr, "could not set %s. Set it manually", pair->str);
}

typedef struct
{
  const char *path;
  const CribTomlChange *changes;
  gsize change_count;
} ChangeSet;

static GString *
apply_changes (CribSpan old, gpointer data, GError **error)
{
  const ChangeSet *change_set = data;
  g_autoptr (GString) text = g_string_new_len (old.data, (gssize) old.length);

  for (gsize i = 0; i < change_set->change_count; i++)
    if (!crib_toml_edit (text, change_set->path, &change_set->changes[i], error))
      return nullptr;
  return g_steal_pointer (&text);
}

bool
crib_toml_edit_file (const char *path,
                     const CribTomlChange *changes,
                     gsize change_count,
                     GError **error)
{
  return crib_file_rewrite (path, apply_changes, &(ChangeSet){ path, changes, change_count },
                            error);
}
