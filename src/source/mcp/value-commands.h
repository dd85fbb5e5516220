/* value-commands.h: runs the `!command` values and the `headersHelper` of an entry, in turn. */
#pragma once

#include "source/mcp/resolved-config.h"

typedef struct CribValueCommands CribValueCommands;

/* Receives the borrowed @outputs for crib_resolved_config_new(), or else an @error_message that
 * names the server and the remedy. The CribValueCommands is freed afterwards.
 */
typedef void (*CribValueCommandsFunc) (GHashTable *outputs,
                                       const char *error_message,
                                       gpointer data);

/* Whether the valid entry @config has any command. */
bool crib_value_commands_are_needed (const CribServerConfig *config);

/* Borrows @config and @context. @on_ended runs once, from the main loop, unless it is cancelled. */
CribValueCommands *crib_value_commands_start (const CribServerConfig *config,
                                              const CribGatewayContext *context,
                                              CribValueCommandsFunc on_ended,
                                              gpointer data);
void crib_value_commands_cancel (CribValueCommands *self);
