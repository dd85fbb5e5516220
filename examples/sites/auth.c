#include "auth.h"

#include "common/tool.h"

#define LOGIN_REMEDY "ask the user to run /login openai-codex in Pi"

/* The token is a JWT, whose second part is JSON in base64url without padding. */
static char *
dup_account_from_token (const char *token)
{
  g_auto (GStrv) parts = g_strsplit (token, ".", 3);

  if (g_strv_length (parts) < 2)
    return nullptr;

  int padding = (int) (4 - strlen (parts[1]) % 4) % 4;
  g_autofree char *base64 = g_strdup_printf ("%s%.*s", parts[1], padding, "==");
  gsize length = 0;
  g_autofree guchar *text =
    g_base64_decode (g_strdelimit (g_strdelimit (base64, "-", '+'), "_", '/'), &length);
  g_autoptr (json_object) claims = crib_json_parse ((CribSpan){ (char *) text, length }, nullptr);

  return g_strdup (crib_json_get_string (
    json_object_object_get (claims, "https://api.openai.com/auth"), "chatgpt_account_id"));
}

static GStrv
build_headers (json_object *login, const char *token, GError **error)
{
  const char *stored_account_id = crib_json_get_string (login, "accountId");
  g_autofree char *account =
    stored_account_id != nullptr ? g_strdup (stored_account_id) : dup_account_from_token (token);
  g_autofree char *bearer = g_strconcat ("Bearer ", token, nullptr);

  if (account == nullptr)
    {
      crib_set_error_failed (error, "the login has no ChatGPT account id; " LOGIN_REMEDY);
      return nullptr;
    }
  return g_strdupv ((char *[]){ "authorization", bearer, "chatgpt-account-id", account,
                                "x-openai-product-sku", "codex", "originator", "pi", nullptr });
}

GStrv
auth_dup_headers (Secrets *secrets, GError **error)
{
  const char *override_path = g_getenv ("PI_AUTH_FILE");
  g_autofree char *path = override_path != nullptr && *override_path
                            ? g_strdup (override_path)
                            : tool_dup_agent_path ("auth.json");
  g_autoptr (json_object) logins = nullptr;

  if (g_file_test (path, G_FILE_TEST_EXISTS) && (logins = crib_json_load (path, error)) == nullptr)
    return nullptr;

  json_object *login = json_object_object_get (logins, "openai-codex");
  json_object *expires = json_object_object_get (login, "expires");
  const char *token = crib_json_get_string (login, "access");

  if (token == nullptr || *token == '\0')
    crib_set_error_failed (error, "%s has no openai-codex login; " LOGIN_REMEDY, path);
  else if (expires != nullptr && json_object_get_int64 (expires) <= g_get_real_time () / 1000)
    crib_set_error_failed (
      error, "the openai-codex login has expired; use a Codex model once, or " LOGIN_REMEDY);
  else
    {
      secrets_add (secrets, token);
      return build_headers (login, token, error);
    }
  return nullptr;
}
