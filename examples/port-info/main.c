/* port_info: lists the listeners and connections on a local port, with their owning processes. */
#include "common/result.h"
#include "common/tool.h"
#include "process.h"
#include "sockets.h"

constexpr guint MAX_ENDPOINTS = 25;
constexpr guint MAX_OWNERS = 8;
constexpr gsize MIN_STRING_LENGTH = 64; /* the length of a container id */

static bool
parse_port (char **argv, guint64 *port, GError **error)
{
  const char *text = g_strv_length (argv) == 2 ? g_strstrip (argv[1]) : "";

  if (*text == '\0' || text[strspn (text, "0123456789")] != '\0')
    return crib_set_error_invalid (error, "input must be a port number");
  return g_ascii_string_to_unsigned (text, 10, 1, G_MAXUINT16, port, nullptr)
         || crib_set_error_invalid (error, "port must be between 1 and 65535");
}

static json_object *
describe_socket (const char *proc, const Socket *socket, guint max_owner_count)
{
  json_object *endpoint = json_object_new_object ();
  const SocketAddress *remote = &socket->remote;
  g_autofree char *inode = g_strdup_printf ("%" G_GUINT64_FORMAT, socket->inode);

  crib_json_set_string (endpoint, "protocol", socket->protocol);
  crib_json_set_string (endpoint, "local_address", socket->local.address);
  result_set_integer (endpoint, "local_port", socket->local.port);
  json_object_object_add (endpoint, "remote_address",
                          remote->is_unset ? nullptr : json_object_new_string (remote->address));
  json_object_object_add (endpoint, "remote_port",
                          remote->is_unset ? nullptr : json_object_new_int64 (remote->port));
  crib_json_set_string (endpoint, "state", socket->state);
  result_set_integer (endpoint, "uid", socket->uid);
  crib_json_set_string (endpoint, "inode", inode);

  json_object *owners = result_add_array (endpoint, "owners");
  for (guint i = 0; i < MIN (socket->owners->len, max_owner_count); i++)
    json_object_array_add (owners,
                           process_describe (proc, g_array_index (socket->owners, GPid, i)));
  return endpoint;
}

/* Sets or replaces `listeners` and `connections` in @report. Returns whether a socket has more than
 * @max_owner_count owners.
 */
static bool
set_endpoints (json_object *report, const char *proc, GArray *sockets, guint max_owner_count)
{
  json_object *listeners = result_add_array (report, "listeners");
  json_object *connections = result_add_array (report, "connections");
  bool owners_omitted = false;

  for (guint i = 0; i < sockets->len; i++)
    {
      const Socket *socket = &g_array_index (sockets, Socket, i);

      json_object_array_add (socket->is_listener ? listeners : connections,
                             describe_socket (proc, socket, max_owner_count));
      owners_omitted |= socket->owners->len > max_owner_count;
    }
  return owners_omitted;
}

/* To stay within the output limit, reduces the owner count first and then truncates strings. */
static void
fill_report (json_object *report, const char *proc, GArray *sockets, GPtrArray *diagnostics)
{
  guint max_owner_count = MAX_OWNERS;
  bool owners_omitted = set_endpoints (report, proc, sockets, max_owner_count);

  while (max_owner_count > 1 && !result_is_within_limit (crib_json_print_pretty (report)))
    {
      max_owner_count /= 2;
      owners_omitted = set_endpoints (report, proc, sockets, max_owner_count);
    }
  if (owners_omitted)
    g_ptr_array_add (diagnostics,
                     g_strdup_printf ("Owners truncated to %u per endpoint.", max_owner_count));
  if (result_truncate (report, crib_json_print_pretty, MIN_STRING_LENGTH))
    g_ptr_array_add (diagnostics, g_strdup ("Details truncated to fit the output limit."));

  json_object *diagnostic_array = result_add_array (report, "diagnostics");
  for (guint i = 0; i < diagnostics->len; i++)
    json_object_array_add (diagnostic_array, json_object_new_string (diagnostics->pdata[i]));
}

static bool
run_port_info (char **argv, GString *output, GError **error)
{
  const char *mount = g_getenv ("TOOLCRIB_PROC_DIR");
  const char *proc = mount != nullptr ? mount : "/proc";
  g_autoptr (GPtrArray) diagnostics = g_ptr_array_new_with_free_func (g_free);
  guint64 port = 0;

  if (!parse_port (argv, &port, error))
    return false;

  g_autoptr (GArray) sockets = sockets_read (proc, (guint) port, diagnostics, error);
  if (sockets == nullptr)
    return false;
  if (sockets->len > MAX_ENDPOINTS)
    {
      g_array_set_size (sockets, MAX_ENDPOINTS);
      g_ptr_array_add (diagnostics,
                       g_strdup_printf ("Results truncated to %u endpoints.", MAX_ENDPOINTS));
    }
  sockets_find_owners (proc, sockets, diagnostics);

  g_autoptr (json_object) report = json_object_new_object ();
  result_set_integer (report, "port", (gint64) port);
  crib_json_set_string (report, "platform", "linux");
  fill_report (report, proc, sockets, diagnostics);
  g_string_append (output, crib_json_print_pretty (report));
  return true;
}

int
main (int argc, char **argv)
{
  return tool_main ("port_info", run_port_info, argv);
}
