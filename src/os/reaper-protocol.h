/* reaper-protocol.h: the messages that a process sends to the standard input of toolcrib-reaper. */
#pragma once

#include <stdint.h>

typedef enum : uint32_t
{
  /* Sent before each spawn, since the sender can be killed before it has the child's id. `value` is
   * the inode of the pipe that becomes the child's standard output; 0 after a failed spawn.
   */
  CRIB_REAPER_SPAWNING,

  /* In the others, `value` is a process group id. */
  CRIB_REAPER_REGISTER,
  CRIB_REAPER_DELAY, /* the group was asked to shut down, and gets CRIB_STOP_DELAY_MS for it */
  CRIB_REAPER_UNREGISTER,
} CribReaperMessageType;

typedef struct
{
  CribReaperMessageType type;
  uint32_t value; /* the kernel numbers pipes with 32 bits */
} CribReaperMessage;

static constexpr int CRIB_STOP_DELAY_MS = 500;
