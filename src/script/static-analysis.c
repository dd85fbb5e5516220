#include "script/static-analysis.h"

#include "base/utf8.h"
#include "script/lexer.h"

#define ASYNC_GLOBALS "tools searchTools describeTool describeNamespace api recall"
#define CELL_GLOBALS ASYNC_GLOBALS " text image store load notify exit inputs"

static GHashTable *
name_set_new (void)
{
  return g_hash_table_new_full (g_str_hash, g_str_equal, g_free, nullptr);
}

static void
set_name_membership (GHashTable *names, CribSpan name, bool is_member)
{
  g_autofree char *key = crib_span_dup (name);

  if (is_member)
    g_hash_table_add (names, g_steal_pointer (&key));
  else
    g_hash_table_remove (names, key);
}

static bool
contains_name (GHashTable *names, CribSpan name)
{
  g_autofree char *key = crib_span_dup (name);

  return g_hash_table_contains (names, key);
}

static bool
is_variable (const CribLexeme *lexeme)
{
  return lexeme->kind == CRIB_LEXEME_NAME && !lexeme->is_property;
}

/* Returns the indentation of @position, or -1 if it is not the first lexeme on its line. */
static gssize
get_indentation (CribSpan code, const char *position)
{
  const char *start = position;

  while (start > code.data && (start[-1] == ' ' || start[-1] == '\t'))
    start--;
  return start == code.data || start[-1] == '\n' || start[-1] == '\r' ? position - start : -1;
}

/* With a `}` missing, the outermost brace is left open, but indentation identifies the real one.
 * Returns the first `{` whose `}` is indented less than its statement, or nullptr. */
static const char *
find_outdented_bracket (CribSpan code)
{
  g_auto (CribLexer) lexer = crib_lexer_new (code);
  g_autoptr (GArray) statements =
    g_array_new (false, false, sizeof (gssize)); /* per open bracket */
  const char *innermost = nullptr;
  gssize statement = 0;

  for (CribLexeme lexeme; crib_lexer_next (&lexer, &lexeme);)
    {
      gssize indentation = get_indentation (code, lexeme.text.data);

      if (lexer.open->len < statements->len)
        {
          statement = g_array_index (statements, gssize, lexer.open->len);
          g_array_set_size (statements, lexer.open->len);
          if (indentation >= 0 && indentation < statement && *innermost == '{')
            return innermost;
        }
      else if (indentation >= 0)
        statement = indentation;
      if (lexer.open->len > statements->len)
        g_array_append_val (statements, statement);
      innermost = lexer.open->len > 0 ? crib_lexer_get_bracket (&lexer)->position : nullptr;
    }
  return nullptr;
}

/* Whether a shell expansion follows, such as ${file%/x} with a star or a slash for x. JavaScript
 * reads that as a comment, which hides the `}`. */
static bool
is_shell_expansion_with_comment (const CribLexer *lexer)
{
  const char *position = lexer->cursor;

  while (position < lexer->end
         && (g_ascii_isalnum (*position) || *position == '_' || *position == '%'))
    position++;
  return position > lexer->cursor && lexer->end - position >= 2 && position[0] == '/'
         && (position[1] == '*' || position[1] == '/');
}

CribImbalance
crib_analysis_find_imbalance (CribSpan code)
{
  g_auto (CribLexer) lexer = crib_lexer_new (code);
  CribLexeme lexeme;

  while (crib_lexer_next (&lexer, &lexeme) && !lexeme.is_stray)
    {
      bool is_template = lexeme.kind == CRIB_LEXEME_TEMPLATE;

      if (lexeme.is_unclosed)
        return (CribImbalance){ .opening = is_template ? lexer.backtick : lexeme.text.data };
      if (is_template && lexer.cursor[-1] == '{' && is_shell_expansion_with_comment (&lexer))
        break;
    }

  const CribBracket *bracket = crib_lexer_get_bracket (&lexer);
  if (bracket == nullptr)
    return (CribImbalance){ .stray = lexeme.is_stray ? lexeme.text.data : nullptr };

  const char *outdented = *bracket->position != '$' ? find_outdented_bracket (code) : nullptr;
  bool is_inside =
    outdented != nullptr && outdented > bracket->position && outdented < lexeme.text.data;
  return (CribImbalance){ .opening = is_inside ? outdented : bracket->position };
}

/* Whether an assignment operator, `++` or `--` is at the cursor. */
static bool
is_before_assignment (const CribLexer *lexer)
{
  char next[8] = "";
  const char *position = lexer->cursor;

  while (position < lexer->end && *position == ' ')
    position++;
  memcpy (next, position, MIN (sizeof next - 1, (gsize) (lexer->end - position)));

  const char *operator = next + strspn (next, "+-*/%&|^?");
  return g_str_has_prefix (next, "++") || g_str_has_prefix (next, "--")
         || (operator[0] == '=' && operator[1] != '=' && operator[1] != '>');
}

const char *
crib_analysis_find_const_assignment (CribSpan code, const char *from)
{
  g_auto (CribLexer) lexer = crib_lexer_new (code);
  g_autoptr (GHashTable) constants = name_set_new ();
  CribLexeme lexeme, last = { 0 }, keyword = { 0 };
  const char *found = nullptr;

  for (; (found == nullptr || found < from) && crib_lexer_next (&lexer, &lexeme); last = lexeme)
    {
      if (crib_word_is_in_list (lexeme.text, "= ; of in"))
        keyword.kind = CRIB_LEXEME_END;
      else if (!is_variable (&lexeme))
        continue;
      else if (crib_word_is_in_list (lexeme.text, "const let var"))
        keyword = lexeme;
      else if (keyword.kind != CRIB_LEXEME_END)
        set_name_membership (constants, lexeme.text, crib_lexeme_equals (&keyword, "const"));
      else if ((is_before_assignment (&lexer) || crib_word_is_in_list (last.text, "++ --"))
               && contains_name (constants, lexeme.text))
        found = lexeme.text.data;
    }
  return found;
}

CribSpan
crib_analysis_find_shadowing (CribSpan code, const CribSourceLocation *location)
{
  g_auto (CribLexer) lexer = crib_lexer_new (code);
  g_autoptr (GHashTable) declared = name_set_new ();
  CribSpan used = CRIB_SPAN_NONE;

  for (CribLexeme lexeme, last = { 0 }; crib_lexer_next (&lexer, &lexeme); last = lexeme)
    {
      if (!is_variable (&lexeme) || !crib_word_is_in_list (lexeme.text, CELL_GLOBALS))
        continue;
      if (crib_word_is_in_list (last.text, "const let var"))
        set_name_membership (declared, lexeme.text, true);
      else if (lexeme.text.data >= location->line.data && lexeme.text.data <= location->position)
        used = lexeme.text;
    }
  return used.data != nullptr && contains_name (declared, used) ? used : CRIB_SPAN_NONE;
}

/* Advances to the next name that `const`, `let`, `var` or `function` declares, also in a pattern.
 */
static bool
find_next_declared_name (CribLexer *lexer, CribLexeme *name, bool *is_declaring)
{
  while (crib_lexer_next (lexer, name))
    if (crib_word_is_in_list (name->text, "= ; ( of in"))
      *is_declaring = false;
    else if (is_variable (name) && crib_word_is_in_list (name->text, "const let var function"))
      *is_declaring = true;
    else if (is_variable (name) && *is_declaring)
      return true;
  return false;
}

const char *
crib_analysis_find_declaration (CribSpan code, const char *name)
{
  g_auto (CribLexer) lexer = crib_lexer_new (code);
  bool is_declaring = false;

  for (CribLexeme declared; find_next_declared_name (&lexer, &declared, &is_declaring);)
    if (crib_lexeme_equals (&declared, name) && lexer.cursor < lexer.end && *lexer.cursor != ':')
      return declared.text.data;
  return nullptr;
}

char *
crib_analysis_find_misspelling (CribSpan code, const char *name)
{
  g_auto (CribLexer) lexer = crib_lexer_new (code);
  g_auto (GStrv) globals = g_strsplit (CELL_GLOBALS " ALL_TOOLS", " ", -1);
  g_autoptr (GHashTable) names = name_set_new ();
  bool is_declaring = false;

  for (char **global = globals; *global != nullptr; global++)
    set_name_membership (names, crib_span (*global), true);
  for (CribLexeme declared; find_next_declared_name (&lexer, &declared, &is_declaring);)
    set_name_membership (names, declared.text, true);
  g_hash_table_remove (names, name);

  g_autofree gpointer *candidates = g_hash_table_get_keys_as_array (names, nullptr);
  return crib_suggest_names (name, (const char *const *) candidates, 1);
}

/* The data flow of promises, up to the current lexeme. */
typedef struct
{
  GHashTable *functions; /* the async ones */
  GHashTable *promises; /* variables assigned an unawaited async call, or a `map` over such calls */
  CribSpan target;      /* of the current assignment; cleared if it mentions `Promise` */
  bool is_mapping;      /* that assignment calls `map` */
  CribLexeme last, before;
} PromiseFlow;

static bool
returns_promise (const PromiseFlow *flow, CribSpan name)
{
  return crib_word_is_in_list (name, ASYNC_GLOBALS) || contains_name (flow->functions, name);
}

static void
update_flow (PromiseFlow *flow, CribSpan name)
{
  bool is_async = crib_span_equals (name, "async");

  if (crib_lexeme_equals (&flow->before, "async") && crib_lexeme_equals (&flow->last, "function"))
    set_name_membership (flow->functions, name, true);
  if (crib_lexeme_equals (&flow->last, "=") && is_variable (&flow->before))
    {
      flow->target = flow->before.text;
      flow->is_mapping = false;
      set_name_membership (flow->promises, flow->target, returns_promise (flow, name));
      set_name_membership (flow->functions, flow->target, is_async);
    }
  if (crib_word_is_in_list (name, "Promise const let var"))
    flow->target = CRIB_SPAN_NONE;

  bool is_callback = crib_lexeme_equals (&flow->before, "map");
  if (flow->target.data != nullptr && flow->is_mapping
      && ((is_callback && is_async)
          || ((is_callback || crib_lexeme_equals (&flow->last, "=>"))
              && returns_promise (flow, name))))
    set_name_membership (flow->promises, flow->target, true);
}

static bool
is_unawaited_use (const PromiseFlow *flow, CribSpan name)
{
  bool needs_data =
    crib_word_is_in_list (flow->last.text, "of ...") || crib_lexeme_equals (&flow->before, "parse")
    || (crib_lexeme_equals (&flow->before, "]") && crib_lexeme_equals (&flow->last, "="));

  return !crib_lexeme_equals (&flow->last, "await")
         && !crib_word_is_in_list (flow->before.text, "all allSettled any race")
         && (contains_name (flow->promises, name) || (needs_data && returns_promise (flow, name)));
}

bool
crib_analysis_find_missing_await (CribSpan code, const CribSourceLocation *location)
{
  CribSpan head = { code.data, (gsize) (location->line.data + location->line.length - code.data) };
  g_auto (CribLexer) lexer = crib_lexer_new (head);
  g_autoptr (GHashTable) functions = name_set_new ();
  g_autoptr (GHashTable) promises = name_set_new ();
  PromiseFlow flow = { functions, promises };

  for (CribLexeme lexeme; crib_lexer_next (&lexer, &lexeme);
       flow.before = flow.last, flow.last = lexeme)
    {
      flow.is_mapping =
        flow.is_mapping || (lexeme.is_property && crib_lexeme_equals (&lexeme, "map"));
      if (lexeme.is_property || crib_lexeme_equals (&lexeme, "="))
        continue;
      if (lexeme.text.data >= location->line.data && is_unawaited_use (&flow, lexeme.text))
        return true;
      update_flow (&flow, lexeme.text);
    }
  return false;
}
