#include "runtime/discovery.h"

constexpr gint64 DEADLINE_US = 6 * G_TIME_SPAN_SECOND;

struct CribDiscovery
{
  CribSourceRegistry *registry;
  CribCatalogSearch *search;
  GQueue waits;
  gint64 deadline; /* for the servers that are starting; 0 if none is */
};

struct CribDiscoveryWait
{
  CribDiscovery *discovery;
  char *name;
  CribDiscoveryWaitMode mode;
  CribDiscoveryWait **handle;
  GDestroyNotify on_ready;
  gpointer data;
  bool awaits_servers;
  guint timer;
  GList link; /* in `waits` */
};

CribDiscovery *
crib_discovery_new (CribSourceRegistry *registry, CribCatalogSearch *search)
{
  return g_memdup2 (&(CribDiscovery){ registry, search }, sizeof (CribDiscovery));
}

void
crib_discovery_free (CribDiscovery *discovery)
{
  g_free (discovery);
}

static bool
is_pending (CribDiscovery *discovery, const char *name)
{
  g_autoptr (GPtrArray) groups = crib_source_registry_list_pending (discovery->registry, name);

  if (name == nullptr && groups->len == 0)
    discovery->deadline = 0;
  return groups->len > 0;
}

/* Returns the remaining timeout in microseconds, or -1 for no timeout. */
static gint64
get_server_delay (CribDiscovery *discovery, const char *name, CribDiscoveryWaitMode mode)
{
  gint64 now = g_get_monotonic_time ();

  if (!is_pending (discovery, name))
    return 0;
  if (mode == CRIB_WAIT_UNTIL_COMPLETE)
    return -1;
  if (discovery->deadline == 0)
    discovery->deadline = now + DEADLINE_US;
  return MAX (discovery->deadline - now, 0);
}

/* Returns the remaining delay in microseconds. Also starts indexing, if @mode is for a search. */
static gint64
get_search_delay (CribDiscovery *discovery, CribDiscoveryWaitMode mode)
{
  if (mode != CRIB_WAIT_FOR_SEARCH && mode != CRIB_WAIT_FOR_EMBEDDINGS)
    return 0;
  return crib_catalog_search_get_delay (discovery->search, mode == CRIB_WAIT_FOR_EMBEDDINGS);
}

void
crib_discovery_wait_cancel (CribDiscoveryWait *wait)
{
  g_queue_unlink (&wait->discovery->waits, &wait->link);
  g_clear_handle_id (&wait->timer, g_source_remove);
  g_free (wait->name);
  g_free (wait);
}

static void
on_timeout (gpointer data)
{
  CribDiscoveryWait *wait = data, copy = *wait;
  gint64 delay = get_search_delay (wait->discovery, wait->mode);

  wait->awaits_servers = false;
  wait->timer = delay > 0 ? g_timeout_add_once ((guint) (delay / 1000), on_timeout, wait) : 0;
  if (delay > 0)
    return;
  crib_discovery_wait_cancel (wait);
  if (copy.handle != nullptr)
    *copy.handle = nullptr;
  if (copy.on_ready != nullptr)
    copy.on_ready (copy.data);
}

void
crib_discovery_update_waits (CribDiscovery *discovery)
{
  for (GList *link = discovery->waits.head; link != nullptr; link = link->next)
    {
      CribDiscoveryWait *wait = link->data;

      if (wait->awaits_servers && is_pending (discovery, wait->name))
        continue;
      g_clear_handle_id (&wait->timer, g_source_remove);
      wait->timer = g_timeout_add_once (0, on_timeout, wait);
    }
}

CribDiscoveryWait *
crib_discovery_start_wait (CribDiscovery *discovery,
                           const char *name,
                           CribDiscoveryWaitMode mode,
                           CribDiscoveryWait **handle,
                           GDestroyNotify on_ready,
                           gpointer data)
{
  if (name == nullptr && (mode == CRIB_WAIT_FOR_SEARCH || mode == CRIB_WAIT_FOR_EMBEDDINGS))
    crib_source_registry_refresh_list (discovery->registry, CRIB_MCP_LIST_TOOLS);

  gint64 server_delay = get_server_delay (discovery, name, mode);
  gint64 search_delay = get_search_delay (discovery, mode);
  gint64 delay = server_delay ?: search_delay;

  if (delay == 0)
    return nullptr;

  CribDiscoveryWait *wait = g_new (CribDiscoveryWait, 1);
  *wait = (CribDiscoveryWait){ discovery,
                               g_strdup (name),
                               mode,
                               handle,
                               on_ready,
                               data,
                               .awaits_servers = server_delay != 0,
                               .link.data = wait };
  g_queue_push_tail_link (&discovery->waits, &wait->link);
  if (delay > 0)
    wait->timer = g_timeout_add_once ((guint) (delay / 1000), on_timeout, wait);
  return wait;
}

char *
crib_discovery_describe_pending (CribDiscovery *discovery)
{
  g_autoptr (GPtrArray) groups = crib_source_registry_list_pending (discovery->registry, nullptr);

  if (groups->len == 0)
    return nullptr;

  g_autofree char *names = g_strjoinv (", ", (GStrv) groups->pdata);
  return g_strdup_printf ("Still starting, so not searched or listed yet: %s. Try again shortly.",
                          names);
}
