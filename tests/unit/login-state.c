/* The login state of a server, as a function of its token store. */
#include "source/mcp/login-state.h"

#include "mcp/client/oauth/store.h"

#define URL "http://127.0.0.1/mcp"

static void
test_states (void)
{
  static const struct
  {
    const char *access_token, *refresh_token;
    gint64 expires_at_ms;
    const char *challenge, *expected;
  } cases[] = {
    { nullptr, nullptr, 0, nullptr, "none" },
    { nullptr, nullptr, 0, "", "required" },
    { "access", nullptr, 0, nullptr, "active" },
    { "access", nullptr, 1, nullptr, "required" },
    { "access", "refresh", 1, nullptr, "active" },
    { "access", "refresh", 0, "Bearer error=insufficient_scope", "insufficient_scope" },
  };
  const char *agent_dir = g_get_user_config_dir ();
  g_autofree char *store = crib_token_store_dup_path (agent_dir, "up", URL);
  g_autoptr (GPtrArray) configs = crib_server_configs_parse (
    crib_span ("{\"mcpServers\": {\"up\": {\"url\": \"" URL "\"}}}"), "mcp.json", nullptr);

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      CribCredentials credentials = { .issuer = "issuer",
                                      .token_endpoint = "token",
                                      .client_id = "client",
                                      .access_token = (char *) cases[i].access_token,
                                      .refresh_token = (char *) cases[i].refresh_token,
                                      .expires_at_ms = cases[i].expires_at_ms };

      if (credentials.access_token != nullptr)
        g_assert_true (crib_token_store_save (store, &credentials, nullptr));
      crib_token_store_save_challenge (store, cases[i].challenge);
      g_assert_cmpstr (
        crib_login_state_to_string (crib_server_get_login_state (configs->pdata[0], agent_dir)), ==,
        cases[i].expected);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, nullptr);
  g_test_add_func ("/login-state/states", test_states);
  return g_test_run ();
}
