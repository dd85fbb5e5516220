/* realm.h: the globals and event loop of one cell. No two cells share a realm. */
#pragma once

#include "worker/engine.h"
#include "worker/frame-reader.h"
#include "worker/frame-writer.h"

typedef struct CribRealm CribRealm;

/* Only one realm may exist at a time. Fails if the engine cannot run the prelude. */
[[nodiscard]] CribRealm *crib_realm_new (CribFrameReader *reader,
                                         CribFrameWriter *writer,
                                         GError **error);
void crib_realm_free (CribRealm *realm);

/* Runs prelude/warmup.js, with no effect that the host or a script can observe. */
void crib_realm_warm_up (CribRealm *realm);

/* Runs the script of the RUN frame @run, and returns when END has been sent. */
void crib_realm_run_cell (CribRealm *realm, const CribFrame *run);
