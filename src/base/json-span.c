#include "base/json-span.h"

#include "base/utf8.h"

constexpr int MAX_DEPTH = 1024;
#define MAX_SAFE_INTEGER 9007199254740991.0
#define EACH_BYTE(byte) (G_GUINT64_CONSTANT (0x0101010101010101) * (byte))

/* Each skip_* function returns the position after its token, or nullptr on a syntax error. */

static const char *
skip_space (const char *cursor, const char *end)
{
  while (cursor < end && (*cursor == ' ' || *cursor == '\n' || *cursor == '\r' || *cursor == '\t'))
    cursor++;
  return cursor;
}

/* Tests eight bytes at a time. */
const char *
crib_json_skip_unescaped (const char *cursor, const char *end)
{
  for (guint64 word; end - cursor >= (gssize) sizeof word; cursor += sizeof word)
    {
      memcpy (&word, cursor, sizeof word);
      word = GUINT64_FROM_LE (word); /* a borrow then affects only bytes after the first match */
      guint64 borrows = (word - EACH_BYTE (' ')) | ((word ^ EACH_BYTE ('"')) - EACH_BYTE (1))
                        | ((word ^ EACH_BYTE ('\\')) - EACH_BYTE (1));
      guint64 stops = borrows & ~word & EACH_BYTE (0x80);
      if (stops != 0)
        return cursor + __builtin_ctzll (stops) / 8;
    }
  while (cursor < end && (guchar) *cursor >= ' ' && *cursor != '"' && *cursor != '\\')
    cursor++;
  return cursor;
}

static const char escape_letters[] = "\"\\/bfnrt";
static const char escaped_bytes[] = "\"\\/\b\f\n\r\t";

/* @unit receives the escape's UTF-16 code unit. */
static const char *
skip_escape (const char *cursor, const char *end, gunichar *unit)
{
  if (end - cursor < 2 || cursor[0] != '\\')
    return nullptr;

  for (gsize i = 0; i < sizeof escape_letters - 1; i++)
    if (cursor[1] == escape_letters[i])
      {
        *unit = (guchar) escaped_bytes[i];
        return cursor + 2;
      }
  if (cursor[1] != 'u' || end - cursor < 6)
    return nullptr;

  *unit = 0;
  for (int i = 2; i < 6; i++)
    {
      if (!g_ascii_isxdigit (cursor[i]))
        return nullptr;
      *unit = *unit * 16 + (gunichar) g_ascii_xdigit_value (cursor[i]);
    }
  return cursor + 6;
}

static const char *
skip_string (const char *cursor, const char *end)
{
  gunichar unit;

  if (cursor == end || *cursor++ != '"')
    return nullptr;
  while (cursor != nullptr && (cursor = crib_json_skip_unescaped (cursor, end)) < end)
    {
      if (*cursor == '"')
        return cursor + 1;
      cursor = skip_escape (cursor, end, &unit);
    }
  return nullptr;
}

static const char *
skip_digits (const char *cursor, const char *end)
{
  const char *start = cursor;

  while (cursor < end && *cursor >= '0' && *cursor <= '9')
    cursor++;
  return cursor > start ? cursor : nullptr;
}

static const char *
skip_number (const char *cursor, const char *end)
{
  cursor += *cursor == '-';
  cursor = cursor < end && *cursor == '0' ? cursor + 1 : skip_digits (cursor, end);
  if (cursor != nullptr && cursor < end && *cursor == '.')
    cursor = skip_digits (cursor + 1, end);
  if (cursor != nullptr && cursor < end && (*cursor == 'e' || *cursor == 'E'))
    {
      cursor++;
      cursor = skip_digits (cursor + (cursor < end && (*cursor == '+' || *cursor == '-')), end);
    }
  return cursor;
}

static const char *
skip_literal (const char *cursor, const char *end, const char *word)
{
  gsize length = strlen (word);

  return (gsize) (end - cursor) >= length && memcmp (cursor, word, length) == 0 ? cursor + length
                                                                                : nullptr;
}

static const char *skip_value (const char *cursor, const char *end, guint depth);

/* Skips one member or element and the space around it. */
static const char *
skip_entry (const CribJsonSpanIter *iter, guint depth, CribSpan *key, CribSpan *value)
{
  const char *cursor = skip_space (iter->cursor, iter->end);

  *key = CRIB_SPAN_NONE;
  if (iter->is_object)
    {
      key->data = cursor;
      if ((cursor = skip_string (cursor, iter->end)) == nullptr)
        return nullptr;
      key->length = (gsize) (cursor - key->data);
      if ((cursor = skip_literal (skip_space (cursor, iter->end), iter->end, ":")) == nullptr)
        return nullptr;
    }
  value->data = skip_space (cursor, iter->end);
  if ((cursor = skip_value (value->data, iter->end, depth)) == nullptr)
    return nullptr;
  value->length = (gsize) (cursor - value->data);
  return skip_space (cursor, iter->end);
}

static const char *
skip_container (const char *cursor, const char *end, guint depth)
{
  CribJsonSpanIter iter = { skip_space (cursor + 1, end), end, *cursor == '{' };
  char closing_bracket = iter.is_object ? '}' : ']';
  CribSpan key, value;

  if (depth > MAX_DEPTH)
    return nullptr;
  if (iter.cursor < end && *iter.cursor == closing_bracket)
    return iter.cursor + 1;
  while ((cursor = skip_entry (&iter, depth, &key, &value)) != nullptr && cursor < end)
    {
      if (*cursor != ',')
        return *cursor == closing_bracket ? cursor + 1 : nullptr;
      iter.cursor = cursor + 1;
    }
  return nullptr;
}

static const char *
skip_value (const char *cursor, const char *end, guint depth)
{
  if (cursor == end)
    return nullptr;
  switch (*cursor)
    {
    case '"':
      return skip_string (cursor, end);
    case '{':
    case '[':
      return skip_container (cursor, end, depth + 1);
    case 't':
      return skip_literal (cursor, end, "true");
    case 'f':
      return skip_literal (cursor, end, "false");
    case 'n':
      return skip_literal (cursor, end, "null");
    default:
      return skip_number (cursor, end);
    }
}

static CribSpan
trim_start (CribSpan json)
{
  if (json.length == 0)
    return (CribSpan){ "", 0 };

  const char *cursor = skip_space (json.data, json.data + json.length);
  return (CribSpan){ cursor, json.length - (gsize) (cursor - json.data) };
}

bool
crib_json_span_is_valid (CribSpan json)
{
  json = trim_start (json);

  const char *end = json.data + json.length;
  const char *cursor = skip_value (json.data, end, 0);
  return cursor != nullptr && skip_space (cursor, end) == end;
}

CribJsonType
crib_json_span_get_type (CribSpan json)
{
  json = trim_start (json);
  if (json.length == 0)
    return CRIB_JSON_MISSING;
  switch (json.data[0])
    {
    case '"':
      return CRIB_JSON_STRING;
    case '{':
      return CRIB_JSON_OBJECT;
    case '[':
      return CRIB_JSON_ARRAY;
    case 't':
    case 'f':
      return CRIB_JSON_BOOLEAN;
    case 'n':
      return CRIB_JSON_NULL;
    default:
      return CRIB_JSON_NUMBER;
    }
}

CribJsonSpanIter
crib_json_span_iterate (CribSpan json)
{
  CribJsonType type = crib_json_span_get_type (json);

  if (type != CRIB_JSON_OBJECT && type != CRIB_JSON_ARRAY)
    return (CribJsonSpanIter){ nullptr, nullptr, false };
  return (CribJsonSpanIter){ trim_start (json).data + 1, json.data + json.length,
                             type == CRIB_JSON_OBJECT };
}

bool
crib_json_span_next (CribJsonSpanIter *iter, CribSpan *key, CribSpan *value)
{
  CribSpan unused_key;
  const char *cursor =
    iter->cursor != nullptr ? skip_entry (iter, 0, key ? key : &unused_key, value) : nullptr;

  iter->cursor = cursor != nullptr && cursor < iter->end && *cursor == ',' ? cursor + 1 : nullptr;
  return cursor != nullptr;
}

CribSpan
crib_json_span_get_member (CribSpan object, const char *name)
{
  CribJsonSpanIter iter = crib_json_span_iterate (object);
  CribSpan key, value;

  while (crib_json_span_next (&iter, &key, &value))
    if (crib_json_span_equals_string (key, name))
      return value;
  return CRIB_SPAN_NONE;
}

void
crib_json_span_get_members (CribSpan object, const char *const *names, CribSpan *values)
{
  CribJsonSpanIter iter = crib_json_span_iterate (object);
  CribSpan key, value;

  for (gsize i = 0; names[i] != nullptr; i++)
    values[i] = CRIB_SPAN_NONE;
  while (crib_json_span_next (&iter, &key, &value))
    for (gsize i = 0; names[i] != nullptr; i++)
      if (values[i].data == nullptr && crib_json_span_equals_string (key, names[i]))
        values[i] = value;
}

bool
crib_json_span_equals_string (CribSpan json, const char *text)
{
  if (json.length < 2 || json.data[0] != '"')
    return false;
  if (memchr (json.data, '\\', json.length) == nullptr)
    return crib_span_equals ((CribSpan){ json.data + 1, json.length - 2 }, text);

  g_autoptr (GBytes) decoded = crib_json_span_unquote (json);
  return decoded != nullptr && crib_span_equals (crib_span_from_bytes (decoded), text);
}

bool
crib_json_span_equals_any (CribSpan json, const char *const *texts)
{
  while (*texts != nullptr && !crib_json_span_equals_string (json, *texts))
    texts++;
  return *texts != nullptr;
}

bool
crib_json_span_contains_string (CribSpan array, const char *text)
{
  CribJsonSpanIter iter = crib_json_span_iterate (array);

  for (CribSpan element; crib_json_span_next (&iter, nullptr, &element);)
    if (crib_json_span_equals_string (element, text))
      return true;
  return false;
}

/* Like skip_escape(), but joins a surrogate pair into one character. */
static const char *
skip_escaped_character (const char *cursor, const char *end, gunichar *character)
{
  gunichar low = 0;

  cursor = skip_escape (cursor, end, character);
  if (cursor == nullptr || *character < 0xD800 || *character > 0xDFFF)
    return cursor;

  const char *after = skip_escape (cursor, end, &low);
  if (*character >= 0xDC00 || after == nullptr || low < 0xDC00 || low > 0xDFFF)
    {
      *character = 0xFFFD;
      return cursor;
    }
  *character = 0x10000 + ((*character - 0xD800) << 10) + (low - 0xDC00);
  return after;
}

GBytes *
crib_json_span_unquote (CribSpan json)
{
  if (crib_json_span_get_type (json) != CRIB_JSON_STRING)
    return nullptr;

  const char *end = json.data + json.length;
  g_autofree char *text = g_malloc (json.length); /* decoding never lengthens the text */
  gsize length = 0;

  for (const char *cursor = trim_start (json).data + 1;;)
    {
      const char *stop = crib_json_skip_unescaped (cursor, end);
      gunichar character;

      memcpy (text + length, cursor, (gsize) (stop - cursor));
      length += (gsize) (stop - cursor);
      if (stop < end && *stop == '"')
        break;
      if ((cursor = skip_escaped_character (stop, end, &character)) == nullptr)
        return nullptr;
      length += (gsize) g_unichar_to_utf8 (character, text + length);
    }

  g_autoptr (GBytes) bytes = g_bytes_new_take (g_steal_pointer (&text), length);
  return crib_utf8_make_valid (bytes);
}

char *
crib_json_span_dup_string (CribSpan json)
{
  g_autoptr (GBytes) text = crib_json_span_unquote (json);

  return text != nullptr ? crib_span_dup (crib_span_from_bytes (text)) : nullptr;
}

bool
crib_json_span_get_integer (CribSpan json, gint64 *value)
{
  if (crib_json_span_get_type (json) != CRIB_JSON_NUMBER || !crib_json_span_is_valid (json))
    return false;

  g_autofree char *digits = crib_span_dup (json);
  double number = g_ascii_strtod (digits, nullptr);
  if (ABS (number) > MAX_SAFE_INTEGER || number != (double) (gint64) number)
    return false;
  *value = (gint64) number;
  return true;
}
