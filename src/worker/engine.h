/* engine.h: wrappers for JavaScriptCore's C API.
 *
 * Its UTF-8 functions truncate input at a NUL and output at a lone surrogate, so all text is
 * converted here. Its garbage collector scans only the stack: protect a value stored elsewhere.
 */
#pragma once

#include "base/span.h"

#include <JavaScriptCore/JavaScript.h>

/* Sets the engine's options, and creates the virtual machine and its first context. */
void crib_engine_start (void);

/* One context is current at a time. A replaced one is left to the garbage collector. */
JSGlobalContextRef crib_engine_get_context (void);
void crib_engine_replace_context (void);

/* @text is valid UTF-8 and NUL-terminated. It may contain other NULs. */
JSValueRef crib_engine_make_string (JSContextRef context, CribSpan text);

/* The string as UTF-8, with U+FFFD for a lone surrogate. Anything but a string gives "". */
GString *crib_engine_read_string (JSContextRef context, JSValueRef value);

/* Runs @source, which is as for crib_engine_make_string(), as a script in the file @name. */
JSValueRef crib_engine_evaluate (JSContextRef context,
                                 CribSpan source,
                                 const char *name,
                                 JSValueRef *thrown);

JSValueRef crib_engine_get_property (JSContextRef context, JSObjectRef object, const char *name);
void crib_engine_set_property (JSContextRef context,
                               JSObjectRef object,
                               const char *name,
                               JSValueRef value);

/* A function of the prelude's `native` object. */
typedef struct
{
  const char *name;
  JSObjectCallAsFunctionCallback call;
} CribNative;

/* Declares a native, which reads its arguments with CRIB_ARGUMENT(). */
#define CRIB_NATIVE(name)                                                                          \
  static JSValueRef name (JSContextRef context, JSObjectRef function, JSObjectRef self,            \
                          size_t argc, const JSValueRef argv[], JSValueRef *thrown)

#define CRIB_ARGUMENT(index) ((index) < argc ? argv[index] : JSValueMakeUndefined (context))

/* Adds @natives, which end with an empty entry, to @object. */
void crib_engine_define_natives (JSContextRef context,
                                 JSObjectRef object,
                                 const CribNative *natives);

/* Exported by the library but missing from its headers; the build checks that it is there. */
void JSGlobalContextSetUnhandledRejectionCallback (JSGlobalContextRef context,
                                                   JSObjectRef function,
                                                   JSValueRef *thrown);
