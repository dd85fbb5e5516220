#include "credentials.h"

/* Each alternative is a whole file name, or the end of a path. Extensions of source code are not
 * included, so `credentials.go` is searched.
 */
#define CREDENTIAL_PATTERN                                                                          \
  "(^|/)("                                                                                          \
  "[^/]*\\.env|\\.env[._-][^/]*|\\.envrc|\\.flaskenv|\\.dev\\.vars(\\.[^/]*)?"                      \
  "|[^/]*\\.(key|pem|p8|ppk|tfvars(\\.json)?|tfstate(\\.backup)?)|id_(rsa|dsa|ecdsa|ed25519)"       \
  "|[._]netrc|\\.(npmrc|pypirc|pgpass|my\\.cnf|s3cfg|htpasswd|git-credentials|vault-token)"         \
  "|([^/]*\\.)?(credentials|secrets?|kubeconfig)(\\.(json|ya?ml|toml|ini|xml|txt|csv|properties))?" \
  "|auth\\.json|client_secret[^/]*\\.json|\\.docker/config\\.json|\\.(ssh|aws|gnupg|kube)/.*"       \
  ")$"
#define TEMPLATE_PATTERN "(^|[/._-])(example|sample|template|tmpl|tpl|dist)(\\.[^./]*)?$"

/* Optional headers and escaped line breaks may precede the first line of Base64. */
#define PRIVATE_KEY_PATTERN "PRIVATE KEY( BLOCK)?-----.{0,200}?[A-Za-z0-9+/]{60}"

/* Compiles @pattern into @regex on first use. */
static bool
matches_pattern (GRegex **regex, const char *pattern, GRegexCompileFlags flags, CribSpan text)
{
  if (*regex == nullptr)
    *regex =
      g_regex_new (pattern, flags | G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_OPTIMIZE, 0, nullptr);
  return g_regex_match_full (*regex, text.data, (gssize) text.length, 0, 0, nullptr, nullptr);
}

bool
is_credential_path (const char *path)
{
  static GRegex *credential_regex, *template_regex;

  return matches_pattern (&credential_regex, CREDENTIAL_PATTERN, G_REGEX_CASELESS, crib_span (path))
         && !matches_pattern (&template_regex, TEMPLATE_PATTERN, G_REGEX_CASELESS,
                              crib_span (path));
}

bool
contains_private_key (CribSpan text)
{
  static GRegex *regex;

  return matches_pattern (&regex, PRIVATE_KEY_PATTERN, G_REGEX_DEFAULT, text);
}
