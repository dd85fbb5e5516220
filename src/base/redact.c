#include "base/redact.h"

#include "base/json-span.h"

static void
append_slice (GString *out, CribSpan text, gsize start, gsize end)
{
  if (end > start)
    crib_span_append (out, (CribSpan){ text.data + start, end - start });
}

void
crib_redact_replace_ranges (GString *out, CribSpan text, const GArray *ranges, const char *mark)
{
  gsize offset = 0;

  for (guint i = 0; i < ranges->len; i++)
    {
      CribRange range = g_array_index (ranges, CribRange, i);

      append_slice (out, text, offset, range.start);
      g_string_append (out, mark);
      offset = range.end;
    }
  append_slice (out, text, offset, text.length);
}

void
crib_redact_append_text (GString *out,
                         const CribRedactor *redactor,
                         CribSpan text,
                         CribCertainty min_certainty)
{
  g_autoptr (GArray) ranges = crib_redactor_find_secrets (redactor, text, min_certainty);

  crib_redact_replace_ranges (out, text, ranges, CRIB_REDACTION_MARK);
}

/* Returns the end of the string or number at @start of @json, or @start if there is none. */
static gsize
find_scalar_end (CribSpan json, gsize start)
{
  gsize end = start;

  if (json.data[start] == '"')
    {
      for (end++; end < json.length && json.data[end] != '"'; end++)
        end += json.data[end] == '\\';
      return MIN (end + 1, json.length);
    }
  while (end < json.length
         && (g_ascii_isdigit (json.data[end]) || strchr ("+-.eE", json.data[end])))
    end++;
  return end;
}

/* Returns the Base64 of the redacted content of @base64, or a copy if that is not valid Base64. */
static char *
redact_base64 (const CribRedactor *redactor, CribSpan base64, CribCertainty min_certainty)
{
  g_autofree char *text = crib_span_dup (base64);
  CribSpan content = { text };
  g_autoptr (GString) redacted = g_string_new (nullptr);

  if (base64.length % 4 != 0
      || strspn (text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+/=") != base64.length)
    return g_steal_pointer (&text);
  g_base64_decode_inplace (text, &content.length);
  crib_redact_append_text (redacted, redactor, content, min_certainty);
  return g_base64_encode ((const guchar *) redacted->str, redacted->len);
}

/* Returns the redacted text of a JSON string or number, or nullptr if it holds no secret. MCP
 * clients reject a whole result whose `blob` is not Base64, so @is_blob puts the mark in its
 * content.
 */
static GString *
redact_scalar (const CribRedactor *redactor,
               CribSpan scalar,
               bool is_blob,
               CribCertainty min_certainty)
{
  g_autoptr (GBytes) unquoted = crib_json_span_unquote (scalar);
  CribSpan text = unquoted != nullptr ? crib_span_from_bytes (unquoted) : scalar;
  g_autoptr (GArray) ranges = crib_redactor_find_secrets (redactor, text, min_certainty);

  if (ranges->len == 0)
    return nullptr;

  GString *redacted = g_string_new (nullptr);
  g_autofree char *blob = is_blob ? redact_base64 (redactor, text, min_certainty) : nullptr;

  /* The Base64 text itself may be the secret, so it is searched again. */
  if (is_blob && !crib_span_equals (text, blob))
    crib_redact_append_text (redacted, redactor, crib_span (blob), min_certainty);
  else
    crib_redact_replace_ranges (redacted, text, ranges, CRIB_REDACTION_MARK);
  return redacted;
}

void
crib_redact_append_json (GString *out,
                         const CribRedactor *redactor,
                         CribSpan json,
                         CribCertainty min_certainty)
{
  gsize scan_length = crib_redactor_has_secrets (redactor, min_certainty) ? json.length : 0;
  gsize copied = 0;
  CribSpan previous = CRIB_SPAN_NONE;

  for (gsize start = 0, end; start < scan_length; start = MAX (end, start + 1))
    {
      end = find_scalar_end (json, start);
      if (end - start < CRIB_MIN_SECRET_LENGTH)
        continue;

      CribSpan scalar = { json.data + start, end - start };
      g_autoptr (GString) redacted =
        redact_scalar (redactor, scalar, crib_span_equals (previous, "\"blob\""), min_certainty);

      previous = scalar;
      if (redacted == nullptr)
        continue;
      append_slice (out, json, copied, start);
      crib_json_append_quoted (out, crib_span_from_gstring (redacted));
      copied = end;
    }
  append_slice (out, json, copied, json.length);
}

char *
crib_redact_string (const CribRedactor *redactor, const char *text, CribCertainty min_certainty)
{
  GString *redacted = g_string_new (nullptr);

  crib_redact_append_text (redacted, redactor, crib_span (text), min_certainty);
  return g_string_free (redacted, false);
}

void
crib_redact_append_member (GString *out,
                           const CribRedactor *redactor,
                           const char *name,
                           const char *text)
{
  g_autofree char *redacted =
    text != nullptr ? crib_redact_string (redactor, text, CRIB_SECRET_CERTAIN) : nullptr;

  crib_json_write_string (out, name, redacted);
}

static GBytes *
redact_bytes (const CribRedactor *redactor, GBytes *bytes, bool is_json, CribCertainty certainty)
{
  if (bytes == nullptr)
    return nullptr;

  GString *redacted = g_string_sized_new (g_bytes_get_size (bytes));
  (is_json ? crib_redact_append_json
           : crib_redact_append_text) (redacted, redactor, crib_span_from_bytes (bytes), certainty);
  return g_string_free_to_bytes (redacted);
}

CribValue
crib_redact_value (const CribRedactor *redactor, const CribValue *value)
{
  if (!crib_redactor_has_secrets (redactor, CRIB_SECRET_LIKELY))
    return crib_value_copy (value);

  bool is_json = value->kind == CRIB_VALUE_JSON;
  CribCertainty min_certainty =
    value->kind == CRIB_VALUE_ERROR ? CRIB_SECRET_LIKELY : CRIB_SECRET_CERTAIN;

  return (CribValue){
    .kind = value->kind,
    .bytes = redact_bytes (redactor, value->bytes, is_json, min_certainty),
    .details = redact_bytes (redactor, value->details, true, min_certainty),
  };
}

bool
crib_redact_contains_mark (CribSpan text)
{
  /* A script may encode a file for an API: in a URL, or in Base64 at any of three alignments. */
  static const char *const encodings[] = {
    CRIB_REDACTION_MARK,
    "redacted%20by%20toolcrib",
    "W3JlZGFjdGVkIGJ5IHRvb2xjcmliX",
    "tyZWRhY3RlZCBieSB0b29sY3JpYl",
    "bcmVkYWN0ZWQgYnkgdG9vbGNyaWJd",
  };

  for (gsize i = 0; i < G_N_ELEMENTS (encodings) && text.length > 0; i++)
    if (memmem (text.data, text.length, encodings[i], strlen (encodings[i])) != nullptr)
      return true;
  return false;
}
