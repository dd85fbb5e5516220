#include "config/trust.h"

#include "base/error.h"
#include "base/json.h"
#include "config/cached-file.h"
#include "config/identity.h"

#include <fcntl.h>
#include <stdlib.h>

#define TOOLCRIB_FILE "toolcrib-trust.json"
#define PI_FILE "trust.json"
#define VERSION 2
#define PROJECTS "projects"
#define PRESUMED "presumed" /* optional */

/* Each maps the path of a trusted directory to its identity, and may be absent. */
#define IDENTITIES "identities"       /* for the entries of PROJECTS */
#define PI_IDENTITIES "pi_identities" /* for Pi's entries, from their first use */

#define DIRECTORY_BIRTH "directory_birth_ns"
#define REPOSITORY_BIRTH "repository_birth_ns"
#define BIRTH_LIMIT "birth_limit_ns" /* replaces both if the birth time was unavailable */

/* Allows for the coarsest timestamps of a file system, when times of two files are compared. */
constexpr gint64 TIMESTAMP_TOLERANCE_NS = 2'000'000'000;

typedef struct
{
  const char *path;
  const char *list; /* where to record `value`, or nullptr */
  const char *project;
  bool value;
  const char *identity_list; /* where to record the identity of `project`, or nullptr */
} Entry;

/* toolcrib and Pi both use a project's real path as its key. */
static char *
dup_project_key (const char *project)
{
  return realpath (project, nullptr) ?: g_canonicalize_filename (project, nullptr);
}

static bool
is_decision (json_object *value)
{
  return value == nullptr || json_object_is_type (value, json_type_boolean);
}

static bool
is_identity_record (json_object *record)
{
  if (crib_json_get (record, DIRECTORY_BIRTH, json_type_int) != nullptr)
    return crib_json_get (record, REPOSITORY_BIRTH, json_type_int) != nullptr;
  return crib_json_get (record, BIRTH_LIMIT, json_type_int) != nullptr;
}

/* Whether @list is absent, or an object whose values all satisfy @is_valid. */
static bool
is_list_of (json_object *list, bool (*is_valid) (json_object *value))
{
  if (!json_object_is_type (list, json_type_object))
    return list == nullptr;
  json_object_object_foreach (list, project, value)
    if (project == nullptr || !is_valid (value))
      return false;
  return true;
}

static bool
is_toolcrib_file_valid (json_object *root)
{
  json_object *projects = json_object_object_get (root, PROJECTS);

  return projects != nullptr && is_list_of (projects, is_decision)
         && is_list_of (json_object_object_get (root, PRESUMED), is_decision)
         && is_list_of (json_object_object_get (root, IDENTITIES), is_identity_record)
         && is_list_of (json_object_object_get (root, PI_IDENTITIES), is_identity_record);
}

/* Returns the root object. @text is absent if the file does not exist. */
static json_object *
parse_trust_file (CribSpan text, const char *path, bool is_toolcrib, GError **error)
{
  const char *empty_file =
    is_toolcrib ? "{\"version\":" G_STRINGIFY (VERSION) ",\"" PROJECTS "\":{}}" : "{}";
  g_autoptr (GError) parse_error = nullptr;
  g_autoptr (json_object) root =
    crib_json_parse (text.data != nullptr ? text : crib_span (empty_file), &parse_error);
  int version = json_object_get_int (crib_json_get (root, "version", json_type_int));

  if (root == nullptr)
    crib_set_error_invalid (error, "%s: %s. Fix or delete that file", path, parse_error->message);
  else if (is_toolcrib && version > VERSION)
    crib_set_error_invalid (error, "%s was written by a newer toolcrib. Upgrade this one", path);
  else if (is_toolcrib && version < 1)
    crib_set_error_invalid (
      error, "%s lacks \"version\": %d, without quotes or a decimal point. Fix or delete that file",
      path, VERSION);
  else if (is_toolcrib ? !is_toolcrib_file_valid (root) : !is_list_of (root, is_decision))
    crib_set_error_invalid (error, "%s is not a list of trust decisions. Fix or delete that file",
                            path);
  else
    return g_steal_pointer (&root);
  return nullptr;
}

static json_object *
load_trust_file (const char *agent_dir, bool is_toolcrib, gint64 *ctime_ns, GError **error)
{
  g_auto (CribCachedFile) file = { g_build_filename (
    agent_dir, is_toolcrib ? TOOLCRIB_FILE : PI_FILE, nullptr) };

  crib_cached_file_refresh (&file, AT_FDCWD);
  if (file.error_message != nullptr)
    {
      crib_set_error_failed (error, "%s", file.error_message);
      return nullptr;
    }
  if (ctime_ns != nullptr)
    *ctime_ns = file.snapshot.ctime_ns;
  return parse_trust_file (file.text != nullptr ? crib_span_from_bytes (file.text) : CRIB_SPAN_NONE,
                           file.path, is_toolcrib, error);
}

static void
set_list_member (json_object *root, const char *list, const char *project, json_object *value)
{
  if (json_object_object_get (root, list) == nullptr)
    json_object_object_add (root, list, json_object_new_object ());
  json_object_object_add (json_object_object_get (root, list), project, value);
}

static json_object *
get_list_member (json_object *root, const char *list, const char *project)
{
  return json_object_object_get (json_object_object_get (root, list), project);
}

static void
record_identity (json_object *root, const char *list, const char *project)
{
  CribIdentity identity = crib_identity_read (project);
  json_object *record = json_object_new_object ();

  if (identity.directory_birth_ns == 0)
    json_object_object_add (record, BIRTH_LIMIT, json_object_new_int64 (g_get_real_time () * 1000));
  else
    {
      json_object_object_add (record, DIRECTORY_BIRTH,
                              json_object_new_int64 (identity.directory_birth_ns));
      json_object_object_add (record, REPOSITORY_BIRTH,
                              json_object_new_int64 (identity.repository_birth_ns));
    }
  set_list_member (root, list, project, record);
}

/* A grant from version 1, or one added manually, has no identity: bind it to the current directory.
 */
static void
migrate_file (json_object *root)
{
  json_object_object_add (root, "version", json_object_new_int (VERSION));
  json_object_object_foreach (json_object_object_get (root, PROJECTS), project, decision)
    if (json_object_get_boolean (decision)
        && get_list_member (root, IDENTITIES, project) == nullptr)
      record_identity (root, IDENTITIES, project);
}

static GString *
add_entry (CribSpan old, gpointer data, GError **error)
{
  const Entry *entry = data;
  g_autoptr (json_object) root = parse_trust_file (old, entry->path, true, error);

  if (root == nullptr)
    return nullptr;
  if (entry->list != nullptr)
    set_list_member (root, entry->list, entry->project, json_object_new_boolean (entry->value));
  if (entry->identity_list != nullptr)
    record_identity (root, entry->identity_list, entry->project);
  migrate_file (root);

  GString *text = g_string_new (crib_json_print_pretty (root));
  return g_string_append_c (text, '\n');
}

static bool
save_entry (const char *agent_dir, Entry entry, GError **error)
{
  g_autofree char *path = g_build_filename (agent_dir, TOOLCRIB_FILE, nullptr);
  g_autofree char *key = dup_project_key (entry.project);

  if (!g_utf8_validate (key, -1, nullptr))
    return crib_set_error_invalid (error, "The project's path is not UTF-8. Rename the directory");
  entry.path = path;
  entry.project = key;
  return crib_file_rewrite (path, add_entry, &entry, error);
}

/* Whether @directory is the one that was trusted: it has the identity recorded in @list or, without
 * a record, it existed at @birth_limit_ns. Records an accepted identity that is new.
 */
static bool
verify_identity (const char *agent_dir,
                 json_object *toolcrib_file,
                 const char *list,
                 const char *directory,
                 gint64 birth_limit_ns)
{
  CribIdentity actual = crib_identity_read (directory);
  json_object *record = get_list_member (toolcrib_file, list, directory);
  json_object *directory_birth = crib_json_get (record, DIRECTORY_BIRTH, json_type_int);
  gint64 repository_birth_ns =
    json_object_get_int64 (json_object_object_get (record, REPOSITORY_BIRTH));
  bool is_same;

  if (actual.directory_birth_ns == 0)
    return true;
  if (directory_birth == nullptr)
    {
      if (record != nullptr)
        birth_limit_ns = json_object_get_int64 (json_object_object_get (record, BIRTH_LIMIT));
      is_same = actual.directory_birth_ns <= birth_limit_ns
                && (actual.repository_birth_ns <= birth_limit_ns
                    || crib_identity_is_initialized_in_place (directory));
    }
  else if (actual.directory_birth_ns != json_object_get_int64 (directory_birth))
    return false;
  else if (actual.repository_birth_ns == repository_birth_ns)
    return true;
  else
    is_same = repository_birth_ns == 0 && crib_identity_is_initialized_in_place (directory);

  /* In a read-only agent directory this fails, and the next load decides in the same way. */
  if (is_same)
    save_entry (agent_dir, (Entry){ .project = directory, .identity_list = list }, nullptr);
  return is_same;
}

/* Returns @directory or its nearest ancestor on which Pi has a decision, or nullptr. */
static char *
find_decided_directory (json_object *pi_file, const char *directory)
{
  g_autofree char *parent = g_path_get_dirname (directory);

  if (json_object_object_get (pi_file, directory) != nullptr)
    return g_strdup (directory);
  return g_str_equal (parent, directory) ? nullptr : find_decided_directory (pi_file, parent);
}

CribTrust
crib_trust_load (const char *agent_dir, const char *project, GError **error)
{
  gint64 pi_ctime_ns = 0;
  g_autoptr (json_object) pi_file = load_trust_file (agent_dir, false, &pi_ctime_ns, error);
  g_autoptr (json_object) toolcrib_file =
    pi_file != nullptr ? load_trust_file (agent_dir, true, nullptr, error) : nullptr;

  if (toolcrib_file == nullptr)
    return CRIB_TRUST_UNREADABLE;

  g_autofree char *key = dup_project_key (project);
  g_autofree char *pi_key = find_decided_directory (pi_file, key);
  json_object *decision = get_list_member (toolcrib_file, PROJECTS, key);

  if (decision != nullptr && !json_object_get_boolean (decision))
    return CRIB_TRUST_REVOKED;
  if (pi_key != nullptr && !json_object_get_boolean (json_object_object_get (pi_file, pi_key)))
    return CRIB_TRUST_REFUSED_BY_PI;

  /* Verify both grants, so that each records the identity before the directory can be replaced. */
  bool is_presumed = pi_key != nullptr
                     && json_object_get_boolean (get_list_member (toolcrib_file, PRESUMED, pi_key));
  bool is_granted_by_pi = pi_key != nullptr && !is_presumed
                          && verify_identity (agent_dir, toolcrib_file, PI_IDENTITIES, pi_key,
                                              pi_ctime_ns + TIMESTAMP_TOLERANCE_NS);
  bool is_granted_by_toolcrib =
    decision != nullptr && verify_identity (agent_dir, toolcrib_file, IDENTITIES, key, G_MAXINT64);

  if (is_granted_by_pi || is_granted_by_toolcrib)
    return CRIB_TRUST_GRANTED;
  if (pi_key != nullptr)
    return is_presumed ? CRIB_TRUST_PRESUMED : CRIB_TRUST_STALE_IN_PI;
  return decision != nullptr ? CRIB_TRUST_STALE : CRIB_TRUST_UNDECIDED;
}

bool
crib_trust_save (const char *agent_dir, const char *project, bool trusted, GError **error)
{
  Entry entry = {
    .list = PROJECTS,
    .project = project,
    .value = trusted,
    .identity_list = trusted ? IDENTITIES : nullptr,
  };

  return save_entry (agent_dir, entry, error);
}

bool
crib_trust_record_implicit_grant (const char *agent_dir, const char *project, GError **error)
{
  g_autoptr (json_object) pi_file = load_trust_file (agent_dir, false, nullptr, error);

  if (pi_file == nullptr)
    return false;

  g_autofree char *key = dup_project_key (project);
  g_autofree char *pi_key = find_decided_directory (pi_file, key);
  return pi_key != nullptr
         || save_entry (agent_dir, (Entry){ .list = PRESUMED, .project = project, .value = true },
                        error);
}
