#include "search/semantic/model.h"

#include "base/error.h"
#include "http/http.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

#define HUB "https://huggingface.co"
#define REVISION "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
#define REMOTE_DIRECTORY "sentence-transformers/" CRIB_MODEL_NAME "/resolve/" REVISION

constexpr guint IDLE_TIMEOUT_MS = 120000;

typedef struct
{
  const char *name;
  gint64 size;
  const char *sha256;
} PinnedFile;

static const PinnedFile pinned_files[] = {
  { CRIB_MODEL_VOCABULARY, 231508,
    "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3" },
  { CRIB_MODEL_WEIGHTS, 90868376,
    "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db" },
};

char *
crib_model_dup_directory (void)
{
  const char *configured = g_getenv ("TOOLCRIB_MODEL_DIR");

  if (configured != nullptr && configured[0] != '\0')
    return g_canonicalize_filename (configured, nullptr);
  return g_build_filename (g_get_user_data_dir (), "toolcrib", CRIB_MODEL_NAME, nullptr);
}

static bool
set_corrupt_error (const char *path, GError **error)
{
  return crib_set_error_failed (error, "%s is damaged. Run `toolcrib model pull`.", path);
}

static bool
set_errno_error (const char *operation, const char *path, GError **error)
{
  return crib_set_error_failed (error, "Could not %s %s: %s", operation, path, g_strerror (errno));
}

char *
crib_model_dup_fingerprint (const char *directory, GError **error)
{
  g_autoptr (GString) fingerprint = g_string_new (nullptr);

  for (const PinnedFile *pin = pinned_files; pin < pinned_files + G_N_ELEMENTS (pinned_files);
       pin++)
    {
      g_autofree char *path = g_build_filename (directory, pin->name, nullptr);
      struct stat status;

      if (stat (path, &status) != 0)
        {
          g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                       "There is no search model in %s. Run `toolcrib model pull`.", directory);
          return nullptr;
        }
      if (status.st_size != pin->size)
        {
          set_corrupt_error (path, error);
          return nullptr;
        }
      g_string_append_printf (fingerprint, "%.8s %" G_GINT64_FORMAT ".%ld ", pin->sha256,
                              (gint64) status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    }
  return g_strdup (fingerprint->str);
}

static bool
verify_file (const char *directory, const PinnedFile *pin, GError **error)
{
  g_autofree char *path = g_build_filename (directory, pin->name, nullptr);
  g_autoptr (GMappedFile) file = g_mapped_file_new (path, false, error);

  if (file == nullptr)
    return false;

  g_autoptr (GBytes) content = g_mapped_file_get_bytes (file);
  g_autofree char *sha256 = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, content);
  return g_str_equal (sha256, pin->sha256) || set_corrupt_error (path, error);
}

bool
crib_model_verify_files (const char *directory, GError **error)
{
  g_autofree char *fingerprint = crib_model_dup_fingerprint (directory, error);
  bool is_valid = fingerprint != nullptr;

  for (gsize i = 0; i < G_N_ELEMENTS (pinned_files) && is_valid; i++)
    is_valid = verify_file (directory, &pinned_files[i], error);
  return is_valid;
}

/* The state of copying one file to `output`. */
typedef struct
{
  const PinnedFile *pin;
  CribProgressFunc on_progress; /* may be nullptr */
  gpointer data;
  const char *output_path;
  FILE *output;
  GChecksum *checksum;
  gint64 length;
  bool has_ended;
  GError *error;
} Transfer;

static bool
is_running (const Transfer *transfer)
{
  return !transfer->has_ended && transfer->error == nullptr
         && transfer->length <= transfer->pin->size;
}

static void
on_chunk (CribSpan chunk, gpointer data)
{
  Transfer *transfer = data;

  if (!is_running (transfer) || chunk.length == 0)
    return;
  g_checksum_update (transfer->checksum, (const guchar *) chunk.data, (gssize) chunk.length);
  transfer->length += (gint64) chunk.length;
  if (fwrite (chunk.data, 1, chunk.length, transfer->output) < chunk.length)
    set_errno_error ("write", transfer->output_path, &transfer->error);
  if (transfer->on_progress != nullptr)
    transfer->on_progress ((guint64) transfer->length, (guint64) transfer->pin->size,
                           transfer->data);
}

static void
on_end (const GError *error, gpointer data)
{
  Transfer *transfer = data;

  if (error != nullptr && is_running (transfer))
    crib_set_error_failed (
      &transfer->error,
      "Could not download %s: %s. Try again, set HF_ENDPOINT to a mirror, or give a "
      "directory that has the model.",
      transfer->pin->name, error->message);
  transfer->has_ended = true;
}

static void
on_headers (CribHttp *http, guint status, gpointer data)
{
  g_autoptr (GError) error = nullptr;

  if (status == 200)
    return;
  crib_set_error_failed (&error, "the hub responded with HTTP %u", status);
  on_end (error, data);
}

static void
download_file (Transfer *transfer)
{
  static const CribHttpHandler handler = { on_headers, on_chunk, on_end };
  const char *hub = g_getenv ("HF_ENDPOINT");
  g_autofree char *url = g_build_path ("/", hub != nullptr && hub[0] != '\0' ? hub : HUB,
                                       REMOTE_DIRECTORY, transfer->pin->name, nullptr);
  g_autoptr (GError) error = nullptr;
  g_autoptr (CribHttp) http = crib_http_start (
    &(CribHttpRequest){ .url = url, .timeout_ms = IDLE_TIMEOUT_MS }, &handler, transfer, &error);

  if (http == nullptr)
    on_end (error, transfer);
  while (is_running (transfer))
    g_main_context_iteration (nullptr, true);
}

static bool
write_verified_file (Transfer *transfer, const char *source_directory, GError **error)
{
  const char *name = transfer->pin->name;

  if (source_directory == nullptr)
    download_file (transfer);
  else
    {
      g_autofree char *path = g_build_filename (source_directory, name, nullptr);
      g_autoptr (GMappedFile) file = g_mapped_file_new (path, false, &transfer->error);

      if (file != nullptr)
        on_chunk ((CribSpan){ g_mapped_file_get_contents (file), g_mapped_file_get_length (file) },
                  transfer);
    }

  if (transfer->error != nullptr)
    {
      g_propagate_error (error, transfer->error);
      return false;
    }
  if (!g_str_equal (g_checksum_get_string (transfer->checksum), transfer->pin->sha256))
    return crib_set_error_failed (
      error,
      "%s from %s has the wrong checksum, and was not kept. It must be that of "
      "sentence-transformers/" CRIB_MODEL_NAME " at revision " REVISION ".",
      name, source_directory ?: "the hub");
  return (fflush (transfer->output) == 0 && fsync (fileno (transfer->output)) == 0)
         || set_errno_error ("write", transfer->output_path, error);
}

static bool
pull_file (const char *directory, Transfer transfer, const char *source_directory, GError **error)
{
  g_autofree char *path = g_build_filename (directory, transfer.pin->name, nullptr);
  g_autofree char *partial_path = g_strconcat (path, ".partial", nullptr);
  g_autoptr (GChecksum) checksum = transfer.checksum = g_checksum_new (G_CHECKSUM_SHA256);

  transfer.output_path = partial_path;
  if ((transfer.output = fopen (partial_path, "we")) == nullptr)
    return set_errno_error ("write", partial_path, error);

  bool is_valid = write_verified_file (&transfer, source_directory, error)
                  && (rename (partial_path, path) == 0 || set_errno_error ("replace", path, error));
  fclose (transfer.output);
  unlink (partial_path);
  return is_valid;
}

bool
crib_model_pull_files (const char *directory,
                       const char *source_directory,
                       CribProgressFunc on_progress,
                       gpointer data,
                       GError **error)
{
  bool is_valid = true;
  int lock_fd;

  if (g_mkdir_with_parents (directory, 0755) != 0
      || (lock_fd = open (directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
    return set_errno_error ("create", directory, error);

  /* Pulls are serialized, so each can overwrite the partial file that a killed pull left. */
  flock (lock_fd, LOCK_EX);
  for (const PinnedFile *pin = pinned_files;
       pin < pinned_files + G_N_ELEMENTS (pinned_files) && is_valid; pin++)
    if (!verify_file (directory, pin, nullptr))
      is_valid =
        pull_file (directory, (Transfer){ pin, on_progress, data }, source_directory, error);
  close (lock_fd);
  return is_valid;
}
