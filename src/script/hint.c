#include "script/hint.h"

#include "base/utf8.h"
#include "script/static-analysis.h"

/* The rules match only this much text, which bounds their time. */
static constexpr gsize MESSAGE_UTF16_LENGTH = 400;
static constexpr gsize WINDOW_UTF16_LENGTH = 200;

#define USE_INPUTS                                                                                 \
  "Pass such text in exec's `inputs`, as in {\"inputs\": {\"text\": \"...\"}}, and read it as "    \
  "inputs.text: it needs no escaping there."
#define SHELL_TEXT                                                                                 \
  "In a template literal, ${...} is JavaScript, not shell: write \\${ instead. " USE_INPUTS
#define TYPESCRIPT                                                                                 \
  "A cell is plain JavaScript, not TypeScript: remove type annotations, `as`, `!`, generics, "     \
  "interfaces and enums."
#define FIND_A_TOOL "call a tool instead. `await searchTools(\"...\")` finds one."
#define NO_MODULES                                                                                 \
  "A cell has no modules and no Node API. For files, processes or the network, " FIND_A_TOOL
#define NOT_PYTHON "A cell is JavaScript, not Python or shell. "
#define MARK_ASYNC                                                                                 \
  "`await` works at the top level and in async functions only. Mark the enclosing function "       \
  "`async`; over an array, use `await Promise.all(xs.map(async (x) => ...))`."
#define ADD_AWAIT                                                                                  \
  "This line uses a promise as if it were its value. Put `await` before the call that made it, "   \
  "or `await Promise.all(...)` around a list of them."
#define BACKTICK "A backtick that is meant as text ends a template literal: write \\`. " USE_INPUTS
#define MCP_TEXT "An MCP result has its text in .text."
#define USE_RECALL                                                                                 \
  "To see what a tool gave without calling it again, use `await recall()` in the next cell."
#define USE_ENTRIES                                                                                \
  "That value is not iterable. For an object, use Object.entries(x) or Object.values(x)."
#define CHECK_SHAPE "A value lacks the shape that the script expects. " USE_RECALL
#define PAUSE "To pause, also in a loop: await new Promise((r) => setTimeout(r, ms))."
#define ONE_OBJECT "JavaScript has no keyword arguments: pass one object, as in f({name: value})."
#define AGENT_TOOL                                                                                 \
  "`\\1` is a tool of yours, which a cell cannot call. A cell needs only `await`. " PAUSE
#define SEARCH                                                                                     \
  "Inside a cell, use `await searchTools(\"...\")`, `await describeTool(name)` or ALL_TOOLS."
#define SHADOWED(name)                                                                             \
  "The script's own `" name "` hides the cell's global of that name: rename it."

#define MISSING(names) "^ReferenceError: Can't find variable: (" names ")$"
#define NO_TOOL(names) "^TypeError: tools\\.(" names ") is not a function"
#define NO_METHOD(names) "^TypeError: .+?\\.(" names ") is not a function"
#define MEMBER_OF(value) "^TypeError: " value " is not an object \\(evaluating '"
#define BAD_JSON "^SyntaxError: JSON Parse error: "

/* JavaScriptCore 2.50 and 2.52 report these with different texts, which are in that order. */
#define NOT_ITERABLE                                                                               \
  "^TypeError: (undefined is not a function \\(near '\\.\\.\\.(\\[|.* of )|\\S+ is not iterable|Spread syntax)"
#define ARGUMENT_NOT_ITERABLE "^TypeError: (undefined is not a function|Type error)$"
#define NOT_DESTRUCTURABLE                                                                         \
  "^TypeError: (Right side of assignment cannot be destructured|Cannot destructure)"

/* Source code that iterates over `tools` itself, not over a member. */
#define ITERATES_TOOLS "(\\bof +|\\.\\.\\.|\\] *= *)tools\\b(?![.\\[])"

typedef struct
{
  const char *message; /* a regex, whose groups the other members may use; nullptr matches any */
  const char *line;    /* a regex for the source around the location; nullptr matches any */
  const char *hint;    /* nullptr suppresses the hint */
} Rule;

/* In both tables, the first matching rule applies. */
/* clang-format off */
static const Rule syntax_rules[] = {
  { nullptr, "(?<!\\\\)\\$\\{([#@*]|\\w+(:|%%|%[/.*]|#|/[/*]|\\^\\^|,,|\\[[@*]\\])|\\{ )",
    SHELL_TEXT },
  { "import call expects|import\\.meta", nullptr, NO_MODULES },
  { "keyword 'export'", nullptr,
    "A cell is a function body, not a module: remove `export`, and print with text(value)." },
  { "for-await-of", nullptr, MARK_ASYNC },

  { "token ':'\\. (const declared|Expected (an opening '\\{'|an initializer|';' after var))", nullptr,
    TYPESCRIPT },
  { "token '[:?]'.*(parameter declaration|compound expression|'catch' target)|class field", nullptr,
    TYPESCRIPT },
  { "identifier '(as|satisfies)'|token '!'|reserved word '(interface|enum)'", nullptr, TYPESCRIPT },
  { nullptr, "^\\s*(type \\w+(<.*>)? *=|declare )|(\\w|= )<[\\w\\[\\]<>, |]+>\\(", TYPESCRIPT },

  { "(?:reserved word|named) '(\\w+)'", nullptr,
    "`\\1` is reserved in strict JavaScript: choose another name." },
  { "Cannot declare .*'(\\w+)'", nullptr,
    "`\\1` is declared twice in one scope: rename one, or assign without const or let." },
  { "leading zero", nullptr,
    "Write an octal number as 0o755, and quote digits whose leading zero matters." },
  { "Invalid regular expression", "\\(\\?(P<|[imsx]+\\))",
    "In a JavaScript regex, a named group is (?<name>...) and flags come last, as in /a/i." },
  { "Invalid regular expression: invalid flags", nullptr,
    "Inside a regex literal, write each slash as \\/. A path needs quotes." },

  { "'(continue|break)' is only valid", nullptr,
    "A callback is no loop: `return` from it, or write for (const x of xs) to use `\\1`." },
  { "token ':'\\. Expected '\\)' to end an argument list", nullptr, ONE_OBJECT },
  { "token ':'", "=>\\s*\\{\\s*[\\w\"']+\\s*[:,]",
    "An arrow function that returns an object needs parentheses: (x) => ({a: 1, b: 2})." },

  { "token ';'|Unexpected token '&'", "&(amp|lt|gt|quot);",
    "The code holds HTML entities: write &, <, > and \" themselves." },
  { "token '<'", nullptr, "Send only JavaScript, with no tags around it and no JSX." },
  { "Invalid character '\\\\u201[3489cd]'", nullptr,
    "Replace typographic quotes and dashes with ASCII ones." },
  { "Invalid escape in identifier", "\\\\[n\"`]",
    "The code is escaped once too often: write real line breaks and plain quotes." },
  { nullptr, "^\\s*\\{\\s*\"code\"\\s*:", "`code` is the JavaScript itself, not JSON that holds it." },
  { "Unexpected (identifier|keyword)", "^[A-Z][a-z']* [a-z]+ [a-z]+",
    "Send only JavaScript, with no prose around it." },
  { nullptr, "^\\s*(#|def \\w+\\(|elif |from [\\w.]+ import |for \\w+(, *\\w+)* in )",
    NOT_PYTHON "Comments start with //, and blocks have braces." },
  { "identifier '(and|or|not|is)'|keyword 'for'\\. Expected either",
    "^[^\"'`]*$|\\b(if|while) *\\(",
    NOT_PYTHON "Write &&, ||, ! and ===, and make lists with xs.map(...) and xs.filter(...)." },
  { "Unexpected (string literal|EOF)", "[=(,] *([fr][\"']|\"{3}|'{3})",
    NOT_PYTHON "Text with line breaks or ${values} goes in backticks. " USE_INPUTS },
  { nullptr, "^(cd|ls|cat|git|grep|echo|npm) [^=(`]*$", NOT_PYTHON "To run a command, " FIND_A_TOOL },

  { "numeric escape|can only be followed by", nullptr,
    "In a string, a backslash starts an escape: double it. " USE_INPUTS },
  { "Unexpected EOF", "^[^`]*$",
    "A quoted string cannot span lines or hold its own quote: write \\n and \\\". " USE_INPUTS },
  { "Unexpected EOF", nullptr, BACKTICK },
  { "Unexpected identifier '(\\w+)'", "\\bawait\\s+\\1\\b", MARK_ASYNC },
  { "Unexpected keyword 'new'", "\\bawait\\s+new\\b", MARK_ASYNC },
  { "Unexpected (?:identifier|keyword|number|token) '([\\w{@]+)'", "`\\Q\\1\\E", BACKTICK },
  { "Unexpected (?:identifier|keyword|number) '(\\w+)'", "[\"']\\1",
    "If a quote was meant as text, it ended the string: escape it. " USE_INPUTS },
  { nullptr, "```", BACKTICK },
};

static const Rule runtime_rules[] = {
  { MISSING ("require|module|exports|__dirname|__filename|fs|os|execSync|Deno|Bun"), nullptr,
    NO_MODULES },
  { MISSING ("path"), "\\bpath\\.(join|resolve|basename|dirname|extname|relative)\\(", NO_MODULES },
  { "^Error: Could not import the module", nullptr, NO_MODULES },
  { MISSING ("process"), nullptr,
    "A cell has no `process`. Print with text(value) and stop with exit(); for the environment "
    "or a command, " FIND_A_TOOL },
  { MISSING ("fetch|XMLHttpRequest|WebSocket|Request|Headers"), nullptr,
    "A cell has no network: " FIND_A_TOOL },
  { MISSING ("sleep|delay"), nullptr, "A cell has no `\\1`. " PAUSE },
  { NO_METHOD ("unref|ref|refresh"), nullptr,
    "A timer is a number here, and needs no `\\1`: timers end with the script." },
  { "^TypeError: console\\.\\w+ is not a function", nullptr, "Print with console.log." },
  { "^TypeError: performance\\.\\w+ is not a function", nullptr, "Use performance.now()." },
  { MISSING ("Blob|File|FormData|Response|ReadableStream"), nullptr,
    "A cell has no `\\1`. Keep bytes in a Buffer. For files or the network, " FIND_A_TOOL },
  { MISSING ("Temporal"), nullptr, "A cell has no `Temporal`: use Date and Intl.DateTimeFormat." },
  { MISSING ("DOMException"), nullptr, "Test the error's `name`, such as \"AbortError\"." },
  { MISSING ("window|self|global"), nullptr, "The global object is `globalThis`." },
  { MISSING ("document|DOMParser|localStorage"), nullptr,
    "A cell is not a browser page. store(key, value) and load(key) keep data between cells." },
  { "^TypeError: (crypto\\.\\w+ is not a|.*evaluating 'crypto\\.)", nullptr,
    "`crypto` has only randomUUID and getRandomValues. For a hash, " FIND_A_TOOL },

  { MISSING ("exec|wait"), "(?<![\\w.])\\1\\(\\s*[{\\d]", AGENT_TOOL },
  { NO_TOOL ("exec|wait"), nullptr, AGENT_TOOL },
  { MISSING ("tool_search"), nullptr, SEARCH },
  { NO_TOOL ("tool_search|searchTools|describeTool|list|search|describe"), nullptr, SEARCH },
  { NOT_ITERABLE, ITERATES_TOOLS, SEARCH },
  { "^TypeError: (store|load)\\.\\w+ is not a function", nullptr,
    "These are functions: store(key, value) and load(key)." },

  { NO_METHOD ("append|extend|contains|strip|lower|upper|startswith|endswith|splitlines|items"),
    nullptr,
    "JavaScript has no `\\1`. It has push, includes, trim, toLowerCase, toUpperCase, startsWith, "
    "endsWith, split(\"\\n\") and Object.entries(x)." },
  { MISSING ("print|True|False|None|len|range"), nullptr,
    NOT_PYTHON "Print with text(value); write true, false, null and x.length." },
  { MISSING ("cd|ls|cat|git|grep|echo|npm|pwd"), "^\\1($| [^=(])",
    NOT_PYTHON "To run a command, " FIND_A_TOOL },
  { MISSING ("\\w+"), "\\w<\\1(\\[\\])?>\\(", TYPESCRIPT },
  { MISSING ("await"), nullptr, MARK_ASYNC },
  { MISSING ("\\w+"), "\\$\\{\\1\\}", "`\\1` is not declared. " SHELL_TEXT },
  { MISSING ("\\w+"), "tools\\.[\\w-]+-\\1", "A tool's name has `_` in place of `-`." },
  { MISSING ("functions|mcp|codemode"), nullptr, "Call a tool as `await tools.<name>(...)`." },
  { "^TypeError: (api\\.\\w+ is not a|.*evaluating 'api\\.)", nullptr,
    "Call a tool as `await tools.<name>(...)`." },
  { MISSING ("\\w+"), "(?<!for)\\w\\((.*, *)?\\1 *=[^=>]", ONE_OBJECT },
  { "^ReferenceError: Cannot access", nullptr,
    "A `const` or `let` is used here before its declaration has run: move that up." },
  { "^TypeError: (text|image|store|load|notify|exit|recall) is not a function", nullptr,
    SHADOWED ("\\1") },

  { "^TypeError: (Invalid mix of BigInt|Conversion from 'BigInt')", nullptr,
    "An integer beyond 2^53 in JSON arrives as a BigInt, to keep its digits. Use BigInt(n) on the "
    "other operand, compare with < and >, or use Number(x) where rounding is fine." },
  { BAD_JSON "Unexpected identifier \"object\"", nullptr,
    "JSON.parse got an object, not text. Use the value as it is. " MCP_TEXT },
  { BAD_JSON "Unexpected identifier \"undefined\"", nullptr, "JSON.parse got undefined. " USE_RECALL },
  { BAD_JSON "Unrecognized token '\uFEFF'", nullptr,
    "The text starts with a byte order mark: parse text.trim()." },
  { BAD_JSON "Single quotes", nullptr, nullptr },
  { BAD_JSON, nullptr,
    "The text is not one whole JSON value; JSON Lines are parsed one line at a time. " USE_RECALL },
  { "^TypeError: Attempted to assign to readonly property", nullptr,
    "A `const` cannot be assigned again: declare it with `let`. Strings and frozen objects cannot "
    "change either." },
  { "^TypeError: .* must not be a non-global regular expression", nullptr,
    "Add the g flag to the regex." },
  { "^RangeError: Maximum call stack", "\\(.*\\.\\.\\.\\w|\\.apply\\(",
    "Unless this is endless recursion, the list is too long to spread into arguments: "
    "loop over it." },
  { "(?s)^TypeError: .*\\n\\s* is not a function", nullptr,
    "A line that starts with ( continues the one before: end that with a semicolon." },

  /* The session suggests similar tool names for these. */
  { MEMBER_OF ("undefined") "tools\\.\\w+\\.(\\w+)'", "\\.\\1\\(",
    "A tool's name has no dots: an MCP server's are tools.mcp__<server>__<tool>. "
    "`await searchTools(\"\\1\")` gives the whole name." },
  { "^TypeError: (tools\\.\\w+ is not a|.*evaluating 'tools\\.[\\w.]+')", nullptr, nullptr },
  { "(?s)^TypeError: (\\w+ is not an object \\(evaluating ')?tools\\.\\w+\\(.*\\)\\.\\w+", nullptr,
    "A tool call gives a promise. Await it in parentheses: (await tools.name(...)).member." },
  { "^TypeError: (?:\\w+ is not an object \\(evaluating ')?"
    "(recall|searchTools|describeTool|describeNamespace|api)\\(", nullptr,
    "`\\1` gives a promise. Await it in parentheses: (await \\1(...)).member." },
  { ARGUMENT_NOT_ITERABLE, "Promise\\.(all|allSettled|any|race)\\( *[^[]",
    "It takes one array: Promise.all([a, b])." },
  { NO_METHOD ("json|text"), nullptr,
    "A tool gives its value, not a Response: use it as it is, or JSON.parse it. " MCP_TEXT },
  { NO_METHOD ("join|sort|slice|map|filter"), "\\.(matchAll|keys|values|entries)\\((/|\\)|re)",
    "That is an iterator. Spread it into an array first, as in [...text.matchAll(regex)]." },
  { NO_METHOD ("\\w+"), "ALL_TOOLS", "ALL_TOOLS is an array of {name, description}." },
  { NO_METHOD ("map|filter|forEach|find|reduce|join|sort"), nullptr,
    "That value is not an array. A command tool gives a string, so split or JSON.parse it; for an "
    "object use Object.entries(x), for a Map or Set [...x]." },
  { NO_METHOD ("split|trim|slice|match|includes|replace|startsWith|toLowerCase"), nullptr,
    "That value is not a string. " MCP_TEXT " " USE_RECALL },
  { NOT_ITERABLE, nullptr, USE_ENTRIES },
  { ARGUMENT_NOT_ITERABLE, "\\bnew (Map|Set)\\([^)]", USE_ENTRIES },
  { MEMBER_OF ("undefined") "inputs\\.", nullptr,
    "`inputs` holds only what this exec call passed beside `code`." },
  { MEMBER_OF ("undefined") "load\\(", nullptr,
    "load(key) gives undefined for a key that no earlier cell stored." },
  { MEMBER_OF ("undefined") "(.{1,60})\\.push'", nullptr,
    "`\\1` is undefined: make it first, as in (\\1 ||= []).push(x)." },
  { MEMBER_OF ("null") "(.{1,60})\\[\\d+\\]'", nullptr,
    "`\\1` is null, as `match` and `exec` give when nothing matches: test it first, or use ?." },
  { MEMBER_OF ("null") "(.{1,60})\\.\\w+'", nullptr, "`\\1` is null: test it first, or use ?." },
  { MEMBER_OF ("undefined") "(.{1,60})(\\.\\w+|\\[\\w+\\])'", nullptr,
    "`\\1` is undefined. A command tool gives a plain string, which needs JSON.parse if it is "
    "JSON. " MCP_TEXT " " USE_RECALL },
  { "^TypeError: \\w+ is not an object", nullptr, CHECK_SHAPE },
  { NOT_DESTRUCTURABLE, nullptr, CHECK_SHAPE },
};
/* clang-format on */

static const char *const hints_by_code[CRIB_N_SCRIPT_ERROR_CODES] = {
  [CRIB_SCRIPT_ERROR_INVALID_CALLBACK] = PAUSE,
  [CRIB_SCRIPT_ERROR_UNAWAITED_PROMISE] = ADD_AWAIT,
  [CRIB_SCRIPT_ERROR_INVALID_TOOL_NAME] = "describeTool takes a tool's name, as a string.",
  [CRIB_SCRIPT_ERROR_INVALID_URL] = "A URL starts with its scheme, as in https://. Give a relative "
                                    "one a base: new URL(path, base).",
};

static bool
matches_regex (const char *pattern, const char *text)
{
  return g_regex_match_simple (pattern, text, 0, 0);
}

/* Replaces each backslash and digit in @text with that group of @match. Other backslashes are kept.
 */
static char *
expand_groups (const char *text, const GMatchInfo *match)
{
  GString *out = g_string_new (nullptr);

  for (const char *cursor = text; *cursor != '\0'; cursor++)
    if (cursor[0] == '\\' && g_ascii_isdigit (cursor[1]))
      {
        g_autofree char *group = g_match_info_fetch (match, *++cursor - '0');

        g_string_append (out, group ?: "");
      }
    else
      g_string_append_c (out, *cursor);
  return g_string_free (out, false);
}

static char *
apply_rules (const Rule *rules, gsize count, const char *message, const char *line)
{
  for (const Rule *rule = rules; rule < rules + count; rule++)
    {
      g_autoptr (GRegex) regex = g_regex_new (rule->message ?: "", 0, 0, nullptr);
      g_autoptr (GMatchInfo) match = nullptr;

      if (!g_regex_match (regex, message, 0, &match))
        continue;

      g_autofree char *line_pattern = expand_groups (rule->line ?: "", match);
      if (matches_regex (line_pattern, line))
        return rule->hint != nullptr ? expand_groups (rule->hint, match) : nullptr;
    }
  return nullptr;
}

static char *
explain_undeclared (CribSpan code, const char *name, const char *line)
{
  const char *declared = crib_analysis_find_declaration (code, name);
  g_autofree char *quoted = g_regex_escape_string (name, -1);
  g_autofree char *assigned = g_strdup_printf ("(?<![\\w.])%s( *=[^=>]| of | in )", quoted);
  g_autofree char *called = g_strdup_printf ("await %s\\(", quoted);

  if (declared != nullptr)
    return g_strdup_printf ("The `%s` of line %u exists only inside its block or function. Declare "
                            "it with `let` before that, and assign it there.",
                            name, crib_source_location_from_pointer (code, declared).line_number);
  if (matches_regex (assigned, line))
    return g_strdup_printf ("A cell is strict JavaScript: declare `%s` with const or let.", name);

  g_autofree char *suggestion = crib_analysis_find_misspelling (code, name);
  GString *hint = g_string_new (nullptr);

  if (matches_regex (called, line))
    g_string_append_printf (hint, "If `%s` is a tool, call it as tools.%s(...). ", name, name);
  if (suggestion != nullptr)
    g_string_append_printf (hint, "Did you mean `%s`? ", suggestion);
  g_string_append (hint, "Variables do not outlive their cell: keep a value with store(key, value) "
                         "and load(key), or use `await recall()`.");
  return g_string_free (hint, false);
}

/* Returns a hint that needs analysis of the whole script, or nullptr. */
static char *
analyze_script (CribSpan code,
                const char *message,
                const CribSourceLocation *location,
                const char *line)
{
  CribSpan name =
    matches_regex ("^ReferenceError: Cannot access|^TypeError: tools\\.\\w+ is not a", message)
      ? crib_analysis_find_shadowing (code, location)
      : CRIB_SPAN_NONE;

  if (name.data != nullptr)
    return g_strdup_printf (SHADOWED ("%.*s"), (int) name.length, name.data);
  if (matches_regex ("^TypeError: .*(is not a function|is not an object|iterable)|" BAD_JSON
                     ".*\"object\"",
                     message)
      && !matches_regex (ITERATES_TOOLS, line) && crib_analysis_find_missing_await (code, location))
    return g_strdup (ADD_AWAIT);
  return nullptr;
}

char *
crib_hint_find (CribSpan code,
                CribScriptErrorCode error_code,
                const char *message,
                const CribSourceLocation *location,
                bool is_syntax)
{
  if (error_code != CRIB_SCRIPT_ERROR_OTHER)
    return g_strdup (hints_by_code[error_code]);

  g_autofree char *message_prefix =
    crib_span_dup (crib_utf8_get_head (crib_span (message), MESSAGE_UTF16_LENGTH));
  g_autofree char *line = crib_span_dup (
    location->line.data != nullptr ? crib_source_location_get_window (location, WINDOW_UTF16_LENGTH)
                                   : crib_span (""));

  if (is_syntax)
    return apply_rules (syntax_rules, G_N_ELEMENTS (syntax_rules), message_prefix, line);

  char *hint =
    location->position != nullptr ? analyze_script (code, message_prefix, location, line) : nullptr;
  if (hint == nullptr)
    hint = apply_rules (runtime_rules, G_N_ELEMENTS (runtime_rules), message_prefix, line);
  if (hint == nullptr && matches_regex (MISSING ("[\\w$]+"), message_prefix))
    hint = explain_undeclared (code, strrchr (message_prefix, ' ') + 1, line);
  return hint;
}
