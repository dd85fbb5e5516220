#include "config/secrets.h"

#include "base/json-comments.h"
#include "base/json-span.h"
#include "base/utf8.h"

#define LETTERS G_CSET_a_2_z G_CSET_A_2_Z
#define WHITE_SPACE " \t\r\n"

constexpr gsize MIN_DISTINCTIVE_LENGTH = 8;
constexpr gsize MIN_TOKEN_LENGTH = 16;
constexpr gsize MAX_PORT_DIGITS = 5;

/* Whether a name indicates that its value is a secret. */
typedef enum : guint8
{
  NAME_NEUTRAL,
  NAME_AMBIGUOUS, /* SERVICE_KEY, but also SORT_KEY; TOKEN_2, but also TOKEN_LIMIT */
  NAME_SECRET,    /* API_TOKEN */
} NameClass;

static bool
has_only_characters (const char *text, const char *characters)
{
  return text[strspn (text, characters)] == '\0';
}

/* Whether @text is unlikely to be an ordinary word or number. */
static bool
is_secret_candidate (const char *text)
{
  return strlen (text) >= MIN_TOKEN_LENGTH
         || (strlen (text) >= MIN_DISTINCTIVE_LENGTH && !has_only_characters (text, LETTERS)
             && !has_only_characters (text, G_CSET_DIGITS));
}

/* A Base64 key can start with a slash, but its first component is not an existing file. */
static bool
is_path (const char *value)
{
  if (g_str_has_prefix (value, "~/"))
    return true;
  if (value[0] != '/')
    return value[0] == '.' && g_file_test (value, G_FILE_TEST_EXISTS);

  gsize slash_count = strspn (value, "/");
  g_autofree char *top = g_strndup (value, slash_count + strcspn (value + slash_count, "/"));
  return g_file_test (top, G_FILE_TEST_EXISTS);
}

static bool
has_token_format (const char *text)
{
  return strlen (text) >= MIN_TOKEN_LENGTH && strpbrk (text, G_CSET_DIGITS) != nullptr
         && strstr (text, "://") == nullptr && !is_path (text);
}

static void
add_secret (CribRedactor *redactor, const char *text, NameClass name_class)
{
  CribCertainty certainty = CRIB_SECRET_LIKELY;

  if (!is_secret_candidate (text))
    certainty = CRIB_SECRET_POSSIBLE;
  else if (name_class == NAME_SECRET || (name_class == NAME_AMBIGUOUS && has_token_format (text)))
    certainty = CRIB_SECRET_CERTAIN;
  crib_redactor_add_secret (redactor, text, certainty);
}

/* Adds @value, and each item if it is a list. */
static void
add_secret_and_items (CribRedactor *redactor, const char *value, NameClass name_class)
{
  g_auto (GStrv) items = g_strsplit_set (value, WHITE_SPACE ";,", -1);

  add_secret (redactor, value, name_class);
  for (char **item = items; *item != nullptr; item++)
    if (item[1] == nullptr)
      add_secret (redactor, *item, name_class);
    else if (is_secret_candidate (*item))
      add_secret (redactor, *item, MIN (name_class, NAME_AMBIGUOUS));
}

/* A server can echo a URL component either percent-encoded or decoded. */
static void
add_secret_and_decoded (CribRedactor *redactor, const char *text, NameClass name_class)
{
  g_autofree char *decoded = g_uri_unescape_string (text, nullptr);

  add_secret (redactor, text, name_class);
  if (decoded != nullptr)
    add_secret (redactor, decoded, name_class);
}

void
crib_secrets_add_command_output (CribRedactor *redactor, const char *output)
{
  if (!is_path (output))
    add_secret_and_items (redactor, output, NAME_NEUTRAL);
}

void
crib_secrets_add_if_token (CribRedactor *redactor, const char *value)
{
  if (has_token_format (value))
    add_secret_and_items (redactor, value, NAME_NEUTRAL);
}

static bool
has_any_suffix (const char *name, const char *const *suffixes)
{
  while (*suffixes != nullptr && !g_str_has_suffix (name, *suffixes))
    suffixes++;
  return *suffixes != nullptr;
}

static NameClass
classify_name (const char *name, const char *value)
{
  static const char *const secret_suffixes[] = {
    "token",         "secret", "password",   "passwd",  "passphrase",
    "_pwd",          "_pat",   "_pass",      "apikey",  "secret_key",
    "authorization", "bearer", "credential", "api_key", "secret_access_key",
    nullptr,
  };
  static const char *const ambiguous_suffixes[] = {
    "key", "pass", "auth", "cookie", "credentials", "sig", "signature", nullptr,
  };
  static const char *const reference_suffixes[] = {
    "id", "name", "file", "path", "dir", "arn", nullptr,
  };
  g_autofree char *lower = g_strdelimit (g_ascii_strdown (name, -1), "-.", '_');
  bool has_secret_part = strstr (lower, "token_") || strstr (lower, "secret_")
                         || strstr (lower, "password_") || strstr (lower, "apikey_")
                         || strstr (lower, "api_key_");
  NameClass name_class = NAME_NEUTRAL;

  if (has_any_suffix (lower, secret_suffixes) || g_str_equal (lower, "pwd"))
    name_class = NAME_SECRET;
  else if (has_any_suffix (lower, ambiguous_suffixes)
           || (has_secret_part && !has_any_suffix (lower, reference_suffixes)
               && has_token_format (value)))
    name_class = NAME_AMBIGUOUS;
  return name_class != NAME_NEUTRAL && !is_path (value) ? name_class : NAME_NEUTRAL;
}

/* @userinfo is `user` or `user:password`. Over HTTP the user is often a token itself. */
static void
scan_userinfo (CribRedactor *redactor, const char *userinfo, bool is_http)
{
  g_auto (GStrv) parts = g_strsplit (userinfo, ":", 2);
  g_autofree char *decoded = g_uri_unescape_string (userinfo, nullptr);

  if (parts[0] == nullptr)
    return;
  if (strlen (parts[0]) >= MIN_TOKEN_LENGTH && strpbrk (parts[0], "@%") == nullptr)
    {
      if (is_http && parts[1] == nullptr)
        add_secret (redactor, parts[0], NAME_SECRET);
      else if ((is_http || parts[1] == nullptr) && has_token_format (parts[0]))
        add_secret (redactor, parts[0], NAME_AMBIGUOUS);
    }
  if (parts[1] == nullptr)
    return;

  /* The Base64 form for Basic authentication is distinctive even if the password is not. */
  const char *login = decoded ?: userinfo;
  g_autofree char *encoded = g_base64_encode ((const guchar *) login, strlen (login));
  add_secret (redactor, encoded, NAME_SECRET);
  add_secret_and_decoded (redactor, parts[1], NAME_SECRET);
}

/* @authority is the text after "://". A URL parser would reject or misread what database drivers
 * accept: several hosts, or `#`, `/` and `@` in a password. So each `@` may end the userinfo.
 */
static void
scan_url (CribRedactor *redactor, const char *authority, bool is_http, bool is_webhook)
{
  g_autofree char *url = g_strndup (authority, strcspn (authority, WHITE_SPACE "\""));
  gsize length = strcspn (url, ":/?#[");

  if (url[length] == ':')
    {
      gsize digit_count = strspn (url + length + 1, G_CSET_DIGITS);
      bool is_port =
        digit_count > 0 && digit_count <= MAX_PORT_DIGITS && url[length + 1 + digit_count] == '/';

      if (!is_port)
        length = strlen (url);
    }
  for (gsize i = 0; i < length; i++)
    if (url[i] == '@')
      {
        g_autofree char *userinfo = g_strndup (url, i);

        scan_userinfo (redactor, userinfo, is_http);
      }

  if (url[0] == '/')
    return; /* without a host, as in sqlite:///data.db, the path is that of a local file */
  url[strcspn (url, "?#")] = '\0';

  g_auto (GStrv) segments = g_strsplit (url, "/", -1);
  for (gsize i = 1; segments[0] != nullptr && segments[i] != nullptr; i++)
    if (has_token_format (segments[i]))
      add_secret_and_items (redactor, segments[i], is_webhook ? NAME_SECRET : NAME_NEUTRAL);
}

/* Scans the logins that have no URL scheme. Each pattern captures the password. */
static void
scan_bare_login (CribRedactor *redactor, const char *name, const char *value)
{
  static const struct
  {
    const char *name, *value;
  } formats[] = {
    { "", "^[\\w.-]*+:(?!//)(.+)@(?:tcp[46]?|unix)\\(" }, /* Go's MySQL driver */
    { "", "^jdbc:oracle:\\w++:[^/@]++/(.+)@" },
    { "(?i)(proxy|dsn)$", "^[^:/@]++:(?!//)(.+)@" },
    { "(?i)(dsn|conn(ect(ion)?)?(_?str(ing)?)?)$", "^\\w++/(.+)@" }, /* Oracle's Easy Connect */
  };

  for (gsize i = 0; i < G_N_ELEMENTS (formats) && strchr (value, '@') != nullptr; i++)
    {
      g_autoptr (GRegex) regex = g_regex_new (formats[i].value, G_REGEX_RAW, 0, nullptr);
      g_autoptr (GMatchInfo) match = nullptr;

      if (g_regex_match (regex, value, 0, &match)
          && g_regex_match_simple (formats[i].name, name, G_REGEX_RAW, 0))
        {
          g_autofree char *password = g_match_info_fetch (match, 1);

          add_secret_and_decoded (redactor, password, NAME_SECRET);
        }
    }
}

/* Returns the value of a pair, which starts at @start: quoted, or up to one of @terminators. */
static char *
dup_pair_value (const char *start, const char *terminators)
{
  start += strspn (start, " ");
  if (*start != '"' && *start != '\'' && *start != '{')
    return g_strchomp (g_strndup (start, strcspn (start, terminators)));
  return g_strndup (start + 1,
                    (gsize) (strchrnul (start + 1, *start == '{' ? '}' : *start) - start - 1));
}

/* Scans `name=value` in a query, a connection string or a command line, and `"name": "value"`. */
static void
scan_pairs (CribRedactor *redactor, const char *text)
{
  const char *terminators = strchr (text, ';') != nullptr ? ";\r\n" : WHITE_SPACE;

  for (const char *separator = text; (separator = strpbrk (separator, "=:")) != nullptr;
       separator++)
    {
      const char *end = separator;

      while (end > text && (end[-1] == ' ' || end[-1] == '"'))
        end--;

      const char *start = end;
      while (start > text && (g_ascii_isalnum (start[-1]) || strchr ("_-.", start[-1]) != nullptr))
        start--;
      if (start == end || (*separator == ':' && *end != '"'))
        continue;

      bool is_query = start > text && (start[-1] == '?' || start[-1] == '&');
      g_autofree char *name = g_strndup (start, (gsize) (end - start));
      g_autofree char *value =
        dup_pair_value (separator + 1, is_query ? "&\"" WHITE_SPACE : terminators);
      NameClass name_class = classify_name (name, value);
      bool has_scheme = g_str_has_prefix (value, "Bearer ") || g_str_has_prefix (value, "Basic ");

      if (name_class != NAME_NEUTRAL && value[0] != '$' && !has_scheme)
        add_secret_and_decoded (redactor, value, name_class);
    }
}

/* Some servers take their headers in a variable, as JSON, so @scheme may be anywhere in @value. */
static char *
dup_token_after (const char *value, const char *scheme)
{
  const char *found = strstr (value, scheme);
  const char *token = found != nullptr ? found + strlen (scheme) : "";

  return g_strndup (token, strspn (token, LETTERS G_CSET_DIGITS "-._~+/="));
}

/* Scans the Base64 @token of Basic authentication. With an empty password, the user is the secret.
 */
static void
scan_basic_credentials (CribRedactor *redactor, const char *token)
{
  gsize length;
  g_autofree char *bytes = (char *) g_base64_decode (token, &length);
  g_autofree char *login = g_strndup (bytes, length);
  char *password = strchr (login, ':');

  if (password == nullptr || !g_utf8_validate_len (login, length, nullptr))
    return;
  *password++ = '\0';
  add_secret (redactor, token, NAME_SECRET);
  add_secret (redactor, *password != '\0' ? password : login, NAME_SECRET);
}

void
crib_secrets_scan_value (CribRedactor *redactor, const char *name, const char *value)
{
  NameClass name_class = classify_name (name, value);
  g_autofree char *bearer = dup_token_after (value, "Bearer ");
  g_autofree char *basic = dup_token_after (value, "Basic ");

  if (name_class != NAME_NEUTRAL)
    add_secret_and_items (redactor, value, name_class);
  if (is_secret_candidate (bearer))
    add_secret (redactor, bearer, NAME_SECRET);
  if (is_secret_candidate (basic))
    scan_basic_credentials (redactor, basic);
  for (const char *found = value; (found = strstr (found, "://")) != nullptr; found++)
    {
      gsize window = MIN ((gsize) (found - value), strlen ("https"));

      scan_url (redactor, found + strlen ("://"),
                memmem (found - window, window, "http", strlen ("http")) != nullptr,
                strcasestr (name, "webhook") != nullptr);
    }
  scan_bare_login (redactor, name, value);
  scan_pairs (redactor, value);
}

/* Scans NAME=value, --name=value and "Name: value". */
static void
scan_assignment (CribRedactor *redactor, const char *assignment)
{
  g_auto (GStrv) parts = g_strsplit_set (assignment, "=:", 2);

  if (g_strv_length (parts) == 2)
    crib_secrets_scan_value (redactor, parts[0], g_strstrip (parts[1]));
}

void
crib_secrets_scan_argument (CribRedactor *redactor, const char *previous, const char *argument)
{
  bool is_option_value =
    previous[0] == '-' && strchr (previous, '=') == nullptr && !g_str_has_prefix (argument, "--");

  scan_assignment (redactor, argument);
  crib_secrets_scan_value (redactor, is_option_value ? previous : "", argument);
}

void
crib_secrets_scan_environment (CribRedactor *redactor)
{
  g_auto (GStrv) variables = g_get_environ ();

  for (char **variable = variables; *variable != nullptr; variable++)
    scan_assignment (redactor, *variable);
}

/* Decodes the JSON string @json. Returns "" for another type, a variable reference or a command. */
static char *
dup_literal (CribSpan json)
{
  g_autofree char *text = crib_json_span_dup_string (json);
  bool is_literal = text != nullptr && text[0] != '!' && text[0] != '$'
                    && strstr (text, " $") == nullptr && strstr (text, "${") == nullptr;

  return g_strdup (is_literal ? text : "");
}

static void
scan_server (CribRedactor *redactor, CribSpan entry)
{
  static const char *const object_keys[] = { "env", "environment", "headers", "http_headers",
                                             "oauth" };
  static const char *const url_keys[] = { "url", "httpUrl", "serverUrl" };
  g_autofree char *previous = g_strdup ("");
  CribSpan key, json;

  for (gsize i = 0; i < G_N_ELEMENTS (url_keys); i++)
    {
      g_autofree char *url = dup_literal (crib_json_span_get_member (entry, url_keys[i]));

      crib_secrets_scan_value (redactor, "", url);
    }
  for (gsize i = 0; i < G_N_ELEMENTS (object_keys); i++)
    for (CribJsonSpanIter iter =
           crib_json_span_iterate (crib_json_span_get_member (entry, object_keys[i]));
         iter.is_object && crib_json_span_next (&iter, &key, &json);)
      {
        g_autofree char *name = dup_literal (key);
        g_autofree char *value = dup_literal (json);

        crib_secrets_scan_value (redactor, name, value);
      }
  for (CribJsonSpanIter iter = crib_json_span_iterate (crib_json_span_get_member (entry, "args"));
       crib_json_span_next (&iter, nullptr, &json);)
    {
      char *argument = dup_literal (json);

      crib_secrets_scan_argument (redactor, previous, argument);
      g_free (previous);
      previous = argument;
    }
}

void
crib_secrets_scan_servers (CribRedactor *redactor, CribSpan json)
{
  g_autoptr (GString) file = g_string_new_len (json.data, (gssize) json.length);
  CribSpan containers[2], entry;

  crib_json_blank_comments (file);
  crib_json_span_get_members (crib_utf8_skip_bom (crib_span_from_gstring (file)),
                              (const char *[]){ "mcpServers", "servers", nullptr }, containers);
  for (gsize i = 0; i < G_N_ELEMENTS (containers); i++)
    for (CribJsonSpanIter iter = crib_json_span_iterate (containers[i]);
         crib_json_span_next (&iter, nullptr, &entry);)
      scan_server (redactor, entry);
}
