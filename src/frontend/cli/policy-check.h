/* policy-check.h: finds the [policy] rules that match no tool, for `check` and `doctor`. */
#pragma once

#include "frontend/cli/cli.h"

/* @is_error is false if the rule may be for a tool that the command line cannot list: one of a Pi
 * extension, the JS client, another project, or a server that is unavailable or configured
 * elsewhere. */
typedef void (*CribUnmatchedRuleFunc) (const char *message, bool is_error, gpointer data);

/* Calls @callback for each such rule, and runs no tool. If a rule matches no tool that is already
 * known, it starts the servers that have no cached tool list.
 */
void crib_cli_check_policy (CribCli *cli, CribUnmatchedRuleFunc callback, gpointer data);
