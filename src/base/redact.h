/* redact.h: replaces secrets in text that leaves for the model, the user or a log.
 *
 * Redact before truncating, and never redact data on its way to a cell or a tool. Throughout,
 * secrets below @min_certainty are kept.
 */
#pragma once

#include "base/redactor.h"
#include "base/tool-value.h"

#define CRIB_REDACTION_MARK "[redacted by toolcrib]"

/* Appends @text to @out, with @mark in place of each of @ranges from crib_redactor_find_secrets().
 */
void crib_redact_replace_ranges (GString *out,
                                 CribSpan text,
                                 const GArray *ranges,
                                 const char *mark);

/* Appends @text to @out, with CRIB_REDACTION_MARK in place of each secret. */
void crib_redact_append_text (GString *out,
                              const CribRedactor *redactor,
                              CribSpan text,
                              CribCertainty min_certainty);

/* The same for valid JSON, which stays valid: a number that holds a secret becomes a string. */
void crib_redact_append_json (GString *out,
                              const CribRedactor *redactor,
                              CribSpan json,
                              CribCertainty min_certainty);

/* As crib_json_write_string(), without the secrets that are certain. */
void crib_redact_append_member (GString *out,
                                const CribRedactor *redactor,
                                const char *name,
                                const char *text);

/* Returns a redacted copy of @text; an empty string for nullptr. */
[[nodiscard]] char *crib_redact_string (const CribRedactor *redactor,
                                        const char *text,
                                        CribCertainty min_certainty);

/* Returns a redacted copy of a tool's input or outcome. Errors often quote credentials, so a
 * failure also loses the secrets that are only likely.
 */
[[nodiscard]] CribValue crib_redact_value (const CribRedactor *redactor, const CribValue *value);

/* Whether @text contains the mark, also encoded. Writing such a text could overwrite a secret. */
bool crib_redact_contains_mark (CribSpan text);
