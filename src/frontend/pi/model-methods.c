#include "frontend/pi/model-methods.h"

static const char *const method_names[] = {
  "models.getModelsOfType", "models.getAvailableOfType", "models.getModelOfType",
  "models.classify",        "models.generateImages",
};

CribCatalog *
crib_pi_create_model_methods (CribSource *client_source)
{
  g_autoptr (GPtrArray) tools = crib_tool_array_new ();

  for (gsize i = 0; i < G_N_ELEMENTS (method_names); i++)
    {
      CribTool *tool = crib_tool_new (method_names[i]);

      tool->original_name = g_strdup (tool->name);
      tool->output_schema = g_strdup ("{}"); /* so that none is inferred */
      tool->runs_in_client = true;
      tool->source = client_source;
      g_ptr_array_add (tools, tool);
    }
  return crib_catalog_new (tools);
}
