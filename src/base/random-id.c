#include "base/random-id.h"

#include <unistd.h>

char *
crib_random_id_new (gsize length)
{
  static const char alphabet[] = "abcdefghijkmnpqrstuvwxyz23456789"; /* no confusable characters */
  char *id = g_malloc0 (length + 1);

  if (getentropy (id, length) != 0)
    g_error ("getentropy() failed");
  for (gsize i = 0; i < length; i++)
    id[i] = alphabet[(guchar) id[i] % (sizeof alphabet - 1)];
  return id;
}
