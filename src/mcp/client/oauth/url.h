/* url.h: the checks of URLs that OAuth requires, and form encoding. */
#pragma once

#include <glib.h>

/* Returns nullptr unless @url, which may be nullptr, is an absolute http or https URL in printable
 * ASCII, without a space, backslash or fragment. Percent-encoding is preserved.
 */
[[nodiscard]] GUri *crib_url_parse (const char *url);

/* Whether the host is localhost, 127.0.0.1 or [::1]. */
bool crib_url_is_loopback (GUri *uri);

/* Whether @url is valid and uses HTTPS, or is a loopback URL and @allows_loopback is set. */
bool crib_url_is_secure (const char *url, bool allows_loopback);

bool crib_url_has_same_origin (GUri *a, GUri *b);

/* Returns the origin of @uri, followed by @path. */
[[nodiscard]] char *crib_url_dup_with_path (GUri *uri, const char *path);

/* Returns the path of @uri without a final slash. */
[[nodiscard]] char *crib_url_dup_trimmed_path (GUri *uri);

/* Appends `name=value`, after `&` unless @form is empty. A nullptr @value appends nothing. */
void crib_form_append (GString *form, const char *name, const char *value);
