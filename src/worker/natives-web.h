/* natives-web.h: the native functions behind URL, TextEncoder, TextDecoder and crypto. */
#pragma once

#include "worker/engine.h"

extern const CribNative crib_natives_web[];
