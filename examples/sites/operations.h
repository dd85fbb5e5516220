/* operations.h: the table of Sites operations, and which of them require the user's approval. */
#pragma once

#include "base/json.h"

typedef enum : guint8
{
  EFFECT_READ_ONLY,
  EFFECT_DRAFT,      /* writes, but does not affect the live site */
  EFFECT_PRODUCTION, /* only through sites_publish */
} Effect;

typedef struct
{
  const char *resource, *action;
  const char *tool; /* the backend tool, without the "sites_" prefix */
  Effect effect;

  /* For EFFECT_DRAFT, the parameters known not to affect the live site. Any other parameter that
   * the backend adds, such as an access mode for a new site, requires approval.
   */
  const char *draft_parameters[5];
} Operation;

/* The backend tool for deployment.deploy with visibility "private". */
#define OPERATION_PRIVATE_DEPLOY "deploy_private_site_version"

/* The backend tool that returns a credential for a site's source repository. */
#define OPERATION_CREATE_CREDENTIAL "create_source_repository_write_credential"

/* Returns nullptr for an unknown @resource or @action. */
const Operation *operation_find (const char *resource, const char *action);

bool operation_matches (const Operation *operation, const char *resource, const char *action);

/* Each fails with SITES_ERROR_APPROVAL_REQUIRED if the call requires approval: the first for the
 * effect of @operation, the second for a member of @arguments.
 */
[[nodiscard]] bool operation_check_effect (const Operation *operation, GError **error);
[[nodiscard]] bool operation_check_parameters (const Operation *operation,
                                               json_object *arguments,
                                               GError **error);

/* Returns the documentation topic for @resource, or "index" if it is unknown. */
const char *operation_get_topic (const char *resource);
