/* toolcrib-reaper: terminates the process groups that remain when the host exits, even by SIGKILL.
 */
#include "os/reaper-protocol.h"

#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

constexpr int GRACE_MS = 300;
constexpr int POLL_INTERVAL_MS = 5;

/* Returns true, which removes @group from its table, if it no longer exists. */
static gboolean
signal_group (gpointer group, gpointer unused, gpointer signal_number)
{
  return kill (-GPOINTER_TO_INT (group), GPOINTER_TO_INT (signal_number)) != 0;
}

static void
signal_groups (GHashTable *groups, int signal_number)
{
  g_hash_table_foreach_remove (groups, signal_group, GINT_TO_POINTER (signal_number));
}

static void
wait_for_groups (GHashTable *groups, int timeout_ms)
{
  for (int waited = 0; waited < timeout_ms && g_hash_table_size (groups) > 0;
       waited += POLL_INTERVAL_MS)
    {
      g_usleep (POLL_INTERVAL_MS * G_TIME_SPAN_MILLISECOND);
      signal_groups (groups, 0);
    }
}

static void
terminate_groups (GHashTable *groups)
{
  signal_groups (groups, SIGTERM);
  wait_for_groups (groups, GRACE_MS);
  signal_groups (groups, SIGKILL);
}

/* Adds the group of each process whose standard output is the pipe with @inode. */
static void
add_groups_by_stdout (GHashTable *groups, guint32 inode)
{
  g_autofree char *pipe_name = g_strdup_printf ("pipe:[%u]", inode);
  g_autoptr (GDir) processes = g_dir_open ("/proc", 0, nullptr);

  for (const char *name; processes != nullptr && (name = g_dir_read_name (processes)) != nullptr;)
    {
      g_autofree char *path = g_strdup_printf ("/proc/%s/fd/1", name);
      g_autofree char *target = g_file_read_link (path, nullptr);
      GPid group =
        g_strcmp0 (target, pipe_name) == 0 ? getpgid ((GPid) strtol (name, nullptr, 10)) : -1;

      if (group > 1)
        g_hash_table_add (groups, GINT_TO_POINTER (group));
    }
}

/* After an upgrade in place, the host may be of another version. Its bytes must not be taken for a
 * group id: kill(-1) would signal every process.
 */
static bool
is_valid_message (CribReaperMessage message)
{
  return message.type == CRIB_REAPER_SPAWNING
         || (message.type <= CRIB_REAPER_UNREGISTER && (GPid) message.value > 1);
}

int
main (void)
{
  g_autoptr (GHashTable) groups = g_hash_table_new (nullptr, nullptr);
  g_autoptr (GHashTable) delayed_groups = g_hash_table_new (nullptr, nullptr);
  CribReaperMessage message;
  guint32 unregistered_inode = 0;

  /* A signal that terminates the host may be sent to this process too. */
  signal (SIGHUP, SIG_IGN);
  signal (SIGINT, SIG_IGN);
  signal (SIGTERM, SIG_IGN);

  while (fread (&message, sizeof message, 1, stdin) == 1)
    {
      gpointer group = GUINT_TO_POINTER (message.value);

      if (!is_valid_message (message))
        return EXIT_FAILURE;
      unregistered_inode = message.type == CRIB_REAPER_SPAWNING ? message.value : 0;
      if (message.type == CRIB_REAPER_SPAWNING)
        continue;
      g_hash_table_remove (groups, group);
      g_hash_table_remove (delayed_groups, group);
      if (message.type != CRIB_REAPER_UNREGISTER)
        g_hash_table_add (message.type == CRIB_REAPER_DELAY ? delayed_groups : groups, group);
    }

  /* The child held a copy of the socket until it had its own group and standard output. */
  if (unregistered_inode != 0)
    add_groups_by_stdout (groups, unregistered_inode);

  terminate_groups (groups);
  wait_for_groups (delayed_groups, CRIB_STOP_DELAY_MS);
  terminate_groups (delayed_groups);
  return EXIT_SUCCESS;
}
