/* Redaction: the input is a variable's value, a NUL and a text. Valid text and JSON stay valid. */
#include "base/redact.h"
#include "base/json-span.h"
#include "base/utf8.h"
#include "config/secrets.h"

int
LLVMFuzzerTestOneInput (const guint8 *data, size_t size)
{
  g_autoptr (CribRedactor) redactor = crib_redactor_new ();
  g_autofree char *value = g_strndup (size > 0 ? (const char *) data : "", MIN (size, 256));
  gsize offset = MIN (strlen (value) + 1, size);
  CribSpan text = { (const char *) data + offset, size - offset };
  g_autoptr (GString) redacted = g_string_new (nullptr);

  crib_secrets_scan_value (redactor, "API_TOKEN", value);
  crib_secrets_scan_servers (redactor, text);
  crib_redact_append_text (redacted, redactor, text, CRIB_SECRET_POSSIBLE);
  g_assert_true (!crib_utf8_is_valid (text)
                 || crib_utf8_is_valid (crib_span_from_gstring (redacted)));

  crib_redact_append_json (g_string_truncate (redacted, 0), redactor, text, CRIB_SECRET_POSSIBLE);
  g_assert_true (!crib_json_span_is_valid (text)
                 || crib_json_span_is_valid (crib_span_from_gstring (redacted)));
  return 0;
}
