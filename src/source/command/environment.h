/* environment.h: the environment variables of a command. */
#pragma once

#include "base/redactor.h"
#include "config/settings.h"
#include "source/command/definition.h"

/* Returns the variables of this process, toolcrib's own, and the expanded `env` of @definition.
 * Fails if `env` refers to a variable that is not set.
 */
[[nodiscard]] GStrv crib_command_environment_new (const CribDefinition *definition,
                                                  const CribSettings *settings,
                                                  CribRedactor *redactor,
                                                  GError **error);

/* Adds the secrets in the `env` of @definition to @redactor. */
void crib_command_environment_scan_secrets (const CribDefinition *definition,
                                            CribRedactor *redactor);
