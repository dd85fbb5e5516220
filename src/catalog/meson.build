catalog = declare_dependency(
  link_with: static_library('catalog',
    'argument-check.c', 'argument-schema.c', 'catalog.c', 'comment.c', 'declaration.c',
    'identifier.c', 'inferred-schema.c', 'schema-shape.c', 'tool.c', 'typescript.c',
    dependencies: base),
  dependencies: base,
)
