/* module.h: the functions that the libsoup module exports to http.c. */
#pragma once

#include "http/http.h"

typedef struct
{
  typeof (crib_http_start) *start;
  typeof (crib_http_get_header) *get_header;
  typeof (crib_http_get_header_list) *get_header_list;
  typeof (crib_http_get_retry_delay_ms) *get_retry_delay_ms;
  typeof (crib_http_free) *free;
} CribHttpModule;

extern const CribHttpModule crib_http_module;
