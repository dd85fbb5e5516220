#include "herdr.h"

#include "common/tool.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

constexpr int TIMEOUT_S = 10;
constexpr int MAX_RESPONSE_MB = 16;

static bool
connect_to_herdr (int fd, GError **error)
{
  const char *path = g_getenv ("HERDR_SOCKET_PATH");
  const struct timeval timeout = { .tv_sec = TIMEOUT_S };
  struct sockaddr_un address = { .sun_family = AF_UNIX };

  if (path == nullptr || *path == '\0')
    return crib_set_error_failed (error,
                                  "HERDR_SOCKET_PATH is not set; start this agent inside Herdr");
  if (g_strlcpy (address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
    return crib_set_error_failed (error, "HERDR_SOCKET_PATH is too long for a socket: %s", path);
  if (setsockopt (fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0
      || connect (fd, (struct sockaddr *) &address, sizeof address) != 0)
    return crib_set_error_failed (error, "cannot connect to Herdr at %s: %s", path,
                                  g_strerror (errno));
  return true;
}

static bool
send_line (int fd, const char *method, json_object *params, GError **error)
{
  g_autoptr (json_object) request = json_object_new_object ();
  g_autofree char *uuid = g_uuid_string_random ();
  g_autofree char *id = g_strconcat ("herdr-agent:", uuid, nullptr);

  crib_json_set_string (request, "id", id);
  crib_json_set_string (request, "method", method);
  json_object_object_add (request, "params", json_object_get (params));

  g_autofree char *line = g_strconcat (crib_json_print (request), "\n", nullptr);
  return send (fd, line, strlen (line), MSG_NOSIGNAL) == (gssize) strlen (line)
         || crib_set_error_failed (error, "could not send the %s request to Herdr", method);
}

static json_object *
receive_line (int fd, const char *method, GError **error)
{
  const gint64 deadline = g_get_monotonic_time () + TIMEOUT_S * G_TIME_SPAN_SECOND;
  g_autoptr (GString) line = g_string_new (nullptr);

  while (line->len <= (gsize) MAX_RESPONSE_MB << 20)
    {
      gint64 remaining_ms = (deadline - g_get_monotonic_time ()) / G_TIME_SPAN_MILLISECOND;
      char buffer[65536];

      if (remaining_ms <= 0 || g_poll (&(GPollFD){ fd, G_IO_IN }, 1, (int) remaining_ms) <= 0)
        {
          crib_set_error_failed (error, "Herdr's %s request timed out after %d s", method,
                                 TIMEOUT_S);
          return nullptr;
        }

      gssize length = read (fd, buffer, sizeof buffer);
      if (length <= 0)
        {
          crib_set_error_failed (error, "Herdr closed the connection before its response to %s",
                                 method);
          return nullptr;
        }

      const char *end = memchr (buffer, '\n', (gsize) length);
      g_string_append_len (line, buffer, end != nullptr ? end - buffer : length);
      if (end != nullptr)
        {
          json_object *response = crib_json_parse (crib_span_from_gstring (line), error);

          if (response == nullptr)
            g_prefix_error (error, "Herdr's response to %s is not JSON: ", method);
          return response;
        }
    }
  crib_set_error_failed (error, "Herdr's response to %s is larger than %d MB", method,
                         MAX_RESPONSE_MB);
  return nullptr;
}

json_object *
herdr_request (const char *method, json_object *params, const char *member_name, GError **error)
{
  int fd = socket (AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  g_autoptr (json_object) response = nullptr;

  if (connect_to_herdr (fd, error) && send_line (fd, method, params, error))
    response = receive_line (fd, method, error);
  close (fd);
  json_object_put (params);
  if (response == nullptr)
    return nullptr;

  json_object *error_object = json_object_object_get (response, "error");
  const char *message = crib_json_get_string (error_object, "message");
  json_object *result = crib_json_get (response, "result", json_type_object);

  if (member_name != nullptr)
    result = crib_json_get (result, member_name, json_type_object);
  if (message == nullptr)
    message = crib_json_print (error_object);
  if (g_strcmp0 (crib_json_get_string (error_object, "code"), "agent_not_found") == 0)
    g_set_error_literal (error, HERDR_ERROR, HERDR_ERROR_AGENT_NOT_FOUND, message);
  else if (error_object != nullptr)
    crib_set_error_failed (error, "%s", message);
  else if (result == nullptr)
    crib_set_error_failed (error, "Herdr's response to %s has no %s", method,
                           member_name != nullptr ? member_name : "result");
  else
    return json_object_get (result);
  return nullptr;
}
