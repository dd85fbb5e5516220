/* doctor.h: the report of `toolcrib doctor`, and the checks that start a program. */
#pragma once

#include "frontend/cli/cli.h"

typedef struct
{
  GString *json; /* an open array with --json; else nullptr, and findings are printed at once */
  guint finding_count, failure_count;
} CribDoctor;

typedef enum : guint8
{
  CRIB_HEALTH_OK,
  CRIB_HEALTH_WARNING, /* an optional feature is disabled, or was not checked */
  CRIB_HEALTH_FAILED,
} CribHealth;

/* Adds one finding on @part. Unless @health is CRIB_HEALTH_OK, the message includes the remedy. */
void crib_doctor_report_finding (CribDoctor *doctor,
                                 const char *part,
                                 CribHealth health,
                                 const char *format,
                                 ...) G_GNUC_PRINTF (4, 5);

/* Reports on the engine and the sandbox. */
void crib_doctor_check_cell (CribDoctor *doctor, CribCli *cli);

void crib_doctor_check_node (CribDoctor *doctor);

/* Checks the entry of each agent that starts toolcrib, and the servers imported from it. */
void crib_doctor_check_agents (CribDoctor *doctor, CribCli *cli);
