#include "secrets.h"

#include "base/redact.h"
#include "common/text-utils.h"

/* A shorter secret may occur in a member name by chance. */
constexpr gsize MIN_SECRET_LENGTH_IN_KEY = 8;

#define SECRET_WORDS "token|secret|password|passphrase|credential|(?:api|private|access)[-_]?key"

/* Excludes pagination cursors and DNS verification values, whose names also end in "token". */
#define SECRET_NAME_PATTERN                                                                        \
  "^(?!is_?secret$|.*(?:page|next|continuation|verification|validation)_?token$)"                  \
  ".*(?:" SECRET_WORDS "|authorization|bearer|cookie)"

/* Matches the secret in `token=...`, in `Bearer ...` and in a URL's userinfo. */
#define SECRET_IN_TEXT_PATTERN                                                                     \
  "(?:(?:" SECRET_WORDS ")[\"']?\\s{0,9}[:=]\\s{0,9}[\"']?|bearer\\s)\\K[^\\s\"'&,]{8,}+"          \
  "|://\\K[^\\s/@]++(?=@)"

struct Secrets
{
  CribRedactor *redactor;
  GRegex *name_regex, *text_regex;
};

Secrets *
secrets_new ()
{
  Secrets *secrets = g_new (Secrets, 1);

  *secrets = (Secrets){
    .redactor = crib_redactor_new (),
    .name_regex = g_regex_new (SECRET_NAME_PATTERN, G_REGEX_CASELESS | G_REGEX_DOTALL, 0, nullptr),
    .text_regex = g_regex_new (SECRET_IN_TEXT_PATTERN, G_REGEX_CASELESS, 0, nullptr),
  };
  return secrets;
}

void
secrets_free (Secrets *secrets)
{
  crib_redactor_free (secrets->redactor);
  g_regex_unref (secrets->name_regex);
  g_regex_unref (secrets->text_regex);
  g_free (secrets);
}

void
secrets_add (Secrets *secrets, const char *secret)
{
  /* The redactor can miss an escaped form of a very short secret, so those are added too. */
  g_autoptr (json_object) string = json_object_new_string (secret);
  const char *quoted = crib_json_print (string);
  g_autofree char *json_escaped = g_strndup (quoted + 1, strlen (quoted) - 2);
  g_autofree char *percent_encoded = g_uri_escape_string (secret, nullptr, false);

  crib_redactor_add_secret (secrets->redactor, secret, CRIB_SECRET_CERTAIN);
  crib_redactor_add_secret (secrets->redactor, json_escaped, CRIB_SECRET_CERTAIN);
  crib_redactor_add_secret (secrets->redactor, percent_encoded, CRIB_SECRET_CERTAIN);
}

static bool
is_secret_member (Secrets *secrets, json_object *object, const char *name, bool is_environment)
{
  json_object *flag = json_object_object_get (object, "is_secret");

  if (!g_str_equal (name, "value"))
    return g_regex_match (secrets->name_regex, name, 0, nullptr);
  if (flag == nullptr)
    flag = json_object_object_get (object, "isSecret");
  return flag == nullptr
           ? is_environment
           : !json_object_is_type (flag, json_type_boolean) || json_object_get_boolean (flag);
}

/* @string may contain nested JSON, or plain text with a labelled credential. */
static void
redact_inside_string (Secrets *secrets, json_object *string, bool is_environment)
{
  g_autofree char *text =
    g_utf8_make_valid (json_object_get_string (string), json_object_get_string_len (string));
  g_autoptr (json_object) nested_json =
    strpbrk (text, "{[") != nullptr ? crib_json_parse (crib_span (text), nullptr) : nullptr;

  if (nested_json != nullptr)
    {
      g_autofree char *original = g_strdup (crib_json_print (nested_json));

      /* Serialization alters spacing and large numbers, so a string without secrets is left
       * unchanged.
       */
      secrets_redact_by_name (secrets, nested_json, is_environment);
      if (!g_str_equal (crib_json_print (nested_json), original))
        json_object_set_string (string, crib_json_print (nested_json));
    }
  else if (*text != '\0')
    {
      g_autofree char *redacted =
        g_regex_replace_literal (secrets->text_regex, text, -1, 0, REDACTION_MARKER, 0, nullptr);
      json_object_set_string (string, redacted != nullptr ? redacted : REDACTION_MARKER);
    }
}

void
secrets_redact_by_name (Secrets *secrets, json_object *json, bool is_environment)
{
  if (json_object_is_type (json, json_type_string))
    redact_inside_string (secrets, json, is_environment);
  else if (json_object_is_type (json, json_type_array))
    for (gsize i = 0; i < json_object_array_length (json); i++)
      secrets_redact_by_name (secrets, json_object_array_get_idx (json, i), is_environment);
  if (!json_object_is_type (json, json_type_object))
    return;

  json_object_object_foreach (json, name, value)
    {
      bool is_secret = value != nullptr && !json_object_is_type (value, json_type_boolean)
                       && is_secret_member (secrets, json, name, is_environment);

      if (is_secret && json_object_is_type (value, json_type_string))
        secrets_add (secrets, json_object_get_string (value));
      secrets_redact_by_name (secrets, value, is_environment);
      if (is_secret)
        crib_json_set_string (json, name, REDACTION_MARKER);
    }
}

char *
secrets_dup_redacted_text (Secrets *secrets, const char *text)
{
  g_autoptr (GArray) ranges =
    crib_redactor_find_secrets (secrets->redactor, crib_span (text), CRIB_SECRET_CERTAIN);
  GString *redacted = g_string_new (nullptr);

  crib_redact_replace_ranges (redacted, crib_span (text), ranges, REDACTION_MARKER);
  return g_string_free (redacted, false);
}

static bool
key_contains_secret (Secrets *secrets, const char *key)
{
  g_autoptr (GArray) ranges =
    crib_redactor_find_secrets (secrets->redactor, crib_span (key), CRIB_SECRET_CERTAIN);

  for (guint i = 0; i < ranges->len; i++)
    {
      const CribRange *range = &g_array_index (ranges, CribRange, i);

      if (range->end - range->start >= MIN_SECRET_LENGTH_IN_KEY)
        return true;
    }
  return false;
}

void
secrets_redact_known (Secrets *secrets, json_object *json)
{
  if (json_object_get_string_len (json) > 0)
    {
      g_autofree char *text =
        g_utf8_make_valid (json_object_get_string (json), json_object_get_string_len (json));
      g_autofree char *redacted = secrets_dup_redacted_text (secrets, text);
      json_object_set_string (json, redacted);
    }
  else if (json_object_is_type (json, json_type_array))
    for (gsize i = 0; i < json_object_array_length (json); i++)
      secrets_redact_known (secrets, json_object_array_get_idx (json, i));
  if (!json_object_is_type (json, json_type_object))
    return;

  json_object_object_foreach (json, name, value)
    {
      if (key_contains_secret (secrets, name))
        json_object_object_del (json, name);
      else
        secrets_redact_known (secrets, value);
    }
}
