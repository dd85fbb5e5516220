/* tls.h: the TLS backend and the certificate authorities of the HTTP client.
 *
 * Debian's GIO and GnuTLS have Debian's paths compiled in. The bundle (scripts/bundle) carries them
 * to other systems, where those paths are missing or hold modules for another version of GLib.
 */
#pragma once

#include <libsoup/soup.h>

/* In the bundle, makes GIO load the bundle's modules and none of the system's. Otherwise does
 * nothing. GIO scans for modules once, so call this before its first network operation.
 */
void crib_tls_load_bundled_modules (void);

/* Makes @session trust the certificate authorities in the file SSL_CERT_FILE, or else the system's.
 * Returns false with @error set if that file cannot be loaded, or the system has none.
 */
[[nodiscard]] bool crib_tls_load_authorities (SoupSession *session, GError **error);
