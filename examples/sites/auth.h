/* auth.h: reads the OpenAI Codex login from Pi's auth.json, without refreshing or writing it. */
#pragma once

#include "secrets.h"

/* Returns the authentication headers as alternating names and values. Adds the token to @secrets.
 */
[[nodiscard]] GStrv auth_dup_headers (Secrets *secrets, GError **error);
