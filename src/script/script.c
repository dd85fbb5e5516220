#include "script/script.h"

#include "base/argument.h"
#include "base/error.h"
#include "base/json-span.h"
#include "base/utf8.h"
#include "script/last-statement.h"
#include "script/lexer.h"

#define FENCE "```"
#define PRAGMA "@exec:"
#define PI_PRAGMA "@options:" /* a synonym, from Pi's codemode */
#define PRAGMA_EXAMPLE "// " PRAGMA " {\"yield_time_ms\": 60000}"

/* Names that compile a pattern from a string, run code that is not in the source, or give access
 * to such a name at run time.
 */
#define PATTERN_CONSTRUCTORS "RegExp eval Function constructor compile globalThis Reflect"
#define PATTERN_METHODS "match matchAll search"

static CribSpan
skip_bytes (CribSpan text, gsize length)
{
  return (CribSpan){ text.data + length, text.length - length };
}

/* The result includes the line break. */
static CribSpan
get_first_line (CribSpan text)
{
  gsize length = 0;

  while (length < text.length && text.data[length] != '\n' && text.data[length] != '\r')
    length++;
  length += crib_span_has_prefix (skip_bytes (text, length), "\r\n") ? 2 : 1;
  return (CribSpan){ text.data, MIN (length, text.length) };
}

static bool
read_count (const char *name, CribSpan value, gint64 *count, GError **error)
{
  return crib_argument_read_integer (value, 0, count)
         || crib_set_error_invalid (error, "%s must be a non-negative safe integer", name);
}

static bool
read_field (CribScript *script, CribSpan key, CribSpan value, GError **error)
{
  if (crib_json_span_equals_string (key, "yield_time_ms"))
    return read_count ("yield_time_ms", value, &script->yield_time_ms, error);
  if (crib_json_span_equals_string (key, "max_output_tokens"))
    return read_count ("max_output_tokens", value, &script->max_output_tokens, error);
  if (crib_json_span_equals_string (key, "timeout_ms"))
    return crib_argument_read_integer (value, 1, &script->timeout_ms)
           || crib_set_error_invalid (error, "timeout_ms must be a positive safe integer");
  if (crib_json_span_equals_string (key, "wake"))
    return crib_argument_read_boolean (value, &script->wake)
           || crib_set_error_invalid (error, "wake must be true or false");

  g_autoptr (GString) name = g_string_new (nullptr);
  crib_utf8_append_preview (name, (CribSpan){ key.data + 1, key.length - 2 }, 80);
  return crib_set_error_invalid (
    error,
    "Unsupported exec pragma field: %s. "
    "The fields are yield_time_ms, max_output_tokens, timeout_ms and wake.",
    name->str);
}

/* If @line is a pragma, returns the text from its `@` on; otherwise an absent span. */
static CribSpan
match_pragma (CribSpan line)
{
  line = crib_utf8_trim (line);
  if (!crib_span_has_prefix (line, "//"))
    return CRIB_SPAN_NONE;

  CribSpan comment = crib_utf8_trim (skip_bytes (line, strlen ("//")));
  return crib_span_has_prefix (comment, PRAGMA) || crib_span_has_prefix (comment, PI_PRAGMA)
           ? comment
           : CRIB_SPAN_NONE;
}

/* If the line comments at the start of *@rest include a pragma, parses it and advances past it. */
static bool
read_pragma (CribScript *script, CribSpan *rest, bool *has_pragma, GError **error)
{
  CribSpan text = crib_utf8_trim (*rest), line, comment;

  do
    {
      line = get_first_line (text);
      if (!crib_span_has_prefix (line, "//"))
        return true;
      comment = match_pragma (line);
      text = crib_utf8_trim (skip_bytes (text, line.length));
    }
  while (comment.data == nullptr);

  CribSpan json = crib_utf8_trim (
    skip_bytes (comment, strlen (crib_span_has_prefix (comment, PRAGMA) ? PRAGMA : PI_PRAGMA)));
  if (crib_json_span_get_type (json) != CRIB_JSON_OBJECT || !crib_json_span_is_valid (json))
    return crib_set_error_invalid (
      error, "exec pragma must be a JSON object, with quoted keys and alone on "
             "its line, such as " PRAGMA_EXAMPLE);

  CribJsonSpanIter iter = crib_json_span_iterate (json);
  for (CribSpan key, value; crib_json_span_next (&iter, &key, &value);)
    if (!read_field (script, key, value, error))
      return false;

  *rest = skip_bytes (*rest, (gsize) (line.data + line.length - rest->data));
  *has_pragma = true;
  return true;
}

/* Returns the opening Markdown fence of @text, with its language if any, or an absent span. */
static CribSpan
find_opening_fence (CribSpan text)
{
  CribSpan line = crib_utf8_trim (get_first_line (crib_utf8_trim (text)));
  gsize backtick_count = 0;

  if (!crib_span_has_prefix (line, FENCE))
    return CRIB_SPAN_NONE;
  while (backtick_count < line.length && line.data[backtick_count] == '`')
    backtick_count++;

  CribSpan language = crib_utf8_trim (skip_bytes (line, backtick_count));
  for (gsize i = 0; i < language.length; i++)
    if (!g_ascii_isalnum (language.data[i]))
      return (CribSpan){ line.data, backtick_count };
  return line;
}

/* If *@rest is fenced, removes the fence from script->code and sets *@rest to its content. */
static void
remove_fence (CribScript *script, CribSpan *rest)
{
  CribSpan opening = find_opening_fence (*rest);

  if (opening.data == nullptr)
    return;

  const char *start = crib_span_from_bytes (script->code).data;
  CribSpan body = skip_bytes (*rest, (gsize) (opening.data + opening.length - rest->data));
  CribSpan trimmed = crib_utf8_trim (body);
  const char *end = trimmed.data + trimmed.length;
  gsize backtick_count = 0;

  while (backtick_count < MIN (opening.length, trimmed.length)
         && opening.data[backtick_count] == '`' && *(end - 1 - backtick_count) == '`')
    backtick_count++;
  if (backtick_count >= strlen (FENCE))
    body.length = (gsize) (end - backtick_count - body.data);

  GString *code = g_string_new_len (start, opening.data - start);
  gsize body_offset = code->len;
  crib_span_append (code, body);
  g_bytes_unref (script->code);
  script->code = g_string_free_to_bytes (code);

  *rest = skip_bytes (crib_span_from_bytes (script->code), body_offset);
}

/* The pragma precedes all code, and may be inside a fence. Sets *@has_pragma if there is one. */
static bool
read_preamble (CribScript *script, bool *has_pragma, GError **error)
{
  CribSpan rest = crib_span_from_bytes (script->code);

  if (!read_pragma (script, &rest, has_pragma, error))
    return false;
  remove_fence (script, &rest);
  if (!*has_pragma && !read_pragma (script, &rest, has_pragma, error))
    return false;
  return crib_utf8_trim (rest).length > 0
         || crib_set_error_invalid (error, *has_pragma
                                             ? "exec pragma must be followed by JavaScript source"
                                             : "exec requires non-empty JavaScript source");
}

/* The engine's backtracking limit applies only where it keeps state per iteration: in a repeated
 * group, at a backreference, and in the string classes of the v flag. False positives are harmless,
 * since prelude/regex.js checks each pattern.
 *
 * The guard also fixes `replace` with the y flag. */
static bool
needs_regex_guard (CribSpan regex)
{
  const char *flags = memrchr (regex.data, '/', regex.length);

  for (const char *cursor = flags; cursor < regex.data + regex.length; cursor++)
    if (*cursor == 'v' || *cursor == 'y')
      return true;
  for (const char *cursor = regex.data; cursor < flags; cursor += *cursor == '\\' ? 2 : 1)
    {
      if (cursor[0] == ')' && (cursor[1] == '*' || cursor[1] == '+' || cursor[1] == '{'))
        return true;
      if (cursor[0] == '\\' && (cursor[1] == 'k' || (cursor[1] >= '1' && cursor[1] <= '9')))
        return true;
    }
  return false;
}

/* A sliding window of lexemes, most recent first. */
typedef CribLexeme LexemeWindow[5];

static bool
may_need_regex_guard (const LexemeWindow recent)
{
  CribSpan text = recent[0].text;

  /* For `text.match(/a/)` the literal is checked; any other use may compile a string to a pattern.
   */
  if (recent[3].is_property && crib_word_is_in_list (recent[3].text, PATTERN_METHODS)
      && !(recent[1].kind == CRIB_LEXEME_REGEX && crib_lexeme_equals (&recent[0], ")")))
    return true;

  /* A computed method name may be any of those, except in `tools[name](`. */
  if (crib_lexeme_equals (&recent[0], "(") && crib_lexeme_equals (&recent[1], "]"))
    return !crib_lexeme_equals (&recent[4], "tools");

  switch (recent[0].kind)
    {
    case CRIB_LEXEME_REGEX:
      return needs_regex_guard (text);
    case CRIB_LEXEME_NAME:
      return crib_word_is_in_list (text, PATTERN_CONSTRUCTORS);
    case CRIB_LEXEME_STRING:
    case CRIB_LEXEME_TEMPLATE:
      return text.length > 2
             && crib_word_is_in_list ((CribSpan){ text.data + 1, text.length - 2 },
                                      PATTERN_CONSTRUCTORS " " PATTERN_METHODS);
    default:
      return false;
    }
}

static bool
is_direct_call (const LexemeWindow recent)
{
  return crib_lexeme_equals (&recent[0], "(") && recent[1].kind == CRIB_LEXEME_NAME
         && recent[1].is_property && crib_lexeme_equals (&recent[3], "tools")
         && !recent[3].is_property;
}

/* @gap is the white space and comments between two lexemes. *@expects_pragma is set until the
 * pragma that applies has been passed. Any other is reported, or fails as it does in Pi.
 */
static bool
check_pragmas (CribScript *script, CribSpan gap, bool *expects_pragma, GError **error)
{
  for (; gap.length > 0; gap = skip_bytes (gap, get_first_line (gap).length))
    {
      CribSpan pragma = match_pragma (get_first_line (gap));

      if (pragma.data == nullptr)
        continue;
      if (!*expects_pragma && crib_span_has_prefix (pragma, PI_PRAGMA))
        return crib_set_error_invalid (error, "The script did not run: `// " PI_PRAGMA
                                              "` must be its first line, and its only pragma");
      script->has_ignored_pragma |= !*expects_pragma;
      *expects_pragma = false;
    }
  return true;
}

static bool
scan_lexemes (CribScript *script, bool has_pragma, GError **error)
{
  g_auto (CribLexer) lexer = crib_lexer_new (crib_span_from_bytes (script->code));
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);
  LexemeWindow recent = { 0 };

  for (bool has_lexeme = true; has_lexeme;
       memmove (&recent[1], &recent[0], sizeof recent - sizeof recent[0]))
    {
      const char *gap = lexer.cursor;

      has_lexeme = crib_lexer_next (&lexer, &recent[0]);
      if (!check_pragmas (script, (CribSpan){ gap, (gsize) (recent[0].text.data - gap) },
                          &has_pragma, error))
        return false;
      script->guard_regex = script->guard_regex || (has_lexeme && may_need_regex_guard (recent));

      g_autofree char *name = is_direct_call (recent) ? crib_span_dup (recent[1].text) : nullptr;
      if (name != nullptr && !g_hash_table_contains (seen, name))
        {
          g_hash_table_add (seen, name);
          g_ptr_array_add (script->called_tools, g_steal_pointer (&name));
        }
    }
  return true;
}

/* A cell ends with its last statement, so the usual `main()` of a Node script gets an `await`. */
static void
await_last_statement (CribScript *script)
{
  CribSpan code = crib_span_from_bytes (script->code);
  CribLastStatement last = crib_last_statement_find (code);

  script->discards_result = last.discards_result;
  if (last.unawaited_call == nullptr)
    return;

  GString *awaiting = g_string_new_len (code.data, (gssize) code.length);
  g_string_insert (awaiting, last.unawaited_call - code.data, "await ");
  g_bytes_unref (script->code);
  script->code = g_string_free_to_bytes (awaiting);
}

/* Removes a BOM, and comments out a #! line for Node. Any other #! line is a syntax error with a
 * hint. */
static GBytes *
normalize_source (GBytes *source)
{
  CribSpan original = crib_span_from_bytes (source);
  CribSpan text = crib_utf8_skip_bom (original);
  CribSpan line = get_first_line (text);

  if (!crib_span_has_prefix (line, "#!")
      || memmem (line.data, line.length, "node", strlen ("node")) == nullptr)
    return g_bytes_new_from_bytes (source, original.length - text.length, text.length);

  GString *code = g_string_new_len (text.data, (gssize) text.length);
  return g_string_free_to_bytes (g_string_overwrite (code, 0, "//"));
}

CribScript *
crib_script_new (GBytes *source, GError **error)
{
  g_autoptr (CribScript) script = g_new0 (CribScript, 1);
  bool has_pragma = false;

  script->code = normalize_source (source);
  script->yield_time_ms = script->max_output_tokens = script->timeout_ms = -1;
  script->called_tools = g_ptr_array_new_with_free_func (g_free);
  if (!read_preamble (script, &has_pragma, error))
    return nullptr;

  await_last_statement (script);
  script->has_pragma = has_pragma;
  return scan_lexemes (script, has_pragma, error) ? g_steal_pointer (&script) : nullptr;
}

void
crib_script_free (CribScript *script)
{
  g_bytes_unref (script->code);
  g_ptr_array_unref (script->called_tools);
  g_free (script);
}
