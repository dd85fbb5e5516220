/* dialect.h: where each agent keeps its MCP servers, and how it spells them. */
#pragma once

#include "frontend/cli/setup/document.h"
#include "frontend/cli/setup/repository.h"
#include "frontend/cli/setup/rules.h"

/* How a key of an agent's server entry maps to a key of toolcrib's. */
typedef enum : guint8
{
  CRIB_KEY_IGNORED, /* it has no effect on the server */
  CRIB_KEY_RULE,    /* read_rules() interprets it */
  CRIB_KEY_COPIED,
  CRIB_KEY_WORDS,          /* a string, or an array or object of strings, with variables */
  CRIB_KEY_VALUES,         /* environment variables or headers */
  CRIB_KEY_ARGV,           /* the command and its arguments in one array */
  CRIB_KEY_TYPE,           /* the transport */
  CRIB_KEY_MILLISECONDS,   /* a number, or an object with `execution` */
  CRIB_KEY_VARIABLE_NAMES, /* the variables that the server inherits */
  CRIB_KEY_HEADER_VARIABLES,
  CRIB_KEY_BEARER_VARIABLE,
} CribKeyKind;

typedef struct
{
  const char *name;
  CribKeyKind kind;
  const char *target; /* toolcrib's name for it, if that differs */
} CribKeyMapping;

typedef struct
{
  const char *name, *title;

  /* The settings file is `file` in the directory that `variable` names, else in `directory`, which
   * is relative to the home directory or, with `is_xdg`, to the user's configuration directory. */
  const char *variable, *directory, *file;
  bool variable_names_file, is_xdg;
  const char *alternative_file; /* used instead of `file` if it exists */
  CribSyntax syntax;

  const char *container;            /* the key of the servers; nullptr for Pi */
  const char *nested_container;     /* a key in it that a later version uses instead */
  const char *const *project_files; /* relative to a project; repositories share them */
  CribSearchExtent project_extent;
  bool has_project_scope; /* projects.PATH in the settings file has servers too */

  const char *stdio_type; /* the `type` of a local entry, if it needs one */
  bool has_argv;          /* `command` is an array */
  const CribKeyMapping *keys;
  double default_timeout_seconds; /* 0 if it is unknown */

  /* Regular expressions. The first has the groups `name` and `default`. */
  const char *variable_pattern, *unsupported_pattern;
  bool keeps_unset_variables;
  const char *const *inherited_variables; /* as in `inheritEnv`; nullptr for all */

  CribReadRulesFunc read_rules;
} CribDialect;

/* Ends with an element whose name is nullptr. */
extern const CribDialect crib_dialects[];

const CribDialect *crib_dialect_find (const char *name);

/* Returns the absolute path of the user's settings file. */
[[nodiscard]] char *crib_dialect_dup_settings_path (const CribDialect *dialect,
                                                    const char *agent_dir);

/* Returns the mapping of the entry key @name, or nullptr if toolcrib has no equivalent. */
const CribKeyMapping *crib_dialect_find_key (const CribDialect *dialect, const char *name);

/* Returns the key of the servers in @settings: the user's, or those of @project if it is set. */
[[nodiscard]] GStrv crib_dialect_dup_container_key (const CribDialect *dialect,
                                                    json_object *settings,
                                                    const char *project);

/* Returns the borrowed servers in @path, a file of a project, or nullptr. */
json_object *crib_dialect_load_project_servers (const CribDialect *dialect,
                                                const CribRuleQuery *query,
                                                const char *path);

/* Returns the path of a file of the project of @query that has a server of its name, or nullptr. */
[[nodiscard]] char *crib_dialect_find_override (const CribDialect *dialect,
                                                const CribRuleQuery *query);
