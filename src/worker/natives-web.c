#include "worker/natives-web.h"

#include "base/utf8.h"

#include <unicode/uidna.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC (UIDNA, uidna_close)

static void
free_bytes (void *bytes, void *unused)
{
  g_free (bytes);
}

/* Returns the bytes of @value if it is an ArrayBuffer, else nullptr. */
static char *
get_buffer (JSContextRef context, JSValueRef value, gsize *length)
{
  if (JSValueGetTypedArrayType (context, value, nullptr) != kJSTypedArrayTypeArrayBuffer)
    return nullptr;
  *length = JSObjectGetArrayBufferByteLength (context, (JSObjectRef) value, nullptr);
  return JSObjectGetArrayBufferBytesPtr (context, (JSObjectRef) value, nullptr);
}

/* (string) -> Uint8Array */
CRIB_NATIVE (encode_utf8)
{
  GString *text = crib_engine_read_string (context, CRIB_ARGUMENT (0));
  gsize length = text->len;
  char *bytes = g_realloc (g_string_free (text, false), length + 1);

  return JSObjectMakeTypedArrayWithBytesNoCopy (context, kJSTypedArrayTypeUint8Array, bytes, length,
                                                free_bytes, nullptr, thrown);
}

/* (ArrayBuffer) -> string, or undefined if the bytes are not valid UTF-8 */
CRIB_NATIVE (decode_utf8)
{
  gsize length = 0;
  const char *bytes = get_buffer (context, CRIB_ARGUMENT (0), &length);
  g_autoptr (GString) text = g_string_new_len (bytes, (gssize) length);

  return crib_utf8_is_valid (crib_span_from_gstring (text))
           ? crib_engine_make_string (context, crib_span_from_gstring (text))
           : JSValueMakeUndefined (context);
}

/* (ArrayBuffer): fills it from the kernel's random number generator */
CRIB_NATIVE (fill_random)
{
  constexpr gsize max_entropy_bytes = 256; /* the limit of one getentropy() call */
  gsize length = 0;
  char *bytes = get_buffer (context, CRIB_ARGUMENT (0), &length);

  /* Not arc4random_buf(), which glibc 2.35 lacks. */
  for (gsize offset = 0; offset < length; offset += max_entropy_bytes)
    if (getentropy (bytes + offset, MIN (length - offset, max_entropy_bytes)) != 0)
      g_error ("getentropy() failed");
  return JSValueMakeUndefined (context);
}

/* () -> milliseconds */
CRIB_NATIVE (get_monotonic_time)
{
  return JSValueMakeNumber (context, (double) g_get_monotonic_time () / G_TIME_SPAN_MILLISECOND);
}

/* (string) -> the URL Standard's "domain to ASCII", or undefined if the domain is not valid */
CRIB_NATIVE (domain_to_ascii)
{
  /* The standard turns off CheckHyphens and VerifyDnsLength, for which ICU has no option. */
  constexpr guint32 ignored_errors =
    UIDNA_ERROR_LEADING_HYPHEN | UIDNA_ERROR_TRAILING_HYPHEN | UIDNA_ERROR_HYPHEN_3_4
    | UIDNA_ERROR_EMPTY_LABEL | UIDNA_ERROR_LABEL_TOO_LONG | UIDNA_ERROR_DOMAIN_NAME_TOO_LONG;
  g_autoptr (GString) domain = crib_engine_read_string (context, CRIB_ARGUMENT (0));
  UErrorCode status = U_ZERO_ERROR;
  UIDNAInfo info = UIDNA_INFO_INITIALIZER;
  g_autoptr (UIDNA) idna = uidna_openUTS46 (
    UIDNA_CHECK_BIDI | UIDNA_CHECK_CONTEXTJ | UIDNA_NONTRANSITIONAL_TO_ASCII, &status);

  if (domain->len > G_MAXINT32)
    return JSValueMakeUndefined (context);

  /* The first call measures. Any other status than overflow makes the second a no-op. */
  int length =
    uidna_nameToASCII_UTF8 (idna, domain->str, (int) domain->len, nullptr, 0, &info, &status);
  g_autofree char *ascii = g_malloc0 ((gsize) length + 1);

  if (status == U_BUFFER_OVERFLOW_ERROR)
    status = U_ZERO_ERROR;
  uidna_nameToASCII_UTF8 (idna, domain->str, (int) domain->len, ascii, length, &info, &status);
  if (U_FAILURE (status) || (info.errors & ~ignored_errors) != 0)
    return JSValueMakeUndefined (context);
  return crib_engine_make_string (context, (CribSpan){ ascii, (gsize) length });
}

const CribNative crib_natives_web[] = {
  { "encodeUtf8", encode_utf8 },        { "decodeUtf8", decode_utf8 },
  { "fillRandom", fill_random },        { "getMonotonicTime", get_monotonic_time },
  { "domainToAscii", domain_to_ascii }, { nullptr },
};
