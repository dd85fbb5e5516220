/* async-writer.h: output to a descriptor that other processes may share, without blocking the loop.
 *
 * A blocked write would stop the loop, and with it a cell's limits and the handling of signals.
 * Unlike CribPipe, a writer does not set O_NONBLOCK, which the other processes would see too.
 */
#pragma once

#include "base/span.h"

typedef struct CribAsyncWriter CribAsyncWriter;

/* How long a process that is exiting waits for a reader that makes no progress. */
constexpr int CRIB_ASYNC_WRITER_EXIT_TIMEOUT_MS = 500;

/* Borrows @fd. The optional @on_drained runs from the loop when it has written the last queued
 * byte, or a write has failed.
 */
CribAsyncWriter *crib_async_writer_new (int fd, GDestroyNotify on_drained, gpointer data);

/* Drops what is still queued. */
void crib_async_writer_free (CribAsyncWriter *writer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (CribAsyncWriter, crib_async_writer_free)

/* Queues a copy of @text for the loop to write. The caller bounds the total. */
void crib_async_writer_add (CribAsyncWriter *writer, CribSpan text);

/* For logs: writes @line now if that does not block, and else queues it. While @max_queued bytes
 * are queued, it drops the line and counts it.
 */
void crib_async_writer_add_line (CribAsyncWriter *writer, CribSpan line, gsize max_queued);

/* Returns the count of dropped lines, and resets it. */
guint64 crib_async_writer_take_dropped_count (CribAsyncWriter *writer);

/* Writes until the reader has made no progress for @timeout_ms; -1 is no timeout. Only 0 is allowed
 * while the loop runs. Returns whether the queue is empty.
 */
bool crib_async_writer_flush (CribAsyncWriter *writer, int timeout_ms);

/* The errno of the write that failed, or 0. All output after a failure is discarded. */
int crib_async_writer_get_error (CribAsyncWriter *writer);

/* The process's one writer for standard error. Flush it before exiting. */
CribAsyncWriter *crib_async_writer_get_stderr (void);

/* Writes "toolcrib: @message" as a line of standard error. */
void crib_print_warning (const char *message);
