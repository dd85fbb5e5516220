#include "process.h"

#include "common/result.h"
#include "common/text-utils.h"

#include <pwd.h>

constexpr gsize MAX_STRING_LENGTH = 512;

/* The inspected process controls @text, so it may be invalid UTF-8 of any length. */
static void
set_text (json_object *object, const char *name, const char *text)
{
  if (text == nullptr || *text == '\0')
    return;

  g_autofree char *valid = g_utf8_make_valid (text, -1);
  g_autofree char *truncated = text_dup_prefix (valid, MAX_STRING_LENGTH, "…");
  crib_json_set_string (object, name, truncated);
}

static void
set_link_target (json_object *object, const char *name, const char *directory, const char *link)
{
  g_autofree char *path = g_build_filename (directory, link, nullptr);
  g_autofree char *target = g_file_read_link (path, nullptr);

  set_text (object, name, target);
}

/* Returns the file's content with each NUL replaced by a space, or "" if it is unreadable. */
static char *
read_file (const char *directory, const char *name)
{
  g_autofree char *path = g_build_filename (directory, name, nullptr);
  char *text = nullptr;
  gsize length = 0;

  if (!g_file_get_contents (path, &text, &length, nullptr))
    return g_strdup ("");
  for (gsize i = 0; i < length; i++)
    if (text[i] == '\0')
      text[i] = ' ';
  return g_strchomp (text);
}

/* Returns the first integer after @label in the /proc/PID/status text @status, or -1. */
static gint64
parse_status_field (const char *status, const char *label)
{
  const char *cursor = strstr (status, label);

  return cursor != nullptr ? g_ascii_strtoll (cursor + strlen (label), nullptr, 10) : -1;
}

static void
set_user (json_object *object, gint64 uid)
{
  if (uid < 0)
    return;

  const struct passwd *account = getpwuid ((uid_t) uid);
  g_autofree char *number = g_strdup_printf ("%u", (guint) uid);
  set_text (object, "user", account != nullptr ? account->pw_name : number);
}

/* Sets the fields common to an owner and its parent. Returns the parent's PID. */
static GPid
set_identity (json_object *object, const char *directory, GPid pid)
{
  g_autofree char *status = read_file (directory, "status");
  g_autofree char *command = read_file (directory, "cmdline");

  result_set_integer (object, "pid", pid);
  set_user (object, parse_status_field (status, "\nUid:"));
  set_text (object, "command", command);
  set_link_target (object, "executable", directory, "exe");
  return (GPid) parse_status_field (status, "\nPPid:");
}

static void
set_container (json_object *owner,
               const char *cgroup,
               const char *cgroup_prefix,
               const char *runtime)
{
  for (const char *cursor = cgroup; (cursor = strstr (cursor, cgroup_prefix)) != nullptr;)
    {
      cursor += strlen (cgroup_prefix);

      gsize digit_count =
        *cursor == '-' || *cursor == '/' ? strspn (cursor + 1, "0123456789abcdef") : 0;
      if (digit_count >= 12 && digit_count <= 64)
        {
          json_object *container = result_add_object (owner, "container");

          crib_json_set_string (container, "runtime", runtime);
          json_object_object_add (container, "id",
                                  json_object_new_string_len (cursor + 1, (int) digit_count));
          return;
        }
    }
}

static void
set_cgroup_fields (json_object *owner, const char *directory)
{
  g_autofree char *cgroup = read_file (directory, "cgroup");
  g_auto (GStrv) parts = g_strsplit_set (cgroup, "/\n", -1);

  /* The innermost unit takes precedence: a user service is nested under user@1000.service. */
  for (GStrv part = parts; *part != nullptr; part++)
    if (g_str_has_suffix (*part, ".service"))
      set_text (owner, "service", *part);
  set_container (owner, cgroup, "docker", "docker");
  set_container (owner, cgroup, "libpod", "podman");
}

json_object *
process_describe (const char *proc, GPid pid)
{
  json_object *owner = json_object_new_object ();
  g_autofree char *directory = g_strdup_printf ("%s/%d", proc, pid);
  GPid parent = set_identity (owner, directory, pid);

  set_link_target (owner, "cwd", directory, "cwd");
  if (parent > 0)
    result_set_integer (owner, "parent_pid", parent);
  set_cgroup_fields (owner, directory);
  if (parent > 0)
    {
      g_autofree char *parent_directory = g_strdup_printf ("%s/%d", proc, parent);
      set_identity (result_add_object (owner, "parent"), parent_directory, parent);
    }
  return owner;
}
