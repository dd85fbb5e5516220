#include "script/last-statement.h"

#include "script/lexer.h"

#define OUTPUT_NAMES "text console return image generatedImage notify store exit"

typedef struct
{
  CribSpan first;   /* its first lexeme */
  bool is_chain;    /* it consists of a name or parentheses, then only calls and properties */
  bool has_promise; /* it starts with `(async`, or has `.then` */
  bool uses_output; /* outside brackets */
  bool ends_in_call;
} Statement;

typedef struct
{
  Statement last;
  GHashTable *async_names; /* of the async functions that are defined at the top level */
  CribLexeme previous[2];  /* most recent first */
  bool is_after_statement; /* the next lexeme always starts a statement */
  bool is_in_declaration;  /* of a function */
} Scanner;

static void
collect_async_name (Scanner *scanner, const CribLexeme *lexeme)
{
  const CribLexeme *previous = scanner->previous;

  if (crib_lexeme_equals (&previous[1], "async") && crib_lexeme_equals (&previous[0], "function"))
    g_hash_table_add (scanner->async_names, crib_span_dup (lexeme->text));
  else if (crib_lexeme_equals (&previous[0], "=") && crib_lexeme_equals (lexeme, "async")
           && previous[1].kind == CRIB_LEXEME_NAME)
    g_hash_table_add (scanner->async_names, crib_span_dup (previous[1].text));
}

static void
start_statement (Scanner *scanner, const CribLexeme *lexeme)
{
  scanner->is_in_declaration = crib_word_is_in_list (lexeme->text, "async function");
  if (!scanner->is_in_declaration)
    scanner->last = (Statement){
      .first = lexeme->text,
      .is_chain = lexeme->kind == CRIB_LEXEME_NAME || crib_lexeme_equals (lexeme, "("),
    };
}

/* @lexeme is outside all brackets, or is an outermost bracket. @follows_operand is the lexer's
 * state before it, and @expects_operand that after it.
 */
static void
read_top_level (Scanner *scanner,
                const CribLexeme *lexeme,
                bool follows_operand,
                bool expects_operand)
{
  Statement *last = &scanner->last;
  bool is_name = lexeme->kind == CRIB_LEXEME_NAME;
  bool is_first =
    scanner->is_after_statement || (is_name && follows_operand && !scanner->is_in_declaration);

  collect_async_name (scanner, lexeme);
  scanner->is_after_statement =
    crib_word_is_in_list (lexeme->text, "; }") || (is_first && crib_lexeme_equals (lexeme, "void"));
  if (crib_lexeme_equals (lexeme, ";"))
    return;
  if (is_first)
    start_statement (scanner, lexeme);
  if (scanner->is_in_declaration)
    return;

  /* An operand is expected after a keyword such as `return`, and after the `)` of a condition. */
  last->ends_in_call = crib_lexeme_equals (lexeme, ")");
  if (is_name || last->ends_in_call)
    last->is_chain &= !expects_operand && (!is_name || is_first || lexeme->is_property);
  else
    last->is_chain &= crib_word_is_in_list (lexeme->text, "( [ ] . ?.");

  if (lexeme->is_property)
    last->has_promise |= crib_lexeme_equals (lexeme, "then");
  else
    last->uses_output |= crib_word_is_in_list (lexeme->text, OUTPUT_NAMES);
}

CribLastStatement
crib_last_statement_find (CribSpan code)
{
  g_auto (CribLexer) lexer = crib_lexer_new (code);
  g_autoptr (GHashTable) async_names =
    g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
  Scanner scanner = { .async_names = async_names, .is_after_statement = true };
  Statement *last = &scanner.last;

  for (;;)
    {
      bool was_top_level = crib_lexer_get_bracket (&lexer) == nullptr;
      bool follows_operand = !lexer.expects_operand;
      CribLexeme lexeme;

      if (!crib_lexer_next (&lexer, &lexeme))
        break;
      if (was_top_level || crib_lexer_get_bracket (&lexer) == nullptr)
        read_top_level (&scanner, &lexeme, follows_operand, lexer.expects_operand);
      else if (scanner.previous[0].text.data == last->first.data)
        last->has_promise |= crib_lexeme_equals (&lexeme, "async");
      scanner.previous[1] = scanner.previous[0];
      scanner.previous[0] = lexeme;
    }

  if (last->first.data == nullptr)
    return (CribLastStatement){ .discards_result = scanner.is_in_declaration };

  g_autofree char *callee = crib_span_dup (last->first);
  bool is_unawaited = last->is_chain && last->ends_in_call
                      && (last->has_promise || g_hash_table_contains (async_names, callee));
  return (CribLastStatement){ is_unawaited ? last->first.data : nullptr, !last->uses_output };
}
