/* vent: appends one timestamped entry to VENT.md in the working directory. */
#include "common/input.h"
#include "common/text-utils.h"
#include "common/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOG_PATH "VENT.md"
#define HEADING "# VENT\n\nFriction that keeps coming back in this project's workflow.\n\n"

/* Returns the text to write between a log of @size bytes and a new entry. */
static const char *
get_entry_separator (int fd, off_t size)
{
  char tail[2] = { 0 };

  if (size == 0)
    return HEADING;
  if (pread (fd, tail, sizeof tail, size - 2) < 0 || tail[1] != '\n')
    return "\n\n";
  return tail[0] == '\n' ? "" : "\n";
}

/* An exclusive lock serializes concurrent calls, and a failed write is rolled back. */
static bool
append_entry_with_lock (int fd, const char *entry, GError **error)
{
  struct stat info;

  if (flock (fd, LOCK_EX) != 0 || fstat (fd, &info) != 0)
    return tool_fail_errno (error, LOG_PATH);
  if (!S_ISREG (info.st_mode))
    return crib_set_error_failed (error, LOG_PATH " is not a regular file");

  g_autofree char *text = g_strconcat (get_entry_separator (fd, info.st_size), entry, nullptr);
  errno = ENOSPC; /* reported after a short write */
  if (write (fd, text, strlen (text)) == (gssize) strlen (text))
    return true;

  tool_fail_errno (error, LOG_PATH);
  if (ftruncate (fd, info.st_size) != 0)
    g_prefix_error (error, "the entry is partially written: ");
  return false;
}

static bool
append_entry (const char *entry, GError **error)
{
  /* O_NOFOLLOW: in a cloned project, the log could be a symbolic link to any of the user's files.
   */
  int fd = open (LOG_PATH, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);

  if (fd < 0)
    return errno == ELOOP
             ? crib_set_error_failed (error, LOG_PATH " is a symbolic link; make it a regular file")
             : tool_fail_errno (error, LOG_PATH);

  bool appended = append_entry_with_lock (fd, entry, error);
  close (fd);
  return appended;
}

static bool
run_vent (char **argv, GString *output, GError **error)
{
  const char *thought = nullptr;
  const char *trigger = "";
  const InputField fields[] = {
    { "thought", .text = &thought, .required = true },
    { "trigger", .text = &trigger },
    { nullptr },
  };
  g_autoptr (json_object) input = input_read (fields, error);

  if (input == nullptr)
    return false;

  g_autoptr (GDateTime) now = g_date_time_new_now_local ();
  g_autofree char *timestamp = g_date_time_format (now, "%y-%m-%d %H:%M");
  g_autofree char *title = text_collapse_whitespace (g_strdup (trigger));
  g_autofree char *entry =
    g_strdup_printf ("## %s%s%s\n\n%s\n", timestamp, *title ? " — " : "", title, thought);

  g_string_append_printf (output, "Appended vent entry to " LOG_PATH " (%s).", timestamp);
  return append_entry (entry, error);
}

int
main (int argc, char **argv)
{
  return tool_main ("vent", run_vent, argv);
}
