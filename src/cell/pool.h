/* pool.h: idle workers, each of which prepares a realm for the next cell. */
#pragma once

#include "cell/worker.h"

typedef struct CribPool CribPool;

/* The first runs the installed toolcrib-cell, and the second takes the path @program. */
[[nodiscard]] CribPool *crib_pool_new (void);
[[nodiscard]] CribPool *crib_pool_new_take_program (char *program);
void crib_pool_free (CribPool *pool);

/* Starts a worker in advance. With @keep_spare, the pool replaces workers that leave it. */
void crib_pool_prestart_worker (CribPool *pool, bool keep_spare);

/* Returns the best prepared worker that uses little of @memory_limit, or else a new one. The caller
 * sets its handler, and frees or returns it. A worker that has run a cell of one @client is never
 * given to another, since an engine exploit could outlive its realm.
 */
[[nodiscard]] CribWorker *crib_pool_take_worker (CribPool *pool,
                                                 gconstpointer client,
                                                 gsize memory_limit,
                                                 GError **error);

/* Takes a worker that has sent END. If @is_busy, its script may still be running, and it is killed
 * unless it sends READY within a grace period.
 */
void crib_pool_return_worker (CribPool *pool,
                              CribWorker *worker,
                              gconstpointer client,
                              bool is_busy);
