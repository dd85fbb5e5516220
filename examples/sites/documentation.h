/* documentation.h: implements sites_documentation with the pages under docs/. */
#pragma once

#include "secrets.h"

/* Appends the page for @topic, or the index if @topic is unknown. For "<resource>.<action>", also
 * appends the operation's parameter schema, or the reason that it is unavailable.
 */
bool documentation_append (GString *output, const char *topic, Secrets *secrets, GError **error);
