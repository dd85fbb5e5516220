/* secrets.h: finds the secrets in the backend's JSON by their member names, and passes them to a
 * CribRedactor, which also finds them wherever the backend or Git repeats them.
 */
#pragma once

#include "base/json.h"

typedef struct Secrets Secrets;

Secrets *secrets_new ();
void secrets_free (Secrets *secrets);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Secrets, secrets_free)

void secrets_add (Secrets *secrets, const char *secret);

/* Replaces each member of @json that its name or a sibling `is_secret` marks as secret, and adds it
 * to @secrets. With @is_environment, a `value` is secret unless `is_secret` is false.
 */
void secrets_redact_by_name (Secrets *secrets, json_object *json, bool is_environment);

/* Both replace every occurrence of a value in @secrets. Call them before truncation. */
void secrets_redact_known (Secrets *secrets, json_object *json);
char *secrets_dup_redacted_text (Secrets *secrets, const char *text);
