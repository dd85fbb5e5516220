#include "cell/pool.h"

#include "ipc/cell-protocol.h"
#include "os/install-directory.h"
#include "os/resource-usage.h"

static constexpr guint MAX_IDLE_WORKERS = 2; /* one runs a cell while the other prepares a realm */
static constexpr guint SURPLUS_TIMEOUT_MS = 200;
static constexpr guint BUSY_GRACE_MS = 20;

/* The garbage collector rarely releases pages. A worker above the soft limit is warm, so it is kept
 * until it has been idle for IDLE_TIMEOUT_MS.
 */
static constexpr gsize MIN_REUSE_LIMIT_BYTES = 16 << 20;
static constexpr gsize IDLE_SOFT_LIMIT_BYTES = 48 << 20;
static constexpr gsize IDLE_HARD_LIMIT_BYTES = 128 << 20;
static constexpr guint IDLE_TIMEOUT_MS = 5000;

/* Spawning a spare worker slows a running cell, so it is delayed from the cell's start or end. */
static constexpr guint SPARE_DELAY_FROM_START_MS = 200;
static constexpr guint SPARE_DELAY_FROM_END_MS = 3;

/* In ascending order of preference. A BUSY worker is never taken. */
typedef enum : guint8
{
  BUSY,
  STARTING,
  PREPARING,
  READY
} SlotState;

typedef struct
{
  CribPool *pool;
  CribWorker *worker;
  SlotState state;
  gconstpointer client; /* whose cells it has run, or nullptr */
  gsize memory_bytes;   /* sampled at READY */
  guint evict_timer;
} Slot;

struct CribPool
{
  CribWorkerSpawner *spawner;
  GQueue slots; /* newest first */
  bool keep_spare;
  guint target_count; /* of idle workers, when spare_timer fires */
  guint spare_timer, surplus_timer;
};

static CribWorker *
remove_slot (Slot *slot)
{
  CribWorker *worker = slot->worker;

  g_queue_remove (&slot->pool->slots, slot);
  g_clear_handle_id (&slot->evict_timer, g_source_remove);
  g_free (slot);
  return worker;
}

static void
on_spare_timeout (gpointer data)
{
  CribPool *pool = data;

  pool->spare_timer = 0;
  if (pool->slots.length < pool->target_count)
    crib_pool_prestart_worker (pool, true);
}

static void
schedule_spare (CribPool *pool, guint target_count, guint delay_ms)
{
  g_clear_handle_id (&pool->spare_timer, g_source_remove);
  pool->target_count = target_count;
  if (pool->keep_spare && pool->slots.length < target_count)
    pool->spare_timer = g_timeout_add_once (delay_ms, on_spare_timeout, pool);
}

static void
evict_slot (gpointer data)
{
  Slot *slot = data;
  CribPool *pool = slot->pool;
  bool has_started = slot->state != STARTING;

  crib_worker_free (remove_slot (slot));
  if (has_started) /* otherwise each replacement would fail to start too */
    schedule_spare (pool, MAX_IDLE_WORKERS, SPARE_DELAY_FROM_END_MS);
}

static void
on_frame (const CribFrame *frame, gpointer data)
{
  Slot *slot = data;

  slot->memory_bytes = crib_resource_usage_get_memory (crib_worker_get_pid (slot->worker));
  if (frame->type != CRIB_WORKER_READY || slot->state == READY
      || slot->memory_bytes > IDLE_HARD_LIMIT_BYTES)
    {
      evict_slot (slot);
      return;
    }
  slot->state = READY;
  g_clear_handle_id (&slot->evict_timer, g_source_remove);
  if (slot->memory_bytes > IDLE_SOFT_LIMIT_BYTES)
    slot->evict_timer = g_timeout_add_once (IDLE_TIMEOUT_MS, evict_slot, slot);
}

static void
on_oversize (const CribFrame *frame, gpointer slot)
{
  evict_slot (slot);
}

static void
on_lost (const GError *error, gpointer slot)
{
  evict_slot (slot);
}

static void
on_surplus_timeout (gpointer data)
{
  CribPool *pool = data;

  pool->surplus_timer = 0;
  while (pool->slots.length > MAX_IDLE_WORKERS)
    evict_slot (g_queue_peek_tail (&pool->slots));
}

static void
add_slot (CribPool *pool, CribWorker *worker, SlotState state, gconstpointer client)
{
  static const CribWorkerHandler handler = { on_frame, on_oversize, on_lost };
  Slot *slot = g_new (Slot, 1);

  *slot = (Slot){ pool, worker, state, client };
  crib_worker_set_handler (worker, &handler, slot);
  g_queue_push_head (&pool->slots, slot);
  if (state == BUSY)
    slot->evict_timer = g_timeout_add_once (BUSY_GRACE_MS, evict_slot, slot);
  if (pool->slots.length > MAX_IDLE_WORKERS && pool->surplus_timer == 0)
    pool->surplus_timer = g_timeout_add_once (SURPLUS_TIMEOUT_MS, on_surplus_timeout, pool);
}

CribPool *
crib_pool_new_take_program (char *program)
{
  return g_memdup2 (&(CribPool){ .spawner = crib_worker_spawner_new (program) }, sizeof (CribPool));
}

CribPool *
crib_pool_new (void)
{
  return crib_pool_new_take_program (crib_install_directory_dup_path (CRIB_WORKER_PROGRAM));
}

void
crib_pool_free (CribPool *pool)
{
  while (!g_queue_is_empty (&pool->slots))
    crib_worker_free (remove_slot (g_queue_peek_head (&pool->slots)));
  g_clear_handle_id (&pool->spare_timer, g_source_remove);
  g_clear_handle_id (&pool->surplus_timer, g_source_remove);
  crib_worker_spawner_free (pool->spawner);
  g_free (pool);
}

void
crib_pool_prestart_worker (CribPool *pool, bool keep_spare)
{
  /* A spawn error recurs for the next cell, which reports it. */
  CribWorker *worker = crib_worker_new (pool->spawner, nullptr);

  pool->keep_spare = keep_spare;
  if (worker != nullptr)
    add_slot (pool, worker, STARTING, nullptr);
}

static Slot *
find_best_slot (CribPool *pool, gconstpointer client)
{
  Slot *best = nullptr;

  for (GList *link = pool->slots.head; link != nullptr; link = link->next)
    {
      Slot *slot = link->data;

      if ((slot->client == nullptr || slot->client == client)
          && slot->state > (best != nullptr ? best->state : BUSY))
        best = slot;
    }
  return best;
}

static gsize
get_memory_bytes (Slot *slot)
{
  return slot->state == PREPARING
           ? crib_resource_usage_get_memory (crib_worker_get_pid (slot->worker))
           : slot->memory_bytes;
}

CribWorker *
crib_pool_take_worker (CribPool *pool, gconstpointer client, gsize memory_limit, GError **error)
{
  /* Memory retained from earlier cells counts toward @memory_limit. */
  gsize max_bytes = CLAMP (memory_limit / 8, MIN_REUSE_LIMIT_BYTES, IDLE_HARD_LIMIT_BYTES);
  Slot *best;

  while ((best = find_best_slot (pool, client)) != nullptr && get_memory_bytes (best) > max_bytes)
    evict_slot (best);

  CribWorker *worker =
    best != nullptr ? remove_slot (best) : crib_worker_new (pool->spawner, error);
  schedule_spare (pool, 1, SPARE_DELAY_FROM_START_MS);
  return worker;
}

void
crib_pool_return_worker (CribPool *pool, CribWorker *worker, gconstpointer client, bool is_busy)
{
  add_slot (pool, worker, is_busy ? BUSY : PREPARING, client);
  schedule_spare (pool, MAX_IDLE_WORKERS, SPARE_DELAY_FROM_END_MS);
}
