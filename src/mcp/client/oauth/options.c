#include "mcp/client/oauth/options.h"

CribOAuthOptions *
crib_oauth_options_new (void)
{
  CribOAuthOptions *options = g_rc_box_new0 (CribOAuthOptions);

  options->strings = g_string_chunk_new (256);
  return options;
}

CribOAuthOptions *
crib_oauth_options_ref (CribOAuthOptions *options)
{
  return g_rc_box_acquire (options);
}

static void
clear_options (gpointer options)
{
  g_string_chunk_free (((CribOAuthOptions *) options)->strings);
}

void
crib_oauth_options_unref (CribOAuthOptions *options)
{
  g_rc_box_release_full (options, clear_options);
}
