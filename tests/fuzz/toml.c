/* Any input is parsed or rejected, and a successful edit gives valid TOML with the new value. */
#include "config/toml.h"
#include "config/edit.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput (const uint8_t *data, size_t size);

int
LLVMFuzzerTestOneInput (const uint8_t *data, size_t size)
{
  g_autoptr (GString) text = g_string_new_len ((const char *) data, (gssize) size);
  g_autoptr (json_object) value = json_tokener_parse ("[\"x\",1]");
  const CribTomlChange change = { (const char *[]){ "a", "b", "c", nullptr }, value };

  if (crib_toml_edit (text, "f", &change, nullptr))
    {
      g_autoptr (json_object) root = crib_toml_parse (crib_span_from_gstring (text), "f", nullptr);
      json_object *actual = nullptr;

      json_pointer_get (root, "/a/b/c", &actual);
      g_assert (json_object_equal (actual, value));
    }
  return 0;
}
