/* tool.h: the entry point and error reporting of a command tool.
 *
 * A tool prints its result and exits 0, or prints one line on stderr and exits 1. toolcrib fails a
 * call that prints more than 50 KiB, so each tool keeps its result within TOOL_OUTPUT_LIMIT.
 */
#pragma once

#include "base/error.h"

static constexpr gsize TOOL_OUTPUT_LIMIT = (gsize) 48 << 10;

/* The code of an error in this domain is used as the exit status, instead of 1. */
#define TOOL_EXIT_ERROR (g_quark_from_static_string ("exit"))

/* @argv is that of main(). Appends the result to @output, or returns false with @error set. */
typedef bool (*ToolFunc) (char **argv, GString *output, GError **error);

/* Runs @func and prints its result or error. An error is prefixed with @name, unless that is
 * nullptr. Returns the exit status.
 */
int tool_main (const char *name, ToolFunc func, char **argv);

/* Sets @error to "@subject: <strerror (errno)>" and returns false. */
bool tool_fail_errno (GError **error, const char *subject);

/* Returns the path of @name in Pi's agent directory. */
char *tool_dup_agent_path (const char *name);

/* Returns the path of @name in the installed data directory of the bundled tools. */
char *tool_dup_data_path (const char *name);
