/* secrets.h: classifies values of the environment and the configuration as secrets, each with a
 * certainty. Every function adds the secrets that it finds to @redactor.
 */
#pragma once

#include "base/redactor.h"

/* Scans a variable, header or option. All of @value is a secret if @name denotes a token, key or
 * password. So are embedded credentials: after "Bearer" or "Basic", in a URL, and in pairs such as
 * `Password=…;`.
 */
void crib_secrets_scan_value (CribRedactor *redactor, const char *name, const char *value);

/* Scans a program's @argument. @previous is the argument before it, which may be its option. */
void crib_secrets_scan_argument (CribRedactor *redactor,
                                 const char *previous,
                                 const char *argument);

/* Scans each variable of this process. */
void crib_secrets_scan_environment (CribRedactor *redactor);

/* Scans the literal values of all entries in @json, an `mcpServers` file, enabled or not. */
void crib_secrets_scan_servers (CribRedactor *redactor, CribSpan json);

/* Adds the @output of a `!command` as a likely secret, unless it is a path. */
void crib_secrets_add_command_output (CribRedactor *redactor, const char *output);

/* Adds @value as a likely secret if it has the format of a token, whatever its name. */
void crib_secrets_add_if_token (CribRedactor *redactor, const char *value);
