#include "config/settings.h"
#include "temp-directory.h"

#include <stdio.h>
#include <unistd.h>

/* Writes in place and without fsync(), so that many writes get the same timestamp. */
static void
write_file (const char *name, const char *text)
{
  FILE *file = fopen (name, "w");

  fputs (text, file);
  g_assert_no_errno (fclose (file));
}

static CribSettings *
load_settings (const char *name, const char *text)
{
  write_file (name, text);
  return crib_settings_new (".");
}

static void
assert_contains (const char *message, const char *expected)
{
  if (message == nullptr || strstr (message, expected) == nullptr)
    g_assert_cmpstr (message, ==, expected);
}

static void
test_defaults (void)
{
  g_autoptr (CribSettings) settings = crib_settings_new ("~/no/such/directory");
  g_autofree char *expanded = g_build_filename (g_get_home_dir (), "no/such/directory", nullptr);
  const CribLimits limits = { 1024, 300, 16, 64, 8, 64, 64, 64, 64, 256, 100000 };

  g_assert_cmpstr (settings->agent_dir, ==, expanded);
  g_assert_null (settings->error);
  g_assert_null (settings->xsettings_error);
  g_assert_cmpmem (&settings->limits, sizeof limits, &limits, sizeof limits);
  g_assert_null (settings->policy.deny[0]);
  g_assert_null (settings->deferred_tools[0]);
  g_assert_true (settings->code_mode_enabled);
  g_assert_cmpuint (g_strv_length (settings->placed_tools), ==, 6);
  g_assert_cmpint (settings->exec_yield_ms, ==, 10000);
  g_assert_false (crib_settings_refresh (settings));
}

static void
test_toolcrib_values (void)
{
  g_autoptr (CribSettings) settings = load_settings (
    "toolcrib.toml",
    "\uFEFF[limits]\r\nlive_cells = 1_0\r\nstore_mb = 1e2\r\n[policy]\r\ndeny = [' a* ']\r\nask = ['b']");

  g_assert_cmpstr (settings->error, ==, nullptr);
  g_assert_cmpint (settings->limits.live_cells, ==, 10);
  g_assert_cmpint (settings->limits.store_mb, ==, 100);
  g_assert_cmpstrv (settings->policy.deny, ((const char *[]){ "a*", nullptr }));
  g_assert_cmpstrv (settings->policy.ask, ((const char *[]){ "b", nullptr }));
}

static void
test_toolcrib_errors (void)
{
  static const char *const cases[][2] = {
    { "[policy]\ndeny = [\"a\"", "toolcrib.toml:2: " },
    { "[policy]\ndney = []", ":2: unknown [policy] key: dney (did you mean deny?)" },
    { "\n[Policy]\ndeny = []", ":2: unknown table: Policy (did you mean policy?)" },
    { "deny = ['a']", ":1: unknown table: deny" },
    { "[limits]\ndeny = ['a']", ":2: unknown [limits] key: deny" },
    { "[policy]\n\"deny\\u0000\" = []", ":2: unknown [policy] key" },
    { "[policy]\ndeny = 'a'", ":2: deny must be an array of strings" },
    { "[policy]\nask = ['a', 1]", ":2: ask must be an array of strings" },
    { "[[policy]]\ndeny = []", ":1: policy must be a table" },
    { "limits.live_cells = 0", ":1: live_cells must be a whole number from 1" },
    { "limits.live_cells = 1.5", "live_cells must be" },
    { "limits.live_cells = '5'", "live_cells must be" },
    { "limits.live_cells = true", "live_cells must be" },
    { "limits.live_cells = nan", "live_cells must be" },
    { "limits.live_cells = 2020-01-01", "live_cells must be" },
    { "limits.store_mb = 9223372036854775807", "store_mb must be" },
    { "\n# caf\xE9", ":2: this is not UTF-8" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (CribSettings) settings = load_settings ("toolcrib.toml", cases[i][0]);

      assert_contains (settings->error, cases[i][1]);
      g_assert_cmpint (settings->limits.live_cells, ==, 64);
    }
}

static void
test_dangling_symlink (void)
{
  g_autoptr (CribSettings) settings = load_settings ("other", "");
  const char *path = "toolcrib.toml";

  g_assert_no_errno (symlink ("real.toml", path));
  g_assert_true (crib_settings_refresh (settings));
  assert_contains (settings->error, "links to a missing file");

  write_file ("real.toml", "policy.deny = ['a']");
  g_assert_true (crib_settings_refresh (settings));
  g_assert_null (settings->error);
  g_assert_cmpstr (settings->policy.deny[0], ==, "a");
}

static void
test_edits_with_equal_timestamps (void)
{
  g_autoptr (CribSettings) settings = load_settings ("toolcrib.toml", "");

  for (int count = 100; count < 400; count++)
    {
      g_autofree char *text = g_strdup_printf ("limits.live_cells = %d", count);

      write_file ("toolcrib.toml", text);
      g_assert_true (crib_settings_refresh (settings));
      g_assert_cmpint (settings->limits.live_cells, ==, count);
      g_assert_false (crib_settings_refresh (settings));
    }
}

static void
test_xsettings_values (void)
{
  g_autoptr (CribSettings) settings =
    load_settings ("xsettings.toml", "[appearance]\nother.key = 1\n"
                                     "[tools]\npi-tool-search.tools = ['a']\n"
                                     "[tools.pi-code-mode]\nenabled = false\ntools = []\n"
                                     "defaultExecYieldMs = 60000\nnewer = 1\n");

  g_assert_cmpstr (settings->xsettings_error, ==, nullptr);
  g_assert_cmpstrv (settings->deferred_tools, ((const char *[]){ "a", nullptr }));
  g_assert_null (settings->placed_tools[0]);
  g_assert_false (settings->code_mode_enabled);
  g_assert_cmpint (settings->exec_yield_ms, ==, 60000);
  g_assert_cmpint (settings->wait_yield_ms, ==, 10000);
}

static void
test_xsettings_errors (void)
{
  static const char *const cases[][2] = {
    { "[tools", "Could not load xsettings.toml: " },
    { "[tools]\npi-code-mode.enabled = 'false'", ":2: enabled must be true or false" },
    { "pi-code-mode.enabled = false", "under [tools]" },
    { "[tools]\n\"pi-code-mode.enabled\" = false", "no quotes around the key" },
    { "[tools]\npi-code-mode.enable = false", ":2: unknown key enable (did you mean enabled?)" },
    { "[tools.pi-code-mode]\ndefault_exec_yield_ms = 1", "mean defaultExecYieldMs" },
    { "[tools]\npi-tool-search.tool = ['a']", "mean tools" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (CribSettings) settings = load_settings ("xsettings.toml", cases[i][0]);

      assert_contains (settings->xsettings_error, cases[i][1]);
      g_assert_true (settings->code_mode_enabled);
      g_assert_null (settings->error);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, nullptr);
  add_temp_directory_test ("/settings/defaults", test_defaults);
  add_temp_directory_test ("/settings/toolcrib-values", test_toolcrib_values);
  add_temp_directory_test ("/settings/toolcrib-errors", test_toolcrib_errors);
  add_temp_directory_test ("/settings/dangling-symlink", test_dangling_symlink);
  add_temp_directory_test ("/settings/edits-with-equal-timestamps",
                           test_edits_with_equal_timestamps);
  add_temp_directory_test ("/settings/xsettings-values", test_xsettings_values);
  add_temp_directory_test ("/settings/xsettings-errors", test_xsettings_errors);
  return g_test_run ();
}
