#include "worker/engine.h"

#include "base/utf8.h"
#include "worker/utf16.h"

#include <jsc/jsc.h>

static constexpr gsize MIN_DIRECT_COPY_BYTES = 1024;

typedef struct OpaqueJSString EngineString;
G_DEFINE_AUTOPTR_CLEANUP_FUNC (EngineString, JSStringRelease)

/* The bridge from the engine's GLib API to its C API, which it exports for WebKit's use. */
JSGlobalContextRef unwrap_context (JSCContext *context) __asm__ (
  "_Z22jscContextGetJSContextP11_JSCContext");
JSValueRef unwrap_value (JSCValue *value) __asm__ ("_Z18jscValueGetJSValueP9_JSCValue");

static JSCVirtualMachine *machine;
static JSCContext *current_context;

void
crib_engine_start (void)
{
  jsc_options_set_boolean ("useTailCalls", false); /* they remove frames from stack traces */
  jsc_options_set_boolean ("useWasm", false);

  /* With much RAM the engine prefers new pages to garbage collection, which is slower. */
  jsc_options_set_uint ("aggressiveHeapThresholdInMB", G_MAXINT);

  /* Otherwise a dead string is freed only when its block is reused: no sweep timer runs here. */
  jsc_options_set_boolean ("sweepSynchronously", true);

  /* A realm and a short cell then need no garbage collection. */
  jsc_options_set_uint ("smallHeapSize", 4 << 20);

  /* Most cells end too soon to benefit from the optimizing compiler. A function entry counts as 3
   * loop iterations, not 15, so that a few hundred tool calls do not trigger it for the prelude.
   */
  jsc_options_set_int ("executionCounterIncrementForEntry", 3);
  jsc_options_set_int ("thresholdForOptimizeAfterWarmUp", 5000);
  machine = jsc_virtual_machine_new ();
  current_context = jsc_context_new_with_virtual_machine (machine);
}

JSGlobalContextRef
crib_engine_get_context (void)
{
  return unwrap_context (current_context);
}

/* The rejection callback is a garbage collection root and cannot be unset. So that it does not
 * retain the old context, it is replaced by a function of another, otherwise empty one.
 */
void
crib_engine_replace_context (void)
{
  static JSValueRef placeholder; /* reachable from its context, which is never released */
  g_autoptr (JSCContext) old_context = current_context;

  if (placeholder == nullptr)
    placeholder =
      crib_engine_evaluate (unwrap_context (jsc_context_new_with_virtual_machine (machine)),
                            crib_span ("Object"), "placeholder", nullptr);
  JSGlobalContextSetUnhandledRejectionCallback (unwrap_context (old_context),
                                                (JSObjectRef) placeholder, nullptr);
  current_context = jsc_context_new_with_virtual_machine (machine);
}

static JSStringRef
create_string (CribSpan text)
{
  if (crib_utf8_is_ascii (text) && memchr (text.data, '\0', text.length) == nullptr)
    return JSStringCreateWithUTF8CString (text.data); /* one byte a character */

  g_autofree JSChar *code_units = g_new (JSChar, text.length);
  return JSStringCreateWithCharacters (code_units, crib_utf16_from_text (text, code_units));
}

JSValueRef
crib_engine_make_string (JSContextRef context, CribSpan text)
{
  /* Only the GLib API copies ASCII as it is. The C API decodes it, thirty times slower. */
  if (text.length >= MIN_DIRECT_COPY_BYTES && crib_utf8_is_ascii (text))
    {
      g_autoptr (GBytes) bytes = g_bytes_new_static (text.data, text.length);
      g_autoptr (JSCValue) value = jsc_value_new_string_from_bytes (current_context, bytes);

      return unwrap_value (value);
    }

  g_autoptr (EngineString) string = create_string (text);
  return JSValueMakeString (context, string);
}

GString *
crib_engine_read_string (JSContextRef context, JSValueRef value)
{
  if (!JSValueIsString (context, value))
    return g_string_new (nullptr);

  g_autoptr (EngineString) string = JSValueToStringCopy (context, value, nullptr);
  return crib_utf16_to_text (JSStringGetCharactersPtr (string), JSStringGetLength (string));
}

JSValueRef
crib_engine_evaluate (JSContextRef context, CribSpan source, const char *name, JSValueRef *thrown)
{
  g_autoptr (EngineString) script = create_string (source);
  g_autoptr (EngineString) file = JSStringCreateWithUTF8CString (name);

  return JSEvaluateScript (context, script, nullptr, file, 1, thrown);
}

JSValueRef
crib_engine_get_property (JSContextRef context, JSObjectRef object, const char *name)
{
  g_autoptr (EngineString) key = JSStringCreateWithUTF8CString (name);

  return JSObjectGetProperty (context, object, key, nullptr);
}

void
crib_engine_set_property (JSContextRef context,
                          JSObjectRef object,
                          const char *name,
                          JSValueRef value)
{
  g_autoptr (EngineString) key = JSStringCreateWithUTF8CString (name);

  JSObjectSetProperty (context, object, key, value, kJSPropertyAttributeNone, nullptr);
}

void
crib_engine_define_natives (JSContextRef context, JSObjectRef object, const CribNative *natives)
{
  for (; natives->name != nullptr; natives++)
    crib_engine_set_property (context, object, natives->name,
                              JSObjectMakeFunctionWithCallback (context, nullptr, natives->call));
}
