#include "frontend/cli/doctor.h"

#include "base/json-writer.h"

void
crib_doctor_report_finding (CribDoctor *doctor,
                            const char *part,
                            CribHealth health,
                            const char *format,
                            ...)
{
  static const char *const statuses[] = {
    [CRIB_HEALTH_OK] = "ok",
    [CRIB_HEALTH_WARNING] = "warning",
    [CRIB_HEALTH_FAILED] = "failed",
  };
  va_list args;

  va_start (args, format);
  g_autofree char *formatted = g_strdup_vprintf (format, args);
  va_end (args);

  g_autofree char *message = g_utf8_make_valid (formatted, -1);
  doctor->finding_count++;
  doctor->failure_count += health == CRIB_HEALTH_FAILED;
  if (doctor->json == nullptr)
    {
      crib_cli_print_line ("%-8s %-12s %s", statuses[health], part, message);
      return;
    }
  crib_json_begin_object (doctor->json, nullptr);
  crib_json_write_string (doctor->json, "part", part);
  crib_json_write_string (doctor->json, "status", statuses[health]);
  crib_json_write_string (doctor->json, "message", message);
  crib_json_end_object (doctor->json);
}
