#include "frontend/cli/setup/plan.h"

#include "base/path.h"

static void
change_free (gpointer data)
{
  CribSetupChange *change = data;

  g_strfreev (change->key);
  json_object_put (change->value);
  g_free (change);
}

char *
crib_setup_dup_directory (const char *parent, const char *prefix, const char *owner)
{
  g_autofree char *hash = g_compute_checksum_for_string (G_CHECKSUM_SHA256, owner, -1);

  return g_strdup_printf ("%s/%s-%.12s", parent, prefix, hash);
}

CribSetup *
crib_setup_new (CribCli *cli, const CribDialect *dialect)
{
  CribSetup *setup = g_new (CribSetup, 1);

  *setup = (CribSetup){
    cli,
    dialect,
    crib_path_dup_agent_dir (cli->agent_dir),
    .changes = g_ptr_array_new_with_free_func (change_free),
    .files = json_object_new_object (),
    .notes = g_ptr_array_new_null_terminated (1, g_free, true),
  };

  g_autofree char *parent = g_build_filename (setup->agent_dir, "toolcrib-setup", nullptr);
  setup->path = crib_dialect_dup_settings_path (dialect, setup->agent_dir);
  setup->directory = crib_setup_dup_directory (parent, dialect->name, setup->path);
  return setup;
}

void
crib_setup_free (CribSetup *setup)
{
  g_free (setup->agent_dir);
  g_free (setup->path);
  g_free (setup->directory);
  json_object_put (setup->settings);
  g_ptr_array_unref (setup->changes);
  json_object_put (setup->files);
  g_ptr_array_unref (setup->notes);
  g_free (setup);
}

CribDocument
crib_setup_get_document (const CribSetup *setup)
{
  return (CribDocument){ setup->path, setup->dialect->syntax };
}

GStrv
crib_setup_dup_server_key (const CribSetup *setup, const char *project, const char *name)
{
  g_auto (GStrv) key = crib_dialect_dup_container_key (setup->dialect, setup->settings, project);

  return crib_document_extend_key (key, name);
}

json_object *
crib_setup_get_servers (const CribSetup *setup, const char *project)
{
  g_auto (GStrv) key = crib_dialect_dup_container_key (setup->dialect, setup->settings, project);

  return crib_document_find (setup->settings, key);
}

void
crib_setup_set_value (CribSetup *setup, GStrv key, json_object *value)
{
  if (json_object_equal (crib_document_find (setup->settings, key), value))
    return;

  CribSetupChange *change = g_new (CribSetupChange, 1);
  *change = (CribSetupChange){ g_strdupv (key), json_object_get (value) };
  g_ptr_array_add (setup->changes, change);
}

void
crib_setup_add_note (CribSetup *setup, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_ptr_array_add (setup->notes, g_strdup_vprintf (format, args));
  va_end (args);
}

bool
crib_setup_apply_changes (const CribSetup *setup, GString *text, GError **error)
{
  for (guint i = 0; i < setup->changes->len; i++)
    {
      const CribSetupChange *change = setup->changes->pdata[i];

      if (!crib_document_edit (crib_setup_get_document (setup), text, change->key, change->value,
                               error))
        return false;
    }
  return true;
}
