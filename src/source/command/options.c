#include "source/command/options.h"

#include "base/error.h"
#include "source/command/syntax.h"

#include <stdlib.h>

/* Directories of package managers: a script there is a third party's program. */
#define INSTALLED_PATH "^/(usr/(local/)?)?s?bin/|/(node_modules|(site|dist)-packages|\\.?venv)/"

/* Each lookup reads all earlier arguments. Beyond this count, the last syntax found applies. */
constexpr guint MAX_LOOKUP_COUNT = 16;

static bool
is_installed_path (const char *path)
{
  return g_regex_match_simple (INSTALLED_PATH, path, G_REGEX_RAW, 0);
}

static bool
is_native_executable (const char *path)
{
  g_autoptr (GMappedFile) file = g_mapped_file_new (path, false, nullptr);

  return file != nullptr && g_mapped_file_get_length (file) >= 4
         && memcmp (g_mapped_file_get_contents (file), "\177ELF", 4) == 0;
}

/* Whether @name, relative to @cwd, is a script that is neither in a package nor on PATH. */
static bool
is_user_script (const char *name, const char *cwd)
{
  g_autofree char *path = g_canonicalize_filename (name, cwd);
  g_autofree char *real_path = realpath (path, nullptr);
  g_autofree char *basename = g_path_get_basename (path);
  g_autofree char *program_on_path = g_find_program_in_path (basename);

  return real_path != nullptr && g_file_test (path, G_FILE_TEST_IS_REGULAR)
         && !is_installed_path (path) && !is_installed_path (real_path)
         && g_strcmp0 (program_on_path, path) != 0 && !is_native_executable (path);
}

/* Returns the syntax of the program that could parse an argument appended to @argv as an option,
 * and sets @program to its name. Returns nullptr if no program could.
 */
static const CribSyntax *
find_option_parser (const char *const *argv, const char *cwd, const char **program)
{
  *program = argv[0];
  if (strchr (argv[0], '/') != nullptr && is_user_script (argv[0], cwd))
    return nullptr;

  const CribSyntax *syntax = crib_syntax_lookup (&argv);
  unsigned operand_count = 0;
  bool options_ended = false;

  for (; *argv != nullptr; argv++)
    {
      bool is_option = !options_ended && crib_syntax_is_option (syntax, crib_span (*argv));

      if (is_option && crib_syntax_is_terminator (syntax, *argv))
        options_ended = true;
      else if (is_option && crib_syntax_takes_value (syntax, *argv))
        {
          if (*++argv == nullptr)
            return nullptr;
        }
      else if (is_option && syntax->kind == CRIB_SYNTAX_PYTHON && strchr (*argv, 'm') != nullptr)
        return g_strv_contains (argv, "--") ? nullptr : syntax;
      else if (is_option && syntax->kind == CRIB_SYNTAX_PYTHON && g_str_has_suffix (*argv, "c"))
        return nullptr;
      else if (is_option)
        continue;
      else
        switch (syntax->kind)
          {
          case CRIB_SYNTAX_PERMUTING:
          case CRIB_SYNTAX_EXPRESSION:
            break;
          case CRIB_SYNTAX_ORDERED:
            return nullptr;
          case CRIB_SYNTAX_INTERPRETER:
          case CRIB_SYNTAX_PYTHON:
            if (operand_count++ == 0 && is_user_script (*argv, cwd))
              return nullptr;
            break;
          case CRIB_SYNTAX_WRAPPER:
            if (strchr (*argv, '=') != nullptr || operand_count++ < syntax->operand_count)
              break;
            /* A script that a wrapper runs needs no directory, as in `uv run report.py`. */
            if (strchr (*argv, '.') != nullptr && is_user_script (*argv, cwd))
              return nullptr;
            return find_option_parser (argv, cwd, program);
          case CRIB_SYNTAX_SEPARATED_WRAPPER:
            if (options_ended)
              return find_option_parser (argv, cwd, program);
            break;
          }
    }
  return options_ended ? nullptr : syntax;
}

/* Whether @text has a word, as xargs separates them, that @syntax parses as an option. */
static bool
has_option_word (const CribSyntax *syntax, CribSpan text)
{
  for (gsize i = 0; i < text.length; i++)
    if ((i == 0 || strchr (" \t\n\"'\\", text.data[i - 1]) != nullptr)
        && crib_syntax_is_option (syntax, (CribSpan){ text.data + i, text.length - i }))
      return true;
  return false;
}

static bool
runs_xargs (const CribDefinition *definition)
{
  return g_str_equal (definition->command, "xargs")
         || g_str_has_suffix (definition->command, "/xargs")
         || g_strv_contains ((const char *const *) definition->args, "xargs");
}

static bool
set_option_error (const CribDefinition *definition,
                  const char *program,
                  const CribSyntax *syntax,
                  GError **error)
{
  static const char *const subjects[] = { [CRIB_INPUT_ARG] = "the input",
                                          [CRIB_INPUT_STDIN] = "a word of the input",
                                          [CRIB_INPUT_ARGV] = "an argument" };

  return crib_set_error_invalid (
    error,
    "%s could read %s as an option. Start a path with \"./\". Otherwise, in %s, "
    "%sset allow_options = true if the input is meant to be an option%s",
    program, subjects[definition->input_mode], definition->path,
    syntax->kind == CRIB_SYNTAX_EXPRESSION ? "" : "end `args` with \"--\" to pass it as text, or ",
    definition->input_mode == CRIB_INPUT_ARG ? ", or input = \"argv\" to pass several arguments"
                                             : "");
}

bool
crib_options_check_input (const CribDefinition *definition,
                          const CribCommandInput *input,
                          const char *cwd,
                          GError **error)
{
  if (definition->allow_options)
    return true;

  g_autoptr (GPtrArray) argv = crib_command_input_list_fixed_words (definition);
  const CribSyntax *syntax = nullptr;
  const char *program = nullptr;
  guint lookup_count = 0;

  if (input->stdin_bytes != nullptr && runs_xargs (definition)
      && (syntax = find_option_parser ((const char *const *) argv->pdata, cwd, &program)) != nullptr
      && has_option_word (syntax, crib_span_from_bytes (input->stdin_bytes)))
    return set_option_error (definition, program, syntax, error);

  for (guint i = 0; i < input->arguments->len; i++)
    {
      CribSpan argument = crib_span (input->arguments->pdata[i]);

      if (crib_syntax_may_be_option (argument))
        {
          if (lookup_count++ < MAX_LOOKUP_COUNT)
            syntax = find_option_parser ((const char *const *) argv->pdata, cwd, &program);

          /* Only the first argument can be an option's value. After it, the options have ended. */
          if (syntax == nullptr && i > 0)
            return true;
          if (syntax != nullptr && crib_syntax_is_option (syntax, argument))
            return set_option_error (definition, program, syntax, error);
        }
      g_ptr_array_add (argv, input->arguments->pdata[i]);
    }
  return true;
}
