/* lexer.h: a JavaScript tokenizer, accurate enough to separate code from comments and literals.
 *
 * It accepts any bytes in linear time, and leaves syntax errors to the engine. Since there is no
 * parser, the token before a slash determines whether the slash starts a regex. */
#pragma once

#include "base/span.h"

typedef enum : guint8
{
  CRIB_LEXEME_END,
  CRIB_LEXEME_NAME, /* keywords too */
  CRIB_LEXEME_NUMBER,
  CRIB_LEXEME_STRING,
  CRIB_LEXEME_TEMPLATE, /* one segment: from a backtick or `}` to a backtick or `${` */
  CRIB_LEXEME_REGEX,
  CRIB_LEXEME_COMMENT,    /* only an unclosed one; the others are skipped */
  CRIB_LEXEME_PUNCTUATOR, /* `?.`, `...`, `++`, `--`, `=>` or any one other character */
} CribLexemeKind;

typedef struct
{
  CribLexemeKind kind;
  CribSpan text;
  bool is_property; /* it follows `.` or `?.` */
  bool is_unclosed; /* a comment or literal without its end */
  bool is_stray;    /* a closing bracket that does not match the innermost open one */
} CribLexeme;

/* A bracket, or a template's `${`, that is not closed yet. */
typedef struct
{
  const char *position;
  const char *backtick; /* of a `${`: where its template starts; else nullptr */
  bool is_condition;    /* the parenthesis of an `if` or a loop, which a statement follows */
} CribBracket;

typedef struct
{
  const char *cursor;
  const char *end;
  GArray *open;         /* CribBracket, innermost last */
  const char *backtick; /* the start of the template that contains the latest segment */
  CribLexeme last;
  bool expects_operand;
} CribLexer;

[[nodiscard]] CribLexer crib_lexer_new (CribSpan code);
void crib_lexer_clear (CribLexer *lexer);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CribLexer, crib_lexer_clear)

/* Sets @lexeme to the next one; returns false if that is the end. */
bool crib_lexer_next (CribLexer *lexer, CribLexeme *lexeme);

/* Returns the innermost open bracket, or nullptr. It is valid until crib_lexer_next(). */
const CribBracket *crib_lexer_get_bracket (const CribLexer *lexer);

/* Whether @word is in the space-separated list @words. */
bool crib_word_is_in_list (CribSpan word, const char *words);

static inline bool
crib_lexeme_equals (const CribLexeme *lexeme, const char *text)
{
  return crib_span_equals (lexeme->text, text);
}
