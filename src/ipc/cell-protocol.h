/* cell-protocol.h: the frames between the host and a worker, over the worker's standard input.
 *
 * The worker sends READY, the host sends RUN, and the worker sends frames until END. It then
 * creates a new realm and sends READY again. The host may send RUN first, in which case READY may
 * be omitted. Heads and bodies are UTF-8.
 */
#pragma once

#include "base/script-constants.h"

/* From the host. */
typedef enum : guint8
{
  CRIB_HOST_RUN, /* id: bytes free in the store; head: {inputs, hasModels, tools: names known to
                  * exist}, and for a saved script {isSavedScript, input}; body: the script */
  CRIB_HOST_RESPONSE, /* id: the request's; flags: a CribValueKind; head: an error's details */
  CRIB_HOST_CHUNK,    /* id: the request's; body: a prefix of the next RESPONSE's body */
} CribHostFrame;

#define CRIB_RUN_GUARD_REGEX 1

/* From the worker. The prelude gets these numbers by name, as `native.frames`. */
#define CRIB_WORKER_FRAMES(X)                                                                      \
  X (READY)  /* a realm is prepared */                                                             \
  X (BROKEN) /* body: the reason why it cannot run cells; flags: below */                          \
  X (AWAKE)  /* the script has started, or a timer has woken it */                                 \
  X (TEXT)   /* body: an item of output */                                                         \
  X (IMAGE)  /* body: base64 */                                                                    \
  X (NOTIFY) /* body: the text */                                                                  \
  X (YIELD)                                                                                        \
  X (END) /* flags: below; a failure has body: message, head: stack, id: a syntax error's line */  \
  X (STORE) /* head: the key as a JSON string; body: JSON, or empty to delete; id: 0 if it fits */ \
                                                                                                   \
  /* Requests. Each has an id and gets one RESPONSE. flags: the CribValueKind of the body. */      \
  X (LOAD)      /* head: the key as a JSON string */                                               \
  X (ZONE)      /* head: "UNIX_SECONDS IANA_NAME"; gets {start, end, offset} in ms, or null */     \
  X (CALL)      /* head: a tool's name; body: its input */                                         \
  X (HAS)       /* head: a member of `tools`; gets a tool's name, or whether it is a namespace */  \
  X (ARITY)     /* head: a tool's name; gets true if it is variadic, else a remedy or "" */        \
  X (RETURN)    /* body: the result of a saved script */                                           \
  X (WARN)      /* head: a line for the cell's last reply */                                       \
  X (NAMES)     /* of all tools */                                                                 \
  X (SUMMARIES) /* for ALL_TOOLS */                                                                \
  X (SEARCH)    /* head: a namespace, or nothing; body: {query, limit} */                          \
  X (DESCRIBE)  /* head: a tool's name */                                                          \
  X (NAMESPACE) /* head: a namespace's name */                                                     \
  X (API)       /* as SEARCH, or only a head: a name or a query */                                 \
  X (RECALL)    /* head: a cell's id, or nothing */

typedef enum : guint8
{
#define X(name) CRIB_WORKER_##name,
  CRIB_WORKER_FRAMES (X)
#undef X
} CribWorkerFrame;

#define CRIB_BROKEN_SANDBOX 1 /* the seccomp filter could not be installed */

#define CRIB_END_FAILED 1
#define CRIB_END_BUSY 2       /* by exit(): the script may still be running */
#define CRIB_END_TIMERS 4     /* timers were pending */
#define CRIB_END_UNHANDLED 8  /* the failure is a promise rejection that has no handler */
#define CRIB_END_CODE_SHIFT 4 /* the remaining bits are a CribScriptErrorCode */

#define CRIB_MAX_OPEN_REQUESTS 100000

/* The bytes charged for a store entry in addition to its key and value. */
#define CRIB_STORE_OVERHEAD 64
