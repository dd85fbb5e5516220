/* variables.h: expands environment variables in the strings of a server entry.
 *
 * Each function supports `${NAME}`, Claude Code's `${NAME:-default}` and Cursor's `${env:NAME}`,
 * treats an empty variable as unset, and adds substituted values that look like tokens to
 * @redactor. An error message is a predicate to append to the server's name, and contains no
 * secret. An editor's `${workspaceFolder}` is @workspace, or the working directory if that is
 * nullptr; `${userHome}` is predefined too.
 */
#pragma once

#include "base/json.h"
#include "base/redactor.h"

/* For the member @key of `env` or `headers`. As in Pi, also supports `$NAME`, `$$` and `$!`. */
[[nodiscard]] char *crib_variables_expand_value (const char *key,
                                                 const char *text,
                                                 const char *workspace,
                                                 CribRedactor *redactor,
                                                 GError **error);

[[nodiscard]] char *crib_variables_expand_url (const char *text,
                                               const char *workspace,
                                               CribRedactor *redactor,
                                               GError **error);

/* Adds the predefined variables that the shell @script refers to. Takes and returns @envp. */
[[nodiscard]] GStrv crib_variables_export_referenced (GStrv envp,
                                                      const char *script,
                                                      const char *workspace);

/* For `command`, `args` and `cwd`. Programs such as mcp-remote expand their own arguments, so a
 * reference is kept if the variable is unset, or is a member of the object @env.
 */
[[nodiscard]] char *crib_variables_expand_word (const char *text,
                                                json_object *env,
                                                const char *workspace,
                                                CribRedactor *redactor);
