/* redactor.h: a set of secrets, and the search for all of them at once.
 *
 * A secret is also found when it is JSON-escaped, percent-encoded, in Base64, broken across lines
 * or truncated. The time of a search is linear in the text, whatever the number of secrets.
 * redact.h replaces what is found.
 */
#pragma once

#include "base/canonical.h"

/* How certain it is that a text which equals a value discloses a secret. A search takes a minimum:
 * the password "postgres" must not be replaced in a schema, nor an id in a result.
 */
typedef enum
{
  CRIB_SECRET_POSSIBLE, /* it may be an ordinary word */
  CRIB_SECRET_LIKELY,   /* it is no word, but may be an id or a setting */
  CRIB_SECRET_CERTAIN,  /* its name and its format both indicate a secret */
} CribCertainty;

constexpr gsize CRIB_MIN_SECRET_LENGTH = 4;

typedef struct CribRedactor CribRedactor;

[[nodiscard]] CribRedactor *crib_redactor_new (void);
void crib_redactor_free (CribRedactor *redactor);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribRedactor, crib_redactor_free)

/* Copies @secret, at any time, and keeps it until @redactor is freed. One that is shorter than
 * CRIB_MIN_SECRET_LENGTH is ignored. One that is added twice keeps the higher certainty.
 */
void crib_redactor_add_secret (CribRedactor *redactor, const char *secret, CribCertainty certainty);

/* Whether a search with @min_certainty can find anything. */
bool crib_redactor_has_secrets (const CribRedactor *redactor, CribCertainty min_certainty);

/* Returns the secrets in @text as an array of CribRange: sorted, disjoint, and splitting no UTF-8
 * character.
 */
[[nodiscard]] GArray *crib_redactor_find_secrets (const CribRedactor *redactor,
                                                  CribSpan text,
                                                  CribCertainty min_certainty);

/* For a @text that has been truncated: returns it without a final part, of 4 bytes or more, that is
 * the start of a secret.
 */
CribSpan crib_redactor_trim_partial_secret (const CribRedactor *redactor, CribSpan text);
