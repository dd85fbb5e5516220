#include "mcp/shared/holder-protocol.h"

GVariant *
crib_holder_settings_serialize (const CribHolderSettings *settings)
{
  return g_variant_new ("(^aay^aay^ay^ay^ayuut)", settings->argv, settings->envp, settings->cwd,
                        settings->roots, settings->revision, settings->timeout_ms,
                        settings->startup_timeout_ms, settings->max_message_bytes);
}

CribHolderSettings
crib_holder_settings_deserialize (GVariant *variant)
{
  CribHolderSettings settings;

  g_variant_get (variant, "(^a&ay^a&ay^&ay^&ay^&ayuut)", &settings.argv, &settings.envp,
                 &settings.cwd, &settings.roots, &settings.revision, &settings.timeout_ms,
                 &settings.startup_timeout_ms, &settings.max_message_bytes);
  return settings;
}
