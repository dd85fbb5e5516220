#include "frontend/cli/setup/record.h"

#include "base/error.h"
#include "config/toml.h"

#include <errno.h>
#include <unistd.h>

constexpr int RECORD_VERSION = 1;

struct CribSetupRecord
{
  const CribSetup *setup;
  char *path;
  json_object *json; /* has no members if the record is empty */
};

static json_object *
get_changes (const CribSetupRecord *record)
{
  return crib_json_get (record->json, "changes", json_type_array);
}

static json_object *
get_change (const CribSetupRecord *record, gsize index)
{
  return json_object_array_get_idx (get_changes (record), index);
}

static gsize
count_changes (const CribSetupRecord *record)
{
  return crib_json_get_array_length (get_changes (record));
}

static GStrv
dup_key (json_object *change)
{
  return crib_toml_dup_strings (json_object_object_get (change, "key"));
}

/* Returns the entry of the server that @change moved, or nullptr for another change. */
static json_object *
get_moved_entry (json_object *change)
{
  return json_object_object_get (change, "new") == nullptr ? json_object_object_get (change, "old")
                                                           : nullptr;
}

static bool
is_valid (const CribSetupRecord *record)
{
  for (gsize i = 0; i < count_changes (record); i++)
    {
      g_auto (GStrv) key = dup_key (get_change (record, i));

      if (key == nullptr || key[0] == nullptr)
        return false;
    }
  return get_changes (record) != nullptr
         && crib_json_get (record->json, "hashes", json_type_array) != nullptr
         && json_object_get_int (crib_json_get (record->json, "version", json_type_int))
              == RECORD_VERSION;
}

CribSetupRecord *
crib_setup_record_load (const CribSetup *setup, GError **error)
{
  g_autoptr (CribSetupRecord) record = g_new0 (CribSetupRecord, 1);

  record->setup = setup;
  record->path = g_build_filename (setup->directory, "record.json", nullptr);
  record->json = crib_document_load ((CribDocument){ record->path }, error);
  if (record->json == nullptr)
    return nullptr;
  if (!g_file_test (record->path, G_FILE_TEST_EXISTS) || is_valid (record))
    return g_steal_pointer (&record);
  crib_set_error_invalid (error, "%s is not a record of version %d. Use the toolcrib that wrote it",
                          record->path, RECORD_VERSION);
  return nullptr;
}

void
crib_setup_record_free (CribSetupRecord *record)
{
  g_free (record->path);
  json_object_put (record->json);
  g_free (record);
}

bool
crib_setup_record_is_empty (const CribSetupRecord *record)
{
  return get_changes (record) == nullptr;
}

json_object *
crib_setup_record_dup_servers (const CribSetupRecord *record, const char *project)
{
  json_object *servers = json_object_new_object ();

  for (gsize i = 0; i < count_changes (record); i++)
    {
      json_object *entry = get_moved_entry (get_change (record, i));
      g_auto (GStrv) key = dup_key (get_change (record, i));

      if (entry != nullptr
          && g_strcmp0 (g_str_equal (key[0], "projects") ? key[1] : nullptr, project) == 0)
        json_object_object_add (servers, key[g_strv_length (key) - 1], json_object_get (entry));
    }
  return servers;
}

json_object *
crib_setup_record_list_entries (const CribSetupRecord *record)
{
  json_object *entries = json_object_new_array ();

  for (gsize i = 0; i < count_changes (record); i++)
    if (get_moved_entry (get_change (record, i)) != nullptr)
      json_object_array_add (entries, json_object_get (get_moved_entry (get_change (record, i))));
  return entries;
}

static char *
dup_hash (CribSpan text)
{
  return g_compute_checksum_for_data (G_CHECKSUM_SHA256, (const guchar *) text.data, text.length);
}

static bool
has_hash (const CribSetupRecord *record, CribSpan text)
{
  g_autofree char *hash = dup_hash (text);

  return crib_document_contains_string (json_object_object_get (record->json, "hashes"), hash);
}

static void
add_hash (CribSetupRecord *record, CribSpan text)
{
  g_autofree char *hash = dup_hash (text);

  crib_document_add_string (json_object_object_get (record->json, "hashes"), hash);
}

/* Returns the array @current without the elements that only @new has, compared with @old. */
static json_object *
remove_added_elements (json_object *current, json_object *old, json_object *new)
{
  json_object *array = crib_document_copy (current, json_type_array);

  for (gsize i = json_object_array_length (array); i-- > 0;)
    if (crib_document_contains_string (new, crib_document_get_element (array, i))
        && !crib_document_contains_string (old, crib_document_get_element (array, i)))
      json_object_array_del_idx (array, i, 1);
  return array;
}

static bool
restore_server (CribDocument document, GString *text, GStrv key, json_object *entry, GError **error)
{
  g_auto (GStrv) names = crib_document_list_names (entry);

  /* Key by key, TOML gets a table header. */
  if (document.syntax != CRIB_SYNTAX_TOML)
    return crib_document_edit (document, text, key, entry, error);
  for (GStrv name = names; *name != nullptr; name++)
    {
      g_auto (GStrv) member_key = crib_document_extend_key (key, *name);

      if (!crib_document_edit (document, text, member_key, json_object_object_get (entry, *name),
                               error))
        return false;
    }
  return true;
}

/* A value that the user has set since is kept. */
static bool
revert_change (CribDocument document,
               GString *text,
               json_object *settings,
               json_object *change,
               GError **error)
{
  g_auto (GStrv) key = dup_key (change);
  json_object *old = json_object_object_get (change, "old");
  json_object *new = json_object_object_get (change, "new");
  json_object *current = crib_document_find (settings, key);

  if (get_moved_entry (change) != nullptr)
    return current != nullptr || restore_server (document, text, key, old, error);
  if (new == nullptr || json_object_equal (current, new))
    return crib_document_edit (document, text, key, old, error);
  if (!json_object_is_type (current, json_type_array))
    return true;

  g_autoptr (json_object) array = remove_added_elements (current, old, new);
  return json_object_equal (array, current)
         || crib_document_edit (document, text, key, array, error);
}

GString *
crib_setup_record_revert (const CribSetupRecord *record,
                          CribSpan current,
                          bool *was_absent,
                          GError **error)
{
  const char *original = crib_json_get_string (record->json, "original");
  bool is_unedited = has_hash (record, current);

  *was_absent = is_unedited && original == nullptr;
  if (is_unedited)
    {
      gsize length;
      g_autofree guchar *bytes = g_base64_decode (original ?: "", &length);

      return g_string_new_len ((const char *) bytes, (gssize) length);
    }

  CribDocument document = crib_setup_get_document (record->setup);
  g_autoptr (GString) text = g_string_new_len (current.data, (gssize) current.length);
  g_autoptr (json_object) settings = crib_document_parse (document, current, error);

  if (settings == nullptr)
    return nullptr;
  for (gsize i = 0; i < count_changes (record); i++)
    if (!revert_change (document, text, settings, get_change (record, i), error))
      return nullptr;
  return g_steal_pointer (&text);
}

/* Makes @current, which has edits of the user's, the base of the record. The moved servers stay in
 * it. If there are none, the earlier changes count as the user's.
 */
static bool
reset_original (CribSetupRecord *record, CribSpan current, GError **error)
{
  g_autoptr (json_object) entries = crib_setup_record_list_entries (record);
  bool was_absent;

  json_object_object_add (record->json, "version", json_object_new_int (RECORD_VERSION));
  crib_json_set_string (record->json, "path", record->setup->path);
  json_object_object_add (record->json, "hashes", json_object_new_array ());
  json_object_object_del (record->json, "original");
  if (json_object_array_length (entries) == 0)
    json_object_object_add (record->json, "changes", json_object_new_array ());

  g_autoptr (GString) original = crib_setup_record_revert (record, current, &was_absent, error);
  if (original == nullptr)
    return false;

  g_autofree char *base64 = g_base64_encode ((const guchar *) original->str, original->len);
  if (current.data != nullptr || original->len > 0)
    crib_json_set_string (record->json, "original", base64);
  add_hash (record, crib_span_from_gstring (original));
  return true;
}

/* Returns the borrowed change whose key is the first @length parts of @key, or nullptr. */
static json_object *
find_change (const CribSetupRecord *record, GStrv key, guint length)
{
  for (gsize i = 0; i < count_changes (record); i++)
    {
      g_auto (GStrv) other = dup_key (get_change (record, i));
      guint equal_count = 0;

      while (equal_count < length && g_strcmp0 (key[equal_count], other[equal_count]) == 0)
        equal_count++;
      if (equal_count == length && other[length] == nullptr)
        return get_change (record, i);
    }
  return nullptr;
}

static json_object *
append_change (CribSetupRecord *record, GStrv key, guint length)
{
  json_object *change = json_object_new_object (), *parts = json_object_new_array ();

  for (guint i = 0; i < length; i++)
    json_object_array_add (parts, json_object_new_string (key[i]));
  json_object_object_add (change, "key", parts);
  json_object_array_add (get_changes (record), change);
  return change;
}

static void
add_change (CribSetupRecord *record, const CribSetupChange *planned)
{
  GStrv key = planned->key;
  guint length = g_strv_length (key);
  g_auto (GStrv) parent_key = g_strdupv (key);
  json_object *settings = record->setup->settings;
  json_object *old = crib_document_find (settings, key);

  /* An entry that setup created is removed as a whole. */
  g_clear_pointer (&parent_key[length - 1], g_free);
  if (find_change (record, key, length - 1) != nullptr)
    return;
  if (crib_document_find (settings, parent_key) == nullptr)
    {
      append_change (record, key, length - 1);
      return;
    }

  json_object *change = find_change (record, key, length);
  bool is_first = change == nullptr;

  if (is_first)
    change = append_change (record, key, length);
  if (old != nullptr && (is_first || planned->value == nullptr))
    json_object_object_add (change, "old", json_object_get (old));
  if (planned->value != nullptr)
    json_object_object_add (change, "new", json_object_get (planned->value));
}

bool
crib_setup_record_save (CribSetupRecord *record, CribSpan before, CribSpan after, GError **error)
{
  if (!has_hash (record, before) && !reset_original (record, before, error))
    return false;
  for (guint i = 0; i < record->setup->changes->len; i++)
    add_change (record, record->setup->changes->pdata[i]);
  add_hash (record, before);
  add_hash (record, after);
  return crib_document_write (record->path, crib_json_print_pretty (record->json), error);
}

bool
crib_setup_record_delete (const CribSetupRecord *record, GError **error)
{
  return unlink (record->path) == 0 || errno == ENOENT
         || crib_set_error_failed (error, "%s cannot be deleted: %s", record->path,
                                   g_strerror (errno));
}
