#include "source/command/syntax.h"

/* The first match is used. List only options that always take a value: a missing option causes a
 * false rejection, but a wrong one would let the input be parsed as an option.
 */
static const CribSyntax known_syntaxes[] = {
  { "g?find|bfs", CRIB_SYNTAX_EXPRESSION,
    "-(i?(name|lname|path|wholename|regex)|x?type|[acm](time|min)|newer\\w*|size|perm|printf)" },
  { "dig", CRIB_SYNTAX_EXPRESSION, nullptr, "+" },
  { "magick|convert|mogrify|identify", CRIB_SYNTAX_EXPRESSION, nullptr, "+@" },
  { "ffmpeg|ffprobe", CRIB_SYNTAX_EXPRESSION, "-i" },
  { "cc|gcc|[cg]\\+\\+|ld|javac", CRIB_SYNTAX_EXPRESSION, nullptr, "@" },

  { "n?vim?|view|ex|emacs|nano|less|more|tail|sort|uniq|pr|lsof", CRIB_SYNTAX_PERMUTING, nullptr,
    "+" },
  { "[ef]?grep|rg|git grep", CRIB_SYNTAX_PERMUTING, "-[FEPHRinrlvw]*e|--regexp",
    .has_boolean_status = true },
  { "diff|cmp|git diff|pgrep|zgrep", CRIB_SYNTAX_PERMUTING, .has_boolean_status = true },
  { "git (commit|tag|merge)", CRIB_SYNTAX_PERMUTING, "-a?m|--message" },
  { "git log", CRIB_SYNTAX_PERMUTING, "-[SG]|--grep" },
  { "date", CRIB_SYNTAX_PERMUTING, "-u?d|--date" },

  { "(ba|da|a|k|mk|z)?sh", CRIB_SYNTAX_ORDERED, "[-+][a-zA-Z]*[oO]|--(rcfile|init-file)", "+" },
  { "[gm]?awk", CRIB_SYNTAX_ORDERED, "-[Ffveil]|--(field-separator|file|assign|source)" },
  { "echo|printf", CRIB_SYNTAX_ORDERED },

  { "python|pypy", CRIB_SYNTAX_PYTHON, "-[WX]" },
  { "node|nodejs|tsx|(bun|deno)( run)?", CRIB_SYNTAX_INTERPRETER,
    "-[epr]|--(eval|print|require|import|loader|env-file|config)" },
  { "perl|ruby", CRIB_SYNTAX_INTERPRETER, "-[alnpw]*e|-[EIr]" },
  { "php|lua|luajit|Rscript", CRIB_SYNTAX_INTERPRETER, "-[cdelr]" },

  { "env", CRIB_SYNTAX_WRAPPER, "-[uC]|--(unset|chdir)" },
  { "sudo|doas", CRIB_SYNTAX_WRAPPER, "-[EHin]*[CDgpRrTtUu]|--(user|group|chdir|prompt)" },
  { "nice|ionice", CRIB_SYNTAX_WRAPPER, "-[cn]|--(adjustment|class|classdata)" },
  { "stdbuf|time", CRIB_SYNTAX_WRAPPER, "-[efio]" },
  { "nohup|setsid|busybox|chronic|unbuffer", CRIB_SYNTAX_WRAPPER },
  { "xargs", CRIB_SYNTAX_WRAPPER, "-[0r]*[adEILnPs]|--(arg-file|delimiter|max-(args|procs))" },
  { "npx|pnpx|bunx|uvx|(uv|pipx|poetry|pdm|pipenv|conda) run|(npm|pnpm|yarn|bundle) (exec|dlx)",
    CRIB_SYNTAX_WRAPPER, "-[pn]|--(package|from|with|python|project|name)" },
  { "timeout", CRIB_SYNTAX_WRAPPER, "-[ks]|--(kill-after|signal)", .operand_count = 1 },
  { "flock|chroot|chrt|taskset", CRIB_SYNTAX_WRAPPER, "-[wE]|--timeout", .operand_count = 1 },
  { "ssh", CRIB_SYNTAX_WRAPPER, "-[BbcDEeFIiJLlmOoPpRSWw]", .operand_count = 1 },
  { "(docker|podman) (exec|run)", CRIB_SYNTAX_WRAPPER,
    "-[epuvw]|--(env|env-file|user|volume|mount|workdir|name|network)", .operand_count = 1 },
  { "kubectl|oc|op|doppler|dotenv|mise|aws-vault|runuser|systemd-run|bwrap|firejail|strace",
    CRIB_SYNTAX_SEPARATED_WRAPPER },
};

static bool
matches_entirely (const char *pattern, const char *text)
{
  g_autofree char *anchored = g_strdup_printf ("\\A(?:%s)\\z", pattern);

  return g_regex_match_simple (anchored, text, G_REGEX_RAW, 0);
}

static const CribSyntax *
find_known_syntax (const char *name)
{
  for (gsize i = 0; i < G_N_ELEMENTS (known_syntaxes); i++)
    if (matches_entirely (known_syntaxes[i].names, name))
      return &known_syntaxes[i];
  return nullptr;
}

const CribSyntax *
crib_syntax_lookup (const char *const **argv)
{
  static const CribSyntax default_syntax = { .kind = CRIB_SYNTAX_PERMUTING };
  g_autofree char *name = g_path_get_basename (*(*argv)++);

  /* Drop a version, as in python3.15 and gcc-16. */
  for (gsize length = strlen (name); length > 0 && strchr ("0123456789.-", name[length - 1]);)
    name[--length] = '\0';

  g_autofree char *with_subcommand = g_strconcat (name, " ", **argv, nullptr);
  const CribSyntax *syntax = find_known_syntax (with_subcommand);
  if (syntax == nullptr)
    return find_known_syntax (name) ?: &default_syntax;
  (*argv)++;
  return syntax;
}

bool
crib_syntax_may_be_option (CribSpan argument)
{
  return crib_syntax_is_option (&(CribSyntax){ .extra_prefixes = "+@" }, argument);
}

bool
crib_syntax_is_option (const CribSyntax *syntax, CribSpan argument)
{
  return argument.length > 1 && argument.data[0] != '\0'
         && (argument.data[0] == '-' || strchr (syntax->extra_prefixes ?: "", argument.data[0]));
}

bool
crib_syntax_is_terminator (const CribSyntax *syntax, const char *option)
{
  return syntax->kind != CRIB_SYNTAX_EXPRESSION
         && (g_str_equal (option, "--") || g_str_equal (option, "--end-of-options"));
}

bool
crib_syntax_takes_value (const CribSyntax *syntax, const char *option)
{
  return syntax->value_options != nullptr && matches_entirely (syntax->value_options, option);
}
