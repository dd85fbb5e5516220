/* cookie-jar.h: the cookies of one server, with which a load balancer routes a session.
 *
 * All of a jar's requests go to one origin, so `Domain` and `Path` do not apply.
 */
#pragma once

#include <glib.h>

typedef struct CribCookieJar CribCookieJar;

[[nodiscard]] CribCookieJar *crib_cookie_jar_new (void);
void crib_cookie_jar_free (CribCookieJar *jar);

/* @set_cookie is a response's Set-Cookie headers, joined by commas, or nullptr. */
void crib_cookie_jar_store (CribCookieJar *jar, const char *set_cookie);

/* Adds the name and value pairs of @headers, which may be nullptr, to @builder, and then a Cookie
 * header that extends the one in @headers.
 */
void crib_cookie_jar_add_headers (CribCookieJar *jar,
                                  GStrvBuilder *builder,
                                  const char *const *headers);
