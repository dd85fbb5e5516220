/* source-repository.h: pushes to and fetches from a site's Git repository.
 *
 * @credential is the backend's {remote_url, branch, auth_mode, token?}. The token
 * is passed in Git's environment, never in an argument or file, and is sent only to remote_url. It
 * is added to @secrets, with which the caller must redact an error, since that may quote Git.
 */
#pragma once

#include "secrets.h"

/* Pushes @commit from the repository at @root. */
[[nodiscard]] bool source_repository_push (json_object *credential,
                                           const char *root,
                                           const char *commit,
                                           Secrets *secrets,
                                           GError **error);

/* Checks the source of @project_id out into the new directory @destination, which is created only
 * on success. Returns the commit id.
 */
[[nodiscard]] char *source_repository_checkout (json_object *credential,
                                                const char *project_id,
                                                const char *destination,
                                                Secrets *secrets,
                                                GError **error);
