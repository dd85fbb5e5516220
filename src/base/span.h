/* span.h: borrowed bytes. A span may hold NUL and need not end in one. */
#pragma once

#include <glib.h>
#include <string.h>

typedef struct
{
  const char *data; /* nullptr for "absent" */
  gsize length;
} CribSpan;

#define CRIB_SPAN_NONE ((CribSpan) { nullptr, 0 })

static inline CribSpan
crib_span (const char *string)
{
  return (CribSpan) { string, string != nullptr ? strlen (string) : 0 };
}

static inline CribSpan
crib_span_from_gstring (const GString *string)
{
  return (CribSpan) { string->str, string->len };
}

/* @bytes may be nullptr, which gives an empty span. */
static inline CribSpan
crib_span_from_bytes (GBytes *bytes)
{
  gsize length = 0;
  const char *data = bytes != nullptr ? g_bytes_get_data (bytes, &length) : nullptr;

  return (CribSpan) { data != nullptr ? data : "", length };
}

static inline bool
crib_span_equals (CribSpan span, const char *string)
{
  return span.data != nullptr && span.length == strlen (string)
         && memcmp (span.data, string, span.length) == 0;
}

static inline bool
crib_span_has_prefix (CribSpan span, const char *prefix)
{
  return span.length >= strlen (prefix) && memcmp (span.data, prefix, strlen (prefix)) == 0;
}

static inline bool
crib_span_has_suffix (CribSpan span, const char *suffix)
{
  gsize length = strlen (suffix);

  return span.length >= length && memcmp (span.data + span.length - length, suffix, length) == 0;
}

static inline char *
crib_span_dup (CribSpan span)
{
  return g_strndup (span.data, span.length);
}

static inline void
crib_span_append (GString *out, CribSpan span)
{
  g_string_append_len (out, span.data, (gssize) span.length);
}
