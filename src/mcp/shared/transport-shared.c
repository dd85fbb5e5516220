#include "mcp/shared/transport-shared.h"

#include "base/error.h"
#include "base/json-span.h"
#include "mcp/protocol/line-framing.h"
#include "os/child.h"
#include "os/install-directory.h"
#include "os/private-socket.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr guint CONNECT_RETRY_DELAY_MS = 5;
constexpr gsize METHOD_SEARCH_BYTES = 128;
constexpr int SOCKET_NAME_LENGTH = 40;

typedef struct
{
  CribTransport base;
  GVariant *settings;
  char *socket_path;
  CribLineStream *lines;  /* nullptr unless it is connected */
  GString *first_request; /* `initialize`, while connect_timer runs */
  guint connect_timer;
  bool has_received_line; /* on this connection */
} SharedTransport;

static void
reset_connection (CribTransport *transport)
{
  SharedTransport *self = (SharedTransport *) transport;

  g_clear_pointer (&self->lines, crib_line_stream_free);
  g_clear_handle_id (&self->connect_timer, g_source_remove);
  self->has_received_line = false;
  if (self->first_request != nullptr)
    g_string_free (g_steal_pointer (&self->first_request), true);
}

static void
report_closed (CribTransport *transport, CribMcpErrorCode code, const char *message)
{
  reset_connection (transport);
  transport->handler->on_closed (&(CribMcpResponse){ code, .message = message }, transport->data);
}

/* A holder of another version exits without a response. */
static void
on_closed (gpointer data)
{
  report_closed (data, CRIB_MCP_ERROR_INTERRUPTED,
                 ((SharedTransport *) data)->has_received_line
                   ? "was stopped, because its " CRIB_HOLDER_PROGRAM " process exited"
                   : "could not be shared: its " CRIB_HOLDER_PROGRAM
                     " process exited. If toolcrib was upgraded, restart the agent");
}

static void
on_overflow (CribSpan head, CribSpan tail, gpointer data)
{
  report_closed (data, CRIB_MCP_ERROR_TOO_LARGE, CRIB_TRANSPORT_TOO_LARGE->message);
}

/* Returns 0 if @object has no integer @key. */
static gint64
get_integer_member (CribSpan object, const char *key)
{
  gint64 value;

  return crib_json_span_get_integer (crib_json_span_get_member (object, key), &value) ? value : 0;
}

static void
on_line (CribSpan line, gpointer data)
{
  CribTransport *transport = data;
  CribSpan head = { line.data, MIN (line.length, METHOD_SEARCH_BYTES) };
  CribSpan method = crib_json_span_get_member (head, "method");

  ((SharedTransport *) transport)->has_received_line = true;
  if (!crib_json_span_equals_string (method, CRIB_HOLDER_FAILED_METHOD))
    {
      transport->handler->on_message (
        line, method.data != nullptr ? get_integer_member (line, CRIB_HOLDER_RELATED_ID_KEY) : 0,
        transport->data);
      return;
    }

  CribSpan params = crib_json_span_get_member (line, "params");
  g_autofree char *message =
    crib_json_span_dup_string (crib_json_span_get_member (params, "message"));
  CribMcpResponse failure = { (CribMcpErrorCode) get_integer_member (params, "code"),
                              .message = message };
  transport->handler->on_failed (get_integer_member (params, "requestId"), &failure,
                                 transport->data);
}

static void
on_holder_exited (CribChild *child, int status, gpointer data)
{
  crib_child_release (child);
}

/* The holder is not registered with the reaper, since it must outlive this process. */
static bool
spawn_holder (int listen_fd, gpointer data, GError **error)
{
  SharedTransport *self = data;
  g_autofree char *path = crib_install_directory_dup_path (CRIB_HOLDER_PROGRAM);
  g_autoptr (GVariant) input =
    g_variant_ref_sink (g_variant_new ("(^ayv)", self->socket_path, self->settings));
  g_auto (GStrv) envp = g_environ_unsetenv (g_get_environ (), "TOOLCRIB_TOKEN");
  gsize size = g_variant_get_size (input);
  int input_fd = memfd_create ("settings", MFD_CLOEXEC);
  CribSpawnOptions options = {
    .argv = (const char *[]){ path, CRIB_VERSION, nullptr },
    .envp = (const char *const *) envp,
    .cwd = "/",
    .stdio = { input_fd, listen_fd, -1 },
  };
  GPid pid = 0;
  int error_number =
    input_fd >= 0 && write (input_fd, g_variant_get_data (input), size) == (gssize) size
      ? crib_spawn_process (&options, &pid)
      : errno;

  if (input_fd >= 0)
    close (input_fd);
  if (pid == 0)
    return crib_set_error (error, CRIB_ERROR_INSTALLATION, "%s: %s", path,
                           g_strerror (error_number));
  return crib_child_adopt (pid, on_holder_exited, nullptr, error) != nullptr;
}

static void
connect_to_holder (gpointer data)
{
  static const CribLineStreamHandler handler = { on_line, on_overflow, on_closed };
  SharedTransport *self = data;
  g_autoptr (GError) error = nullptr;
  int fd = crib_private_socket_connect (self->socket_path, spawn_holder, self, &error);

  self->connect_timer = 0;
  if (fd >= 0)
    {
      self->lines = crib_line_stream_new (fd, fd, CRIB_HOLDER_MAX_LINE_BYTES, &handler, self);
      crib_line_stream_write (self->lines, g_steal_pointer (&self->first_request));
    }
  else if (error == nullptr)
    self->connect_timer = g_timeout_add_once (CONNECT_RETRY_DELAY_MS, connect_to_holder, self);
  else
    {
      g_autofree char *message = g_strconcat ("could not be shared: ", error->message, nullptr);

      report_closed (&self->base, CRIB_MCP_ERROR_NOT_SENT, message);
    }
}

static void
send_message (CribTransport *transport, GString *json, const CribEnvelope *envelope)
{
  SharedTransport *self = (SharedTransport *) transport;

  if (self->lines != nullptr)
    crib_line_stream_write (self->lines, json);
  else if (g_strcmp0 (envelope->method, "initialize") == 0)
    {
      reset_connection (transport);
      self->first_request = json;
      self->connect_timer = g_timeout_add_once (0, connect_to_holder, self);
    }
  else
    g_string_free (json, true);
}

static void
free_transport (CribTransport *transport)
{
  SharedTransport *self = (SharedTransport *) transport;

  reset_connection (transport);
  g_variant_unref (self->settings);
  g_free (self->socket_path);
  g_free (self);
}

/* The name also covers the build, so that versions run side by side, and the host and namespaces,
 * so that a session in a container or sandbox uses no server outside it.
 */
static char *
dup_socket_path (const CribHolderSettings *identity)
{
  static const char *const namespaces[] = { "/proc/self/ns/mnt", "/proc/self/ns/net",
                                            "/proc/self/ns/user" };
  g_autoptr (GVariant) variant = g_variant_ref_sink (crib_holder_settings_serialize (identity));
  g_autofree char *program = crib_install_directory_dup_path (CRIB_HOLDER_PROGRAM);
  g_autoptr (GString) key = g_string_new (nullptr);
  struct stat status = {};

  stat (program, &status);
  g_string_printf (key, "%s %s %ju %jd %s", CRIB_VERSION, program, (uintmax_t) status.st_ino,
                   (intmax_t) status.st_mtime, g_get_host_name ());
  for (gsize i = 0; i < G_N_ELEMENTS (namespaces); i++)
    if (stat (namespaces[i], &status) == 0)
      g_string_append_printf (key, " %ju", (uintmax_t) status.st_ino);

  g_autofree char *hash =
    g_compute_hmac_for_data (G_CHECKSUM_SHA256, (const guchar *) key->str, key->len,
                             g_variant_get_data (variant), g_variant_get_size (variant));
  return g_strdup_printf ("%s/toolcrib/shared/%.*s", g_get_user_runtime_dir (), SOCKET_NAME_LENGTH,
                          hash);
}

CribTransport *
crib_transport_new_shared (const CribHolderSettings *settings, const CribHolderSettings *identity)
{
  static const CribTransportClass class = {
    .send_message = send_message,
    .reset_connection = reset_connection,
    .free = free_transport,
  };
  SharedTransport *self = g_new (SharedTransport, 1);

  *self = (SharedTransport){ { &class },
                             g_variant_ref_sink (crib_holder_settings_serialize (settings)),
                             dup_socket_path (identity) };
  return &self->base;
}
