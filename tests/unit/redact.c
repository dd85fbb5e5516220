#include "base/redact.h"
#include "base/json-span.h"
#include "base/utf8.h"

constexpr int ROUND_COUNT = 3000;

static void
assert_redacted (const char *secret, const char *text, const char *expected)
{
  g_autoptr (CribRedactor) redactor = crib_redactor_new ();

  crib_redactor_add_secret (redactor, secret, CRIB_SECRET_CERTAIN);

  g_autofree char *redacted = crib_redact_string (redactor, text, CRIB_SECRET_CERTAIN);
  g_assert_cmpstr (redacted, ==, expected);
}

static void
test_encodings (void)
{
  assert_redacted ("né😀-12345", "<n\\u00e9\\ud83d\\ude00-12345>", "<" CRIB_REDACTION_MARK ">");
  assert_redacted ("né😀-12345", "<n%C3%A9%F0%9F%98%80-12345>", "<" CRIB_REDACTION_MARK ">");
  assert_redacted ("a%41b-12345", "<a%2541b-12345>", "<" CRIB_REDACTION_MARK ">");
  assert_redacted ("ab12-secret", "100%ab12-secret", "100%" CRIB_REDACTION_MARK);
  assert_redacted ("token-12345", "C:\\token-12345", "C:\\" CRIB_REDACTION_MARK);
  assert_redacted ("test", "a late start", "a late start");
}

static void
test_short_escaped_secrets (void)
{
  assert_redacted ("p\"w1x", "<p\\\"w1x>", "<" CRIB_REDACTION_MARK ">");
  assert_redacted ("a&b/é", "<a\\u0026b\\/\\u00e9>", "<" CRIB_REDACTION_MARK ">");
  assert_redacted ("a@b1", "<a%40b1>", "<" CRIB_REDACTION_MARK ">");
  assert_redacted ("a\\b\t", "<a\\\\b\\t>", "<" CRIB_REDACTION_MARK ">");
}

static void
test_blob_that_is_a_secret (void)
{
  g_autoptr (CribRedactor) redactor = crib_redactor_new ();
  g_autoptr (GString) out = g_string_new (nullptr);

  crib_redactor_add_secret (redactor, "c2VjcmV0MTIz", CRIB_SECRET_CERTAIN);
  crib_redact_append_json (out, redactor, crib_span ("{\"blob\":\"c2VjcmV0MTIz\"}"),
                           CRIB_SECRET_CERTAIN);
  g_assert_cmpstr (out->str, ==, "{\"blob\":\"" CRIB_REDACTION_MARK "\"}");
}

static void
test_fragments (void)
{
  const char *token = "github_pat_11AbCdEfGh0123456789IjKlMnOp";

  assert_redacted (token, "a=github_pat_11A…", "a=" CRIB_REDACTION_MARK "…");
  assert_redacted (token, "…89IjKlMnOp;", "…" CRIB_REDACTION_MARK ";");
  assert_redacted (token, "<AbCdEfGh0123456789IjKl>", "<" CRIB_REDACTION_MARK ">");
  assert_redacted (token, "starts with github_pat_", "starts with github_pat_");
  assert_redacted ("postgres123", "user: postgres\n", "user: postgres\n");
}

static void
test_encoded_mark (void)
{
  const char *text = "AB=" CRIB_REDACTION_MARK "\n";
  g_autofree char *percent_encoded = g_uri_escape_string (text, nullptr, false);

  g_assert_true (crib_redact_contains_mark (crib_span (percent_encoded)));
  g_assert_false (crib_redact_contains_mark (crib_span ("[redacted]")));
  for (gsize shift = 0; shift < 3; shift++)
    {
      g_autofree char *encoded =
        g_base64_encode ((const guchar *) text + shift, strlen (text + shift));

      g_assert_true (crib_redact_contains_mark (crib_span (encoded)));
    }
}

static void
append_random_text (GString *out, GRand *random, int min_count)
{
  static const char *const parts[] = { "a",  "b", "n",  "u",  "0", "00", "e9", "%",
                                       "\\", " ", "\n", "\"", "/", "é",  "😀" };

  for (int count = g_rand_int_range (random, min_count, 20); count > 0; count--)
    g_string_append (out, parts[g_rand_int_range (random, 0, G_N_ELEMENTS (parts))]);
}

/* No secret survives, in text or JSON, and both stay valid. */
static void
test_random_secrets (void)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (int round = 0; round < ROUND_COUNT; round++)
    {
      g_autoptr (CribRedactor) redactor = crib_redactor_new ();
      g_autoptr (GString) secret = g_string_new (nullptr);
      g_autoptr (GString) text = g_string_new (nullptr);
      g_autoptr (GString) json = g_string_new (nullptr);
      g_autoptr (GString) redacted_json = g_string_new (nullptr);

      append_random_text (secret, random, 4);
      crib_redactor_add_secret (redactor, secret->str, CRIB_SECRET_CERTAIN);
      for (int copy = 0; copy < 2; copy++)
        {
          append_random_text (text, random, 0);
          g_string_append (text, secret->str);
        }

      g_autofree char *redacted = crib_redact_string (redactor, text->str, CRIB_SECRET_CERTAIN);
      g_assert_null (strstr (redacted, secret->str));
      g_assert_true (crib_utf8_is_valid (crib_span (redacted)));

      crib_json_append_quoted (json, crib_span_from_gstring (text));
      crib_redact_append_json (redacted_json, redactor, crib_span_from_gstring (json),
                               CRIB_SECRET_CERTAIN);
      g_assert_true (
        crib_json_span_equals_string (crib_span_from_gstring (redacted_json), redacted));
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  g_test_add_func ("/redact/encodings", test_encodings);
  g_test_add_func ("/redact/short-escaped-secrets", test_short_escaped_secrets);
  g_test_add_func ("/redact/blob-that-is-a-secret", test_blob_that_is_a_secret);
  g_test_add_func ("/redact/fragments", test_fragments);
  g_test_add_func ("/redact/encoded-mark", test_encoded_mark);
  g_test_add_func ("/redact/random-secrets", test_random_secrets);
  return g_test_run ();
}
