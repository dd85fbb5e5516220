#include "sockets.h"

#include "common/tool.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

constexpr int PAGE_BYTES = 4096;
constexpr int MAX_ROW_BYTES = 512;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (DIR, closedir)

typedef struct
{
  const char *file, *protocol;
  bool is_udp;
} Table;

static const Table tables[] = {
  { "tcp", "tcp4", false },
  { "tcp6", "tcp6", false },
  { "udp", "udp4", true },
  { "udp6", "udp6", true },
};

/* Indexed by the kernel's state numbers in include/net/tcp_states.h. */
static const char *const states[] = {
  "unknown",    "established", "syn_sent",         "syn_received", "fin_wait_1",
  "fin_wait_2", "time_wait",   "closed",           "close_wait",   "last_ack",
  "listen",     "closing",     "new_syn_received",
};

enum
{
  STATE_CLOSED = 7,
  STATE_LISTEN = 10,
};

/* Column indexes in /proc/net/tcp and the other socket tables. */
enum
{
  COLUMN_LOCAL = 1,
  COLUMN_REMOTE = 2,
  COLUMN_STATE = 3,
  COLUMN_UID = 7,
  COLUMN_INODE = 9,
  COLUMN_COUNT,
};

/* @text is ADDRESS:PORT in hex. The address is one or four 32-bit words printed in host byte order,
 * so storing the parsed words restores network byte order.
 */
static SocketAddress
parse_socket_address (const char *text)
{
  const char *colon = strchrnul (text, ':');
  gsize count = MIN ((gsize) (colon - text) / 8, 4);
  guint32 words[4] = { 0 };
  SocketAddress socket_address = { .port = *colon
                                             ? (guint) g_ascii_strtoull (colon + 1, nullptr, 16)
                                             : 0 };

  for (gsize i = 0; i < count * 8; i++)
    words[i / 8] = words[i / 8] << 4 | (guint32) g_ascii_xdigit_value (text[i]);
  socket_address.is_unset = (words[0] | words[1] | words[2] | words[3] | socket_address.port) == 0;
  inet_ntop (count == 1 ? AF_INET : AF_INET6, words, socket_address.address,
             sizeof socket_address.address);
  return socket_address;
}

static void
parse_row (GArray *sockets, const Table *table, char *row, const char *port_suffix)
{
  const char *columns[COLUMN_COUNT];
  char *rest = nullptr;

  for (int i = 0; i < COLUMN_COUNT; i++)
    if ((columns[i] = strtok_r (i == 0 ? row : nullptr, " ", &rest)) == nullptr
        || (i == COLUMN_LOCAL && !g_str_has_suffix (columns[i], port_suffix)))
      return;

  guint64 state = g_ascii_strtoull (columns[COLUMN_STATE], nullptr, 16);
  bool unconnected = table->is_udp && state == STATE_CLOSED;
  Socket socket = {
    .protocol = table->protocol,
    .state = unconnected ? "unconnected" : states[state < G_N_ELEMENTS (states) ? state : 0],
    .is_listener = unconnected || state == STATE_LISTEN,
    .local = parse_socket_address (columns[COLUMN_LOCAL]),
    .remote = parse_socket_address (columns[COLUMN_REMOTE]),
    .uid = (guint) g_ascii_strtoull (columns[COLUMN_UID], nullptr, 10),
    .inode = g_ascii_strtoull (columns[COLUMN_INODE], nullptr, 10),
    .owners = g_array_new (false, false, sizeof (GPid)),
  };
  g_array_append_val (sockets, socket);
}

/* The kernel returns whole rows, and less than a page only at the end of the table. A further
 * read() would rescan all hash buckets, which dominates this tool's run time.
 */
static char *
read_table (const char *path)
{
  int fd = open (path, O_RDONLY | O_CLOEXEC);

  if (fd < 0)
    return nullptr;

  GString *text = g_string_new (nullptr);
  char buffer[16 * PAGE_BYTES];
  gssize length;

  do
    {
      length = read (fd, buffer, sizeof buffer);
      g_string_append_len (text, buffer, MAX (length, 0));
    }
  while (length > PAGE_BYTES - MAX_ROW_BYTES);
  close (fd);
  return g_string_free (text, length < 0);
}

static void
clear_socket (gpointer data)
{
  g_array_unref (((Socket *) data)->owners);
}

/* Sorts listeners first, then sockets with an open descriptor, then the rest. */
static int
compare_sockets (gconstpointer a, gconstpointer b)
{
  const Socket *x = a, *y = b;

  return x->is_listener != y->is_listener ? y->is_listener - x->is_listener
                                          : (y->inode != 0) - (x->inode != 0);
}

GArray *
sockets_read (const char *proc, guint port, GPtrArray *diagnostics, GError **error)
{
  g_autoptr (GArray) sockets = g_array_new (false, false, sizeof (Socket));
  g_autofree char *port_suffix = g_strdup_printf (":%04X", port);
  bool has_readable_table = false;

  g_array_set_clear_func (sockets, clear_socket);
  for (gsize i = 0; i < G_N_ELEMENTS (tables); i++)
    {
      g_autofree char *path = g_build_filename (proc, "net", tables[i].file, nullptr);
      g_autofree char *rows = read_table (path);

      if (rows == nullptr)
        g_ptr_array_add (diagnostics, g_strdup_printf ("%s is unavailable.", path));
      has_readable_table |= rows != nullptr;
      for (char *rest = rows; rest != nullptr;)
        parse_row (sockets, &tables[i], strsep (&rest, "\n"), port_suffix);
    }
  if (!has_readable_table)
    {
      crib_set_error_failed (error, "not supported on this system: it needs Linux's %s/net", proc);
      return nullptr;
    }
  g_array_sort (sockets, compare_sockets);
  return g_steal_pointer (&sockets);
}

static void
add_owner (GArray *sockets, guint64 inode, GPid pid)
{
  for (guint i = 0; i < sockets->len; i++)
    {
      GArray *owners = g_array_index (sockets, Socket, i).owners;

      if (g_array_index (sockets, Socket, i).inode == inode
          && (owners->len == 0 || g_array_index (owners, GPid, owners->len - 1) != pid))
        g_array_append_val (owners, pid);
    }
}

/* Returns false if access to the descriptors of @pid is denied. An exited process has none. */
static bool
scan_descriptors (const char *proc, GPid pid, GArray *sockets)
{
  g_autofree char *path = g_strdup_printf ("%s/%d/fd", proc, pid);
  g_autoptr (DIR) dir = opendir (path);

  if (dir == nullptr)
    return errno != EACCES;
  for (const struct dirent *entry; (entry = readdir (dir)) != nullptr;)
    {
      char target[32] = "";

      if (entry->d_name[0] == '.')
        continue;
      if (readlinkat (dirfd (dir), entry->d_name, target, sizeof target - 1) < 0 && errno == EACCES)
        return false;
      if (g_str_has_prefix (target, "socket:["))
        add_owner (sockets, g_ascii_strtoull (target + strlen ("socket:["), nullptr, 10), pid);
    }
  return true;
}

void
sockets_find_owners (const char *proc, GArray *sockets, GPtrArray *diagnostics)
{
  g_autoptr (GDir) dir = sockets->len > 0 ? g_dir_open (proc, 0, nullptr) : nullptr;
  guint denied_count = 0;

  for (const char *entry; dir != nullptr && (entry = g_dir_read_name (dir)) != nullptr;)
    if (g_ascii_isdigit (*entry))
      denied_count +=
        !scan_descriptors (proc, (GPid) g_ascii_strtoll (entry, nullptr, 10), sockets);

  if (denied_count > 0)
    g_ptr_array_add (diagnostics,
                     g_strdup_printf ("Could not inspect file descriptors for %u process(es); "
                                      "owners that belong to other users may be missing.",
                                      denied_count));
}
