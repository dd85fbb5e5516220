# toml++ is compiled from its headers and libstdc++ is linked statically: as shared libraries, the
# two would take longer to load than the rest of the host's initialization.
toml = dependency('tomlplusplus').partial_dependency(includes: true)

config = declare_dependency(
  link_with: static_library('config',
    'cached-file.c', 'edit-json.c', 'edit.c', 'env-file.c', 'identity.c', 'secrets.c', 'settings.c',
    'toml-parse.cpp', 'toml.c', 'trust.c', 'variables.c',
    cpp_args: ['-DNDEBUG', '-fno-exceptions'],
    dependencies: [os, toml],
  ),
  link_args: ['-static-libstdc++', '-static-libgcc'],
  dependencies: os,
)
