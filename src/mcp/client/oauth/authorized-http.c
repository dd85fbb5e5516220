#include "mcp/client/oauth/authorized-http.h"

#include "mcp/client/oauth/challenge.h"

struct CribAuthorizedHttp
{
  CribAuthorizer *authorizer;
  CribHttpRequest request; /* owns its strings and body */
  const CribHttpHandler *handler;
  gpointer data;

  CribHttp *http;
  char *authorization; /* the header value of the current attempt, or nullptr */
  bool was_rejected;
  CribRefreshWaiter waiter;
};

static void on_head (CribHttp *http, guint status, gpointer data);

static void
on_data (CribSpan chunk, gpointer data)
{
  CribAuthorizedHttp *self = data;

  self->handler->on_data (chunk, self->data);
}

static void
on_end (const GError *error, gpointer data)
{
  CribAuthorizedHttp *self = data;

  self->handler->on_end (error, self->data);
}

static bool
start_attempt (CribAuthorizedHttp *self, GError **error)
{
  static const CribHttpHandler handler = { on_head, on_data, on_end };
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  CribHttpRequest request = self->request;

  if (request.headers != nullptr)
    g_strv_builder_addv (builder, (const char **) request.headers);
  if (self->authorization != nullptr)
    g_strv_builder_add_many (builder, "Authorization", self->authorization, nullptr);

  g_auto (GStrv) headers = g_strv_builder_end (builder);
  request.headers = (const char *const *) headers;
  self->http = crib_http_start (&request, &handler, self, error);
  return self->http != nullptr;
}

/* Returns whether the token has changed. */
static bool
reload_token (CribAuthorizedHttp *self)
{
  g_autofree char *previous = self->authorization;

  self->authorization = crib_authorizer_dup_header (self->authorizer);
  return g_strcmp0 (previous, self->authorization) != 0;
}

/* If an early refresh fails, the old token may still be valid. */
static void
on_refreshed (const GError *refresh_error, gpointer data)
{
  CribAuthorizedHttp *self = data;
  g_autoptr (GError) error = nullptr;

  reload_token (self);
  if (refresh_error != nullptr && self->was_rejected)
    on_end (refresh_error, self);
  else if (!start_attempt (self, &error))
    on_end (error, self);
}

/* Returns false if there is no other token to try. Otherwise @self may have been freed. */
static bool
retry_with_new_token (CribAuthorizedHttp *self)
{
  bool has_changed = reload_token (self);

  if (self->was_rejected || (!has_changed && !crib_authorizer_can_refresh (self->authorizer)))
    return false;
  self->was_rejected = true;
  g_clear_pointer (&self->http, crib_http_free);
  if (has_changed)
    on_refreshed (nullptr, self);
  else
    crib_authorizer_await_refresh (self->authorizer, &self->waiter);
  return true;
}

static void
on_head (CribHttp *http, guint status, gpointer data)
{
  CribAuthorizedHttp *self = data;

  if (self->authorizer != nullptr && (status == 401 || status == 403))
    {
      const char *header = crib_http_get_header_list (http, "WWW-Authenticate");
      g_auto (CribChallenge) challenge = crib_challenge_parse (header);

      if (status == 401 && !crib_challenge_is_step_up (&challenge) && retry_with_new_token (self))
        return;
      if (status == 401 || crib_challenge_is_step_up (&challenge))
        crib_authorizer_record_challenge (self->authorizer, header);
    }
  self->handler->on_head (http, status, self->data);
}

CribAuthorizedHttp *
crib_authorized_http_start (CribAuthorizer *authorizer,
                            const CribHttpRequest *request,
                            const CribHttpHandler *handler,
                            gpointer data,
                            GError **error)
{
  CribAuthorizedHttp *self = g_new (CribAuthorizedHttp, 1);

  *self =
    (CribAuthorizedHttp){ nullptr, *request, handler, data, .waiter = { on_refreshed, self } };
  self->request.method = g_strdup (request->method);
  self->request.url = g_strdup (request->url);
  self->request.headers = (const char *const *) g_strdupv ((GStrv) request->headers);
  if (request->body != nullptr)
    g_bytes_ref (request->body);
  if (authorizer != nullptr)
    {
      self->authorizer = crib_authorizer_ref (authorizer);
      reload_token (self);
    }

  if (authorizer != nullptr && crib_authorizer_can_refresh (authorizer)
      && crib_authorizer_is_expiring (authorizer))
    crib_authorizer_await_refresh (authorizer, &self->waiter);
  else if (!start_attempt (self, error))
    g_clear_pointer (&self, crib_authorized_http_free);
  return self;
}

void
crib_authorized_http_free (CribAuthorizedHttp *self)
{
  if (self->authorizer != nullptr)
    crib_authorizer_cancel_wait (self->authorizer, &self->waiter);
  g_clear_pointer (&self->authorizer, crib_authorizer_unref);
  g_clear_pointer (&self->http, crib_http_free);
  g_free ((char *) self->request.method);
  g_free ((char *) self->request.url);
  g_strfreev ((GStrv) self->request.headers);
  g_bytes_unref (self->request.body);
  g_free (self->authorization);
  g_free (self);
}
