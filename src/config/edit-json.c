/* Splices the text, because a round trip through json-c would clamp large integers and replace lone
 * surrogates in another program's data.
 */
#include "config/edit.h"

#include "base/error.h"
#include "base/json-comments.h"
#include "base/json-span.h"

/* Spans point into `plain`, which has the same offsets as `text`, but no comments. */
typedef struct
{
  GString *text;
  const GString *plain;
} Edit;

static void
erase_range (const Edit *edit, const char *begin, const char *end)
{
  g_string_erase (edit->text, begin - edit->plain->str, end - begin);
}

/* Replaces the span @old with @json, indented like the line that contains @anchor. */
static void
splice_json (const Edit *edit, CribSpan old, const char *json, const char *anchor)
{
  while (anchor > edit->plain->str && anchor[-1] != '\n')
    anchor--;

  const char *line = edit->text->str + (anchor - edit->plain->str);
  g_autofree char *newline = g_strdup_printf (
    "%s\n%.*s", strstr (edit->text->str, "\r\n") ? "\r" : "", (int) strspn (line, " \t"), line);
  g_autoptr (GString) indented = g_string_new (json);

  g_string_replace (indented, "\n", newline, 0);
  erase_range (edit, old.data, old.data + old.length);
  g_string_insert (edit->text, old.data - edit->plain->str, indented->str);
}

/* Returns @value nested in one object for each part of @key. */
static json_object *
nest_value (const char *const *key, json_object *value)
{
  if (*key == nullptr)
    return json_object_get (value);

  json_object *object = json_object_new_object ();
  json_object_object_add (object, *key, nest_value (key + 1, value));
  return object;
}

/* Returns the comma that follows @value in `text`, even a trailing one, as a pointer into `plain`;
 * or nullptr.
 */
static const char *
find_comma (const Edit *edit, CribSpan value)
{
  const char *end = value.data + value.length;
  const char *next_token = end + strspn (end, " \t\r\n");
  g_autoptr (GString) gap =
    g_string_new_len (edit->text->str + (end - edit->plain->str), next_token + 1 - end);

  if (*next_token == '}')
    g_string_truncate (gap, gap->len - 1);
  crib_json_blank_comments (gap);

  const char *comma = strchr (gap->str, ',');
  return comma != nullptr ? end + (comma - gap->str) : nullptr;
}

/* Adds @member after the value @last. A comment that ends the line of @last stays on that line. */
static void
append_member (const Edit *edit, CribSpan last, const char *member)
{
  const char *end = last.data + last.length, *line_end = end + strspn (end, " \t");
  const char *comma = find_comma (edit, last);
  gssize offset = end - edit->plain->str;
  g_autofree char *tail = g_strndup (edit->text->str + offset, (gsize) (line_end - end));
  bool has_comment =
    g_str_has_prefix (tail + strspn (tail, " \t,"), "//") && (comma == nullptr || comma < line_end);
  g_autofree char *addition = g_strconcat (has_comment ? "\n" : ",\n", member,
                                           has_comment && comma != nullptr ? "," : "", nullptr);

  splice_json (edit, (CribSpan){ has_comment ? line_end : end, 0 }, addition, last.data);
  if (has_comment && comma == nullptr)
    g_string_insert_c (edit->text, offset, ',');
}

/* Sets @key, which is relative to the span @old. */
static bool
set_member (const Edit *edit, CribSpan old, const char *const *key, json_object *value)
{
  CribSpan name, member, last = CRIB_SPAN_NONE, found = CRIB_SPAN_NONE;

  if (*key != nullptr && crib_json_span_get_type (old) != CRIB_JSON_OBJECT)
    return false;

  /* JavaScript uses the last of duplicate members. */
  for (CribJsonSpanIter iter = crib_json_span_iterate (old);
       *key != nullptr && crib_json_span_next (&iter, &name, &member);)
    {
      last = member;
      if (crib_json_span_equals_string (name, *key))
        found = member;
    }
  if (found.data != nullptr)
    return set_member (edit, found, key + 1, value);

  g_autoptr (json_object) nested = nest_value (last.data != nullptr ? key + 1 : key, value);
  if (last.data != nullptr)
    {
      g_autoptr (json_object) new_name = json_object_new_string (*key);
      g_autofree char *addition =
        g_strdup_printf ("%s: %s", crib_json_print (new_name), crib_json_print_pretty (nested));

      append_member (edit, last, addition);
    }
  else if (*key != nullptr
           && memcmp (old.data, edit->text->str + (old.data - edit->plain->str), old.length) != 0)
    {
      /* The object is empty but for comments, which follow the new member. */
      g_autofree char *addition = g_strdup (crib_json_print_pretty (nested));

      *strrchr (addition, '\n') = '\0';
      splice_json (edit, (CribSpan){ old.data, 1 }, addition, old.data);
    }
  else
    splice_json (edit, old, crib_json_print_pretty (nested), old.data);
  return true;
}

/* Erases a member with one comma and the white space before it. Comments around it are kept. */
static void
erase_member (const Edit *edit, CribSpan name, CribSpan value, CribSpan previous)
{
  const char *next_comma = find_comma (edit, value);
  const char *previous_comma =
    next_comma == nullptr && previous.data != nullptr ? find_comma (edit, previous) : nullptr;
  const char *text = edit->text->str, *begin = name.data;
  gsize offset = (gsize) (begin - edit->plain->str);
  const char *rest = text + (value.data + value.length - edit->plain->str);

  /* The preceding line break may end a comment, so it is erased only if another one follows. */
  bool ends_line = strchr ("\r\n", rest[strspn (rest, " \t,")]) != nullptr;
  for (; strchr (ends_line ? " \t\r\n" : " \t", text[offset - 1]) != nullptr; offset--)
    begin--;
  if (next_comma != nullptr)
    erase_range (edit, next_comma, next_comma + 1);
  erase_range (edit, begin, value.data + value.length);
  if (previous_comma != nullptr)
    erase_range (edit, previous_comma, previous_comma + 1);
}

/* Removes the first occurrence of @key, which is relative to @object. Returns false if it has none.
 */
static bool
remove_member (const Edit *edit, CribSpan object, const char *const *key)
{
  CribSpan name, member, previous = CRIB_SPAN_NONE;

  if (crib_json_span_get_type (object) != CRIB_JSON_OBJECT)
    return false;
  for (CribJsonSpanIter iter = crib_json_span_iterate (object);
       crib_json_span_next (&iter, &name, &member); previous = member)
    if (crib_json_span_equals_string (name, *key))
      {
        if (key[1] == nullptr)
          erase_member (edit, name, member, previous);
        if (key[1] == nullptr || remove_member (edit, member, key + 1))
          return true;
      }
  return false;
}

/* Applies @change once. A removal sets @may_have_duplicate if it found the key. */
static bool
apply_change (GString *text,
              const char *path,
              const CribTomlChange *change,
              bool *may_have_duplicate,
              GError **error)
{
  g_autoptr (GString) plain = g_string_new (text->str);

  crib_json_blank_comments (plain);

  const char *begin = strchr (plain->str, '{'), *end = strrchr (plain->str, '}');
  CribSpan root = begin != nullptr && end != nullptr && end > begin
                    ? (CribSpan){ begin, (gsize) (end + 1 - begin) }
                    : CRIB_SPAN_NONE;
  const Edit edit = { text, plain };

  /* json-c accepts extensions of JSON, at which the span iterator would stop early. */
  if (!crib_json_span_is_valid (root))
    return crib_set_error_invalid (
      error, "%s is not valid JSON. Look for single quotes, NaN or a line break within a string",
      path);
  *may_have_duplicate = change->value == nullptr && remove_member (&edit, root, change->key);
  return change->value == nullptr || set_member (&edit, root, change->key, change->value)
         || crib_set_error_invalid (error,
                                    "%s: \"%s\" must be an object of objects. Fix or remove it",
                                    path, change->key[0]);
}

bool
crib_json_edit (GString *text, const char *path, const CribTomlChange *change, GError **error)
{
  g_assert (change->key[0] != nullptr);

  for (bool may_have_duplicate = true; may_have_duplicate;)
    if (!apply_change (text, path, change, &may_have_duplicate, error))
      return false;
  return true;
}
