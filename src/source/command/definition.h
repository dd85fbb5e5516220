/* definition.h: parses one TOML definition into a tool. */
#pragma once

#include "base/json.h"
#include "catalog/tool.h"
#include "config/cached-file.h"

#define CRIB_DEFINITION_SUFFIX ".toml"

typedef enum : guint8
{
  CRIB_INPUT_ARG,
  CRIB_INPUT_STDIN,
  CRIB_INPUT_ARGV,
} CribInputMode;

constexpr int CRIB_MAX_EXIT_CODE = 255;

/* The `data` of a command tool. If `error` is set, only `path` and an unchecked `env` are. */
typedef struct
{
  char *path;
  char *error; /* starts with the file and line */

  /* Exactly one of these is set. */
  char *command;     /* a bare name or an absolute path */
  char *script;      /* an absolute path */
  guint line_number; /* of that field */
  gint64 timeout_ms; /* 0 for none */

  /* Only for a command. */
  GStrv args;
  char *cwd;        /* as written; nullptr for the agent's working directory */
  json_object *env; /* an object of unexpanded strings, or nullptr */
  CribInputMode input_mode;
  bool allow_options;
  bool is_success_code[CRIB_MAX_EXIT_CODE + 1];
  bool returns_only_stdout; /* even if it is empty */
  gint64 max_output_bytes;
} CribDefinition;

/* An invalid file also gives a tool, whose description and calls report the error. */
[[nodiscard]] CribTool *crib_definition_read (const char *name, const CribCachedFile *file);
