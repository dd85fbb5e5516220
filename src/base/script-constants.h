/* script-constants.h: constants shared by the worker, which runs a script, and the error report. */
#pragma once

#include <glib.h>

/* A script is the body of this function. It shares line 1, so that lines keep their numbers. */
#define CRIB_CELL_PROLOGUE "(async function () { \"use strict\"; "
#define CRIB_CELL_EPILOGUE "\n})"
#define CRIB_CELL_FILE "cell.js"

/* The prelude's own errors that have a hint. It gets these by name, as `native.errorCodes`. */
#define CRIB_SCRIPT_ERROR_CODES(X)                                                                 \
  X (OTHER)                                                                                        \
  X (INVALID_CALLBACK) /* setTimeout() got no function */                                          \
  X (UNAWAITED_PROMISE)                                                                            \
  X (INVALID_TOOL_NAME) /* describeTool() got no string */                                         \
  X (INVALID_URL)

typedef enum : guint8
{
#define X(name) CRIB_SCRIPT_ERROR_##name,
  CRIB_SCRIPT_ERROR_CODES (X)
#undef X
    CRIB_N_SCRIPT_ERROR_CODES,
} CribScriptErrorCode;
