/* syntax.h: how common programs parse their arguments into options and operands. */
#pragma once

#include "base/span.h"

typedef enum : guint8
{
  CRIB_SYNTAX_PERMUTING,         /* options anywhere before "--", as with GNU getopt */
  CRIB_SYNTAX_EXPRESSION,        /* options anywhere, even after "--" */
  CRIB_SYNTAX_ORDERED,           /* options only before the first operand */
  CRIB_SYNTAX_INTERPRETER,       /* the first operand is a script, which gets the rest */
  CRIB_SYNTAX_PYTHON,            /* an interpreter whose -c and -m also end its options */
  CRIB_SYNTAX_WRAPPER,           /* options, assignments, its own operands, then a command */
  CRIB_SYNTAX_SEPARATED_WRAPPER, /* a command follows "--" */
} CribSyntaxKind;

typedef struct
{
  const char *names; /* a regex for the program's basename, or for "BASENAME SUBCOMMAND" */
  CribSyntaxKind kind;
  const char *value_options;  /* a regex for options that consume the next argument, or nullptr */
  const char *extra_prefixes; /* what starts an option besides "-", or nullptr */
  unsigned operand_count;     /* of a wrapper: how many operands precede the command */
  bool has_boolean_status; /* exit code 1 means "no match" or "different", and errors use others */
} CribSyntax;

/* Returns the static syntax of the command line *@argv, which is CRIB_SYNTAX_PERMUTING for an
 * unknown program. Advances *@argv past the program and any subcommand that selected the syntax.
 */
const CribSyntax *crib_syntax_lookup (const char *const **argv);

/* Whether @argument is an option in some syntax. This needs no lookup. */
bool crib_syntax_may_be_option (CribSpan argument);

/* A negative number is an option too, as in `kill -1`. A lone "-" is an operand. */
bool crib_syntax_is_option (const CribSyntax *syntax, CribSpan argument);

bool crib_syntax_is_terminator (const CribSyntax *syntax, const char *option);
bool crib_syntax_takes_value (const CribSyntax *syntax, const char *option);
