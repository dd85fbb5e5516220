/* model.h: locates, verifies and downloads the embedding model, all-MiniLM-L6-v2. */
#pragma once

#include <glib.h>

#define CRIB_MODEL_NAME "all-MiniLM-L6-v2"
#define CRIB_MODEL_VOCABULARY "vocab.txt"
#define CRIB_MODEL_WEIGHTS "model.safetensors"

typedef void (*CribProgressFunc) (guint64 done, guint64 total, gpointer data);

/* Returns $TOOLCRIB_MODEL_DIR, or else a subdirectory of the user's data directory. */
[[nodiscard]] char *crib_model_dup_directory (void);

/* Returns a string that changes whenever the files in @directory do, without reading them. Fails if
 * one has the wrong size, or with G_FILE_ERROR_NOENT if one is missing.
 */
[[nodiscard]] char *crib_model_dup_fingerprint (const char *directory, GError **error);

/* Fails as crib_model_dup_fingerprint() does, or if a file lacks its pinned checksum. */
bool crib_model_verify_files (const char *directory, GError **error);

/* Atomically installs each file that is missing or corrupt in @directory, after verifying it. The
 * source is @source_directory, or if that is nullptr the hub at $HF_ENDPOINT. Iterates the default
 * main context. Progress is in bytes, per file.
 */
bool crib_model_pull_files (const char *directory,
                            const char *source_directory,
                            CribProgressFunc on_progress,
                            gpointer data,
                            GError **error);
