/* call.h: validates and runs one operation, and redacts its result. */
#pragma once

#include "operations.h"
#include "secrets.h"

typedef struct
{
  const Operation *operation;
  json_object *params; /* modified into the backend's arguments */
  bool approved;       /* whether the user approved the call, through sites_publish */
  Secrets *secrets;
  json_object *error_fields; /* extra members of the JSON error */
} Call;

/* Returns the redacted result. All validation precedes the first local or remote change. */
[[nodiscard]] json_object *call_run (const Call *call, GError **error);
