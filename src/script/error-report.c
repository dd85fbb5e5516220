#include "script/error-report.h"

#include "script/hint.h"
#include "script/lexer.h"
#include "script/static-analysis.h"

#define FRAME "@" CRIB_CELL_FILE ":"

static constexpr guint MAX_CALLERS = 4;
static constexpr gsize MAX_QUOTE_BYTES = 200;

/* The engine quotes the source of a failed call in full, so a long quotation is omitted. */
static void
append_message (GString *out, const char *message)
{
  const char *quote = strstr (message, " is not a function. (In '");

  /* Another type of error may quote it, such as the failure of a saved script. */
  if (!g_str_has_prefix (message, "TypeError: ") || quote == nullptr
      || strlen (quote) <= MAX_QUOTE_BYTES)
    g_string_append (out, message);
  else
    g_string_append_printf (out, "%.*s is not a function.", (int) (quote - message), message);
}

static const char *
describe_opening_delimiter (CribSpan code, const char *position)
{
  switch (*position)
    {
    case '`':
      return ": this template literal is never closed";
    case '$':
      return ": this ${ is never closed";
    case '"':
    case '\'':
      return ": this string is not closed on its line";
    case '/':
      return position + 1 < code.data + code.length && position[1] == '*'
               ? ": this comment is never closed"
               : ": this regex is not closed on its line";
    default:
      return ": this bracket is never closed";
    }
}

/* Whether the syntax error's @message may refer to @lexeme. */
static bool
matches_message (const CribLexeme *lexeme, const char *message)
{
  const char *quoted = strchr (message, '\'');
  gsize length = lexeme->text.length;

  if (g_str_has_prefix (message, "SyntaxError: Invalid regular expression"))
    return lexeme->kind == CRIB_LEXEME_REGEX;
  return quoted != nullptr && strnlen (quoted + 1, length + 1) > length
         && memcmp (quoted + 1, lexeme->text.data, length) == 0 && quoted[length + 1] == '\'';
}

/* The engine reports no column for a syntax error, and may report the line of the next lexeme. The
 * column is set if exactly one lexeme on that line matches the message. */
static CribSourceLocation
locate_syntax_error (CribSpan code, const CribScriptError *error)
{
  CribSourceLocation location = crib_source_location_find (code, error->line, 0);
  const char *start = location.line.data ?: code.data + code.length;
  g_auto (CribLexer) lexer = crib_lexer_new (code);
  CribLexeme lexeme, previous = { 0 };
  guint match_count = 0;

  while (crib_lexer_next (&lexer, &lexeme) && lexeme.text.data < start + location.line.length)
    if (lexeme.text.data < start)
      previous = lexeme;
    else if (matches_message (&lexeme, error->message))
      location.position = match_count++ == 0 ? lexeme.text.data : nullptr;

  if (match_count == 0 && previous.kind != CRIB_LEXEME_END
      && (location.line.data == nullptr || matches_message (&previous, error->message)))
    return crib_source_location_from_pointer (code, previous.text.data);
  return location;
}

static void
append_location (GString *out, const CribSourceLocation *location, const char *label)
{
  if (location->line.data == nullptr)
    return;
  g_string_append_c (out, '\n');
  crib_source_location_append (out, location, label);
}

/* Returns the location for crib_hint_find(). */
static CribSourceLocation
append_syntax_error (GString *out, CribSpan code, const CribScriptError *error)
{
  CribSourceLocation reported = locate_syntax_error (code, error);
  CribImbalance imbalance = crib_analysis_find_imbalance (code);
  const char *cause = imbalance.opening ?: imbalance.stray;

  if (cause == nullptr)
    {
      bool is_truncated =
        reported.line_number < error->line && strstr (error->message, "token '}'");

      append_location (out, &reported, is_truncated ? ": the script ends here, too early" : "");
      return reported;
    }

  /* After an unclosed bracket, the engine's line is still useful unless it is past the end. After
   * an unclosed literal or comment, it is not. */
  CribSourceLocation location = crib_source_location_from_pointer (code, cause);
  bool is_earlier = reported.line_number < location.line_number;
  bool is_later = reported.line_number > location.line_number && reported.line_number == error->line
                  && strchr ("([{", *cause) != nullptr;

  if (is_earlier)
    append_location (out, &reported, "");
  append_location (out, &location,
                   imbalance.opening != nullptr ? describe_opening_delimiter (code, cause)
                                                : ": this bracket closes nothing");
  if (is_later)
    append_location (out, &reported, ": the engine stopped here");
  return is_earlier || is_later ? reported : location;
}

/* Advances *@stack past the next frame that is in the script. Returns false if there is none. */
static bool
parse_next_frame (const char **stack, guint *line_number, guint *column)
{
  for (const char *position; (position = strstr (*stack, FRAME)) != nullptr;)
    {
      char *end = nullptr;
      guint64 row = g_ascii_strtoull (position + strlen (FRAME), &end, 10);
      guint64 offset = *end == ':' ? g_ascii_strtoull (end + 1, &end, 10) : 0;
      guint64 prologue_length = row == 1 ? strlen (CRIB_CELL_PROLOGUE) : 0;

      *stack = end;
      if (row <= G_MAXUINT && offset > prologue_length && offset <= G_MAXUINT)
        {
          *line_number = (guint) row;
          *column = (guint) (offset - prologue_length);
          return true;
        }
    }
  return false;
}

/* Each line appears once, so that recursion does not fill the list. */
static void
append_callers (GString *out, CribSpan code, const char *stack, guint innermost)
{
  guint shown[MAX_CALLERS + 1] = { innermost };
  guint shown_count = 1, line_number = 0, column = 0;

  while (shown_count <= MAX_CALLERS && parse_next_frame (&stack, &line_number, &column))
    {
      guint i = 0;

      while (i < shown_count && shown[i] != line_number)
        i++;
      if (i < shown_count)
        continue;
      shown[shown_count++] = line_number;

      CribSourceLocation location = crib_source_location_find (code, line_number, column);
      if (location.line.data != nullptr)
        {
          g_string_append (out, "\ncalled from ");
          crib_source_location_append_brief (out, &location);
        }
    }
}

/* Returns the location of the innermost frame. */
static CribSourceLocation
append_stack (GString *out, CribSpan code, const CribScriptError *error)
{
  const char *stack = error->stack ?: "";
  CribSourceLocation location = { 0 };
  guint line_number = 0, column = 0;

  if (parse_next_frame (&stack, &line_number, &column))
    location = crib_source_location_find (code, line_number, column);

  /* For an assignment to a `const`, the engine reports the location of the preceding expression. */
  if (g_str_has_suffix (error->message, "Attempted to assign to readonly property."))
    {
      const char *position =
        crib_analysis_find_const_assignment (code, location.position ?: code.data);

      if (position != nullptr)
        location = crib_source_location_from_pointer (code, position);
    }
  append_location (out, &location, "");
  append_callers (out, code, stack, location.line_number);
  return location;
}

char *
crib_error_report_format (CribSpan code, const CribScriptError *error)
{
  GString *out =
    g_string_new (error->is_unhandled_rejection ? "Unhandled promise rejection: " : "");

  append_message (out, error->message);
  if (error->reason != nullptr)
    g_string_append_printf (out, "\n%s", error->reason);

  bool is_syntax = error->line > 0;
  CribSourceLocation location = (is_syntax ? append_syntax_error : append_stack) (out, code, error);
  g_autofree char *hint = crib_hint_find (code, error->code, error->message, &location, is_syntax);

  if (hint != nullptr)
    g_string_append_printf (out, "\nHint: %s", hint);
  return g_string_free (out, false);
}
