#include "script/lexer.h"

#define KEYWORDS_BEFORE_OPERAND                                                                    \
  "await case delete do else in instanceof new of return throw typeof void yield"

CribLexer
crib_lexer_new (CribSpan code)
{
  return (CribLexer){
    .cursor = code.data,
    .end = code.data + code.length,
    .open = g_array_new (false, false, sizeof (CribBracket)),
    .expects_operand = true,
  };
}

void
crib_lexer_clear (CribLexer *lexer)
{
  g_clear_pointer (&lexer->open, g_array_unref);
}

const CribBracket *
crib_lexer_get_bracket (const CribLexer *lexer)
{
  guint depth = lexer->open->len;

  return depth > 0 ? &g_array_index (lexer->open, CribBracket, depth - 1) : nullptr;
}

bool
crib_word_is_in_list (CribSpan word, const char *words)
{
  if (word.length == 0)
    return false;
  for (const char *cursor = words;
       (cursor = memmem (cursor, strlen (cursor), word.data, word.length)) != nullptr; cursor++)
    if ((cursor == words || cursor[-1] == ' ') && cursor + word.length == strchrnul (cursor, ' '))
      return true;
  return false;
}

/* Consumes @text if it is at the cursor. */
static inline bool
consume_text (CribLexer *lexer, const char *text)
{
  gsize length = strlen (text);

  if ((gsize) (lexer->end - lexer->cursor) < length || memcmp (lexer->cursor, text, length) != 0)
    return false;
  lexer->cursor += length;
  return true;
}

static bool
is_at_line_end (const CribLexer *lexer)
{
  return lexer->cursor == lexer->end || *lexer->cursor == '\n' || *lexer->cursor == '\r';
}

/* Consumes one byte of a literal, or a backslash and the byte that it escapes. */
static inline void
skip_literal_char (CribLexer *lexer)
{
  if (*lexer->cursor++ == '\\' && !consume_text (lexer, "\r\n") && lexer->cursor < lexer->end)
    lexer->cursor++;
}

/* Returns the length in bytes of the white space character at the cursor, or 0. */
static gsize
measure_space (const CribLexer *lexer)
{
  if ((guchar) *lexer->cursor < 0x80)
    return g_ascii_isspace (*lexer->cursor) || *lexer->cursor == '\v';

  gunichar c = g_utf8_get_char_validated (lexer->cursor, lexer->end - lexer->cursor);
  return c == 0xFEFF || g_unichar_isspace (c) ? (gsize) g_unichar_to_utf8 (c, nullptr) : 0;
}

static void
skip_line (CribLexer *lexer)
{
  while (!is_at_line_end (lexer) && !consume_text (lexer, "\u2028")
         && !consume_text (lexer, "\u2029"))
    lexer->cursor++;
}

/* Stops at a lexeme, the end of the input, or an unclosed comment. */
static void
skip_space_and_comments (CribLexer *lexer)
{
  while (lexer->cursor < lexer->end)
    {
      const char *start = lexer->cursor;

      if (consume_text (lexer, "//"))
        skip_line (lexer);
      else if (consume_text (lexer, "/*"))
        {
          const char *close = memmem (lexer->cursor, (gsize) (lexer->end - lexer->cursor), "*/", 2);

          lexer->cursor = close != nullptr ? close + 2 : start;
        }
      else
        lexer->cursor += measure_space (lexer);
      if (lexer->cursor == start)
        return;
    }
}

static void
skip_word (CribLexer *lexer)
{
  while (lexer->cursor < lexer->end
         && (g_ascii_isalnum (*lexer->cursor) || *lexer->cursor == '_' || *lexer->cursor == '$'
             || ((guchar) *lexer->cursor >= 0x80 && measure_space (lexer) == 0)))
    lexer->cursor++;
}

/* The next three functions start after the opening delimiter, and return whether they found the
 * closing one. */
static bool
skip_string (CribLexer *lexer, char quote)
{
  while (!is_at_line_end (lexer) && *lexer->cursor != quote)
    skip_literal_char (lexer);
  return consume_text (lexer, (char[]){ quote, '\0' });
}

static bool
skip_regex (CribLexer *lexer)
{
  for (bool in_class = false; !is_at_line_end (lexer); skip_literal_char (lexer))
    {
      if (!in_class && consume_text (lexer, "/"))
        {
          skip_word (lexer);
          return true;
        }
      in_class = in_class ? *lexer->cursor != ']' : *lexer->cursor == '[';
    }
  return false;
}

static bool
skip_template_segment (CribLexer *lexer)
{
  for (; lexer->cursor < lexer->end; skip_literal_char (lexer))
    {
      CribBracket substitution = { .position = lexer->cursor, .backtick = lexer->backtick };

      if (consume_text (lexer, "`"))
        return true;
      if (consume_text (lexer, "${"))
        {
          g_array_append_val (lexer->open, substitution);
          lexer->expects_operand = true;
          return true;
        }
    }
  return false;
}

static void
push_bracket (CribLexer *lexer, const char *position)
{
  const CribLexeme *last = &lexer->last;
  CribBracket bracket = {
    .position = position,
    .is_condition =
      *position == '(' && !last->is_property && crib_word_is_in_list (last->text, "if for while"),
  };

  g_array_append_val (lexer->open, bracket);
}

static void
pop_bracket (CribLexer *lexer, CribLexeme *lexeme)
{
  const CribBracket *innermost = crib_lexer_get_bracket (lexer);
  char closer = *lexeme->text.data;

  lexeme->is_stray = innermost == nullptr
                     || strchr (closer == ')'   ? "("
                                : closer == ']' ? "["
                                                : "{$",
                                *innermost->position)
                          == nullptr;
  if (lexeme->is_stray)
    return;

  CribBracket bracket = *innermost;
  g_array_set_size (lexer->open, lexer->open->len - 1);
  lexer->expects_operand = bracket.is_condition || *bracket.position == '{';
  if (bracket.backtick != nullptr)
    {
      lexer->backtick = bracket.backtick;
      lexeme->kind = CRIB_LEXEME_TEMPLATE;
      lexeme->is_unclosed = !skip_template_segment (lexer);
    }
}

static void
read_punctuator (CribLexer *lexer, CribLexeme *lexeme)
{
  lexeme->kind = CRIB_LEXEME_PUNCTUATOR;
  if (consume_text (lexer, "++") || consume_text (lexer, "--"))
    return;

  lexer->expects_operand = true;
  if (consume_text (lexer, "?.") || consume_text (lexer, "...") || consume_text (lexer, "=>"))
    return;
  if (consume_text (lexer, ")") || consume_text (lexer, "]") || consume_text (lexer, "}"))
    pop_bracket (lexer, lexeme);
  else if (consume_text (lexer, "(") || consume_text (lexer, "[") || consume_text (lexer, "{"))
    push_bracket (lexer, lexeme->text.data);
  else
    lexer->cursor++;
}

static void
read_word (CribLexer *lexer, CribLexeme *lexeme)
{
  const char *start = lexeme->text.data;
  CribSpan word = { start, (gsize) (lexer->cursor - start) };

  lexeme->kind = g_ascii_isdigit (*start) ? CRIB_LEXEME_NUMBER : CRIB_LEXEME_NAME;
  if (lexeme->kind == CRIB_LEXEME_NAME)
    lexer->expects_operand =
      !lexeme->is_property && crib_word_is_in_list (word, KEYWORDS_BEFORE_OPERAND);
  else if (consume_text (lexer, "."))
    skip_word (lexer);
}

static void
read_lexeme (CribLexer *lexer, CribLexeme *lexeme)
{
  const char *start = lexer->cursor;
  bool expects_operand = lexer->expects_operand;

  lexer->expects_operand = false;
  skip_word (lexer);
  if (lexer->cursor > start)
    read_word (lexer, lexeme);
  else if (consume_text (lexer, "/*"))
    {
      lexeme->kind = CRIB_LEXEME_COMMENT;
      lexeme->is_unclosed = true;
      lexer->cursor = lexer->end;
    }
  else if (consume_text (lexer, "\"") || consume_text (lexer, "'"))
    {
      lexeme->kind = CRIB_LEXEME_STRING;
      lexeme->is_unclosed = !skip_string (lexer, *start);
    }
  else if (consume_text (lexer, "`"))
    {
      lexer->backtick = start;
      lexeme->kind = CRIB_LEXEME_TEMPLATE;
      lexeme->is_unclosed = !skip_template_segment (lexer);
    }
  else if (expects_operand && consume_text (lexer, "/"))
    {
      lexeme->kind = CRIB_LEXEME_REGEX;
      lexeme->is_unclosed = !skip_regex (lexer);
    }
  else
    read_punctuator (lexer, lexeme);
}

bool
crib_lexer_next (CribLexer *lexer, CribLexeme *lexeme)
{
  skip_space_and_comments (lexer);
  *lexeme = (CribLexeme){
    .text.data = lexer->cursor,
    .is_property =
      crib_lexeme_equals (&lexer->last, ".") || crib_lexeme_equals (&lexer->last, "?."),
  };
  if (lexer->cursor == lexer->end)
    return false;

  read_lexeme (lexer, lexeme);
  lexeme->text.length = (gsize) (lexer->cursor - lexeme->text.data);
  lexer->last = *lexeme;
  return true;
}
