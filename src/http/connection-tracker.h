/* connection-tracker.h: keeps libsoup from reusing a connection that has been idle for a second.
 *
 * A POST that races with the server's keep-alive timeout fails, and cannot be retried, since it may
 * have run. Timeouts of 2 and 5 s are common. libsoup's own idle timer cannot enforce the limit: if
 * it expires as a request takes the connection, that request never completes.
 */
#pragma once

#include <libsoup/soup.h>

/* Call it just before @message is sent. Shuts down each connection that has been idle too long, and
 * counts the connection that @message gets as busy until crib_connection_tracker_release().
 */
void crib_connection_tracker_add (SoupMessage *message);

/* Call it at least once, when @message has ended or is abandoned. */
void crib_connection_tracker_release (SoupMessage *message);
