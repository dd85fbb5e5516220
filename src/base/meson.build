base = declare_dependency(
  link_with: static_library('base',
    'argument.c', 'canonical.c', 'error.c', 'file-cache.c', 'glob.c', 'image.c', 'json-comments.c', 'json-span.c', 'json-writer.c', 'json.c',
    'name-matching.c', 'path.c', 'random-id.c', 'redact.c', 'redactor.c', 'tool-value.c', 'utf8.c',
    include_directories: src, dependencies: [glib, json_c]),
  include_directories: src,
  dependencies: [glib, json_c],
)
