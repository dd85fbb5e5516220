/* panel.h: the Herdr panels that run Pi. A panel is a snapshot of Herdr's AgentInfo object. */
#pragma once

#include "base/json.h"

/* The values of a panel's status, in descending priority; null-terminated. */
extern const char *const panel_statuses[];

[[nodiscard]] json_object *panel_get (const char *id, GError **error);

/* Returns the panels whose id, name, directory or label contains @query, ignoring case, sorted by
 * status and id.
 */
[[nodiscard]] GPtrArray *panel_search (const char *query, GError **error);

/* Returns the panel whose id or name is @target, or else the only one whose name, directory or
 * label contains it. An id must match exactly.
 */
[[nodiscard]] json_object *panel_resolve (const char *target, GError **error);

const char *panel_get_id (json_object *panel);
const char *panel_get_status (json_object *panel);
const char *panel_get_label (json_object *panel);        /* may be nullptr */
const char *panel_get_session_path (json_object *panel); /* may be nullptr */

bool panel_has_status (json_object *panel, const char *status);

/* Whether this process runs in @panel. */
bool panel_is_self (json_object *panel);
