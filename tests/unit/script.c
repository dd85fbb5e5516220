#include "script/script.h"

static CribScript *
parse_script (const char *source, GError **error)
{
  g_autoptr (GBytes) bytes = g_bytes_new (source, strlen (source));

  return crib_script_new (bytes, error);
}

/* clang-format off */
static const struct
{
  const char *source, *code; /* nullptr if it is the source */
  gint64 yield_time_ms, max_output_tokens;
  bool wake;
} preambles[] = {
  { "a", nullptr, -1, -1, false },
  { " \t// @exec: {\"yield_time_ms\": 0, \"max_output_tokens\": 5e3} \r\na", nullptr, 0, 5000, false },
  { "// @exec:{\"wake\":true,\"yield_time_ms\":9007199254740991}\na", nullptr, 9007199254740991, -1, true },
  { "\n \n//@exec: {\"wake\": true}\na", nullptr, -1, -1, true },
  { "// @exec: {\"wake\": \"True\", \"yield_time_ms\": \"5\", \"max_output_tokens\": null}\na", nullptr, 5, -1, true },
  { "// Build.\n\n// @exec: {\"wake\": true}\na", nullptr, -1, -1, true },
  { "#!/usr/bin/env node\na", "///usr/bin/env node\na", -1, -1, false },
  { "a\n// @exec: {\"nope\": 1}\nb", nullptr, -1, -1, false },
  { "\uFEFF// @exec: {\"wake\": true}\na", "// @exec: {\"wake\": true}\na", -1, -1, true },
  { "```js\na\n```\n", "\na\n", -1, -1, false },
  { "\n````\r\n`a`\r\n````", "\n\r\n`a`\r\n", -1, -1, false },
  { "```javascript\n`a````", "\n`a`", -1, -1, false },
  { "```js\n`a`", "\n`a`", -1, -1, false },
  { "```f(1)```", "f(1)", -1, -1, false },
  { "```js\n// @exec: {\"wake\": true}\na\n```", "\n// @exec: {\"wake\": true}\na\n", -1, -1, true },
  { "// @exec: {\"wake\": true}\n```js\na\n```", "// @exec: {\"wake\": true}\n\na\n", -1, -1, true },
  { "```js\r// @exec: {\"wake\": true}\ra\r```\r", "\r// @exec: {\"wake\": true}\ra\r", -1, -1, true },
  { "// @exec: {\"wake\": true}\ra", nullptr, -1, -1, true },
  { "f('''\n```\n''')", nullptr, -1, -1, false },
};

static const char *const invalid_sources[][2] = {
  { "", "exec requires non-empty JavaScript source" },
  { "\uFEFF \r\n", "exec requires non-empty JavaScript source" },
  { "```js\n```", "exec requires non-empty JavaScript source" },
  { "// @exec: {}", "exec pragma must be followed by JavaScript source" },
  { "```\n// @exec: {}\n \n```", "exec pragma must be followed by JavaScript source" },
  { "// @exec: {\"timeout\": 1}\na", "Unsupported exec pragma field: timeout" },
  { "// @exec: {\"yield_time_ms\": -1}\na", "yield_time_ms must be a non-negative safe integer" },
  { "// @exec: {\"yield_time_ms\": \"5s\"}\na", "yield_time_ms must be a non-negative safe integer" },
  { "// @exec: {\"max_output_tokens\": 1.5}\na", "max_output_tokens must be a non-negative" },
  { "// @exec: {\"max_output_tokens\": 9007199254740992}\na", "max_output_tokens must be a non-" },
  { "// @exec: {\"wake\": 2}\na", "wake must be true or false" },
  { "// @exec: null\na", "exec pragma must be a JSON object" },
  { "// @exec: {wake: true}\na", "exec pragma must be a JSON object" },
  { "// @exec: {} a", "exec pragma must be a JSON object" },
};

static const char *const calls[][2] = {
  { "tools.b(1); tools.a(); tools.b(2)", "b a" },
  { "tools\n  . a /* c */ (1); tools?.b()", "a b" },
  { "tools['a'](); const f = tools.b; my.tools.c(); mytools.d(); [...tools.e()]", "e" },
  { "// tools.a()\n/* tools.b() */ 'tools.c()'; \"\\\"tools.d()\"; `tools.e()`", "" },
  { "`${await tools.a(`${tools.b({ x: `}` })} tools.c()`)} \\${tools.d()}`; tools.e()", "a b e" },
  { "/'/.test(x); tools.a(); /[/\"]tools.b()/; tools.c()", "a c" },
  { "x = a / tools.a() / (b) / tools.b() / c[0] / tools.c() / i++ / tools.d() / 2", "a b c d" },
  { "if (x) /'/.test(y); tools.a(); return /`/; tools.b()", "a b" },
  { "a.return / tools.a() / 1. / tools.b() / `` / tools.c()", "a b c" },
  { "// x\u2028\u00a0tools.é$()", "é$" },
};

static const char *const guarded_sources[] = {
  "/(?:a|b)*/", "/(a)+?/", "/(a){2,}/", "/a/y", "s[`match`](p)", "/(a)\\1/", "/(?<n>a)\\k<n>/", "/[\\q{ab}]*/v", "`${/(a)*/}`",
  "new RegExp(p)", "globalThis['RegExp']", "eval(s)", "Function(s)", "f.constructor(s)", "r.compile(p)",
  "s.match(p)", "s?.matchAll('a')", "s.search(`a`)", "s.match(/a/.source + p)", "s['match'](p)",
  "String.prototype.search.call(s, p)", "globalThis[name]", "s[method](p)", "new r[key](p)",
};

static const char *const unguarded_sources[] = {
  "log.matchAll(/ERROR \\[(svc-\\d+)\\] (\\S+) (5\\d\\d)/g)", "s.match(/(a|b)?c+/)", "/\\(a\\)*\\\\1/",
  "s.replace('(a)*', '').split(p)", "(a + b) * (c) / (d) + 1 / 2", "// RegExp /(a)*/\nconst match = 1",
  "tools[name](input)",
};
/* clang-format on */

static void
test_preambles (void)
{
  for (gsize i = 0; i < G_N_ELEMENTS (preambles); i++)
    {
      g_autoptr (GError) error = nullptr;
      g_autoptr (CribScript) script = parse_script (preambles[i].source, &error);

      g_assert_no_error (error);

      g_autofree char *code = crib_span_dup (crib_span_from_bytes (script->code));
      g_assert_cmpstr (code, ==,
                       preambles[i].code != nullptr ? preambles[i].code : preambles[i].source);
      g_assert_cmpint (script->yield_time_ms, ==, preambles[i].yield_time_ms);
      g_assert_cmpint (script->max_output_tokens, ==, preambles[i].max_output_tokens);
      g_assert_cmpint (script->wake, ==, preambles[i].wake);
    }
}

static void
test_invalid_sources (void)
{
  for (gsize i = 0; i < G_N_ELEMENTS (invalid_sources); i++)
    {
      g_autoptr (GError) error = nullptr;

      g_assert_null (parse_script (invalid_sources[i][0], &error));

      g_autofree char *start = g_strndup (error->message, strlen (invalid_sources[i][1]));
      g_assert_cmpstr (start, ==, invalid_sources[i][1]);
    }
}

static void
test_calls (void)
{
  for (gsize i = 0; i < G_N_ELEMENTS (calls); i++)
    {
      g_autoptr (CribScript) script = parse_script (calls[i][0], nullptr);

      g_ptr_array_add (script->called_tools, nullptr);

      g_autofree char *names = g_strjoinv (" ", (char **) script->called_tools->pdata);
      g_assert_cmpstr (names, ==, calls[i][1]);
    }
}

static void
test_ignored_pragma (void)
{
  static const struct
  {
    const char *source;
    bool expected;
  } cases[] = {
    { "a\n// @exec: {}\nb", true },
    { "a //@exec: {}", true },
    { "/* c */\n// @exec: {}\na", true },
    { "// @exec: {}\n// @exec: {}\na", true },
    { "```js\n// @exec: {}\na\n```", false },
    { "// @exec: {}\n`\n// @exec: {}\n`; '// @exec:' // see @exec: above", false },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (CribScript) script = parse_script (cases[i].source, nullptr);

      if (script->has_ignored_pragma != cases[i].expected)
        g_test_fail_printf ("has_ignored_pragma should be %d for %s", cases[i].expected,
                            cases[i].source);
    }
}

static void
expect_guard (const char *const *sources, gsize count, bool expected)
{
  for (gsize i = 0; i < count; i++)
    {
      g_autoptr (CribScript) script = parse_script (sources[i], nullptr);

      if (script->guard_regex != expected)
        g_test_fail_printf ("guard_regex should be %d for %s", expected, sources[i]);
    }
}

static void
test_guard (void)
{
  expect_guard (guarded_sources, G_N_ELEMENTS (guarded_sources), true);
  expect_guard (unguarded_sources, G_N_ELEMENTS (unguarded_sources), false);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  g_test_add_func ("/script/preambles", test_preambles);
  g_test_add_func ("/script/invalid-sources", test_invalid_sources);
  g_test_add_func ("/script/ignored-pragma", test_ignored_pragma);
  g_test_add_func ("/script/calls", test_calls);
  g_test_add_func ("/script/guard", test_guard);
  return g_test_run ();
}
