project('toolcrib', 'c', 'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['warning_level=2', 'optimization=2', 'debug=true'],
)

cc = meson.get_compiler('c')
fs = import('fs')

# Meson 1.0 knows neither standard by name.
add_project_arguments('-std=gnu23', language: 'c')
add_project_arguments('-std=gnu++23', language: 'cpp')
if not cc.compiles('#if __has_embed (__FILE__)\nconstexpr bool c23 = true;\n#endif', args: '-std=gnu23')
  error('toolcrib needs a C23 compiler, and found @0@ @1@. Install GCC 16, and set CC and CXX to it.'
    .format(cc.get_id(), cc.version()))
endif

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DCRIB_VERSION="@0@"'.format(meson.project_version()),
  '-Wno-unused-parameter',
  '-Wno-missing-field-initializers',
  '-ffunction-sections',
  language: ['c', 'cpp'],
)
add_project_arguments('-Wmissing-prototypes', '-Wshadow', '-Wformat=2', language: 'c')
add_project_link_arguments('-Wl,--gc-sections', language: ['c', 'cpp'])
if get_option('fuzz')
  # Clang calls a g_autoptr that is there only for its cleanup unused.
  add_project_arguments('-fsanitize=fuzzer-no-link', '-Wno-unused-variable', language: ['c', 'cpp'])
endif

glib = dependency('glib-2.0', version: '>= 2.74')
json_c = dependency('json-c', include_type: 'system')
src = include_directories('src')

# Everything that ships lies in one directory, built or installed: see src/os/install-directory.h.
# Meson builds a target in the directory that declares it, so the subdirectories only list theirs
# here, as {name: {sources: [...], dependencies: [...], ...}}.
home = 'lib' / 'toolcrib'
programs = {}
modules = {}

subdir('src')
subdir('examples')
subdir('docs')

# The worker's sandbox lets it open no file, so its sanitizer reports go to stderr.
reporting = []
if get_option('sanitizer_reports') != ''
  reporting = static_library('reporting', 'tests/support/sanitizers.c',
    c_args: '-DREPORTS="@0@"'.format(get_option('sanitizer_reports')))
endif

# `toolcrib` is linked last, so that a build which has it is complete.
others = []
foreach name, options : modules
  others += shared_module(name, kwargs: options, name_prefix: '', install: true, install_dir: home)
endforeach
foreach name, options : programs
  if name != 'toolcrib'
    others += executable(name, kwargs: options, install: true, install_dir: home,
      link_whole: name == 'toolcrib-cell' ? [] : reporting)
  endif
endforeach
executable('toolcrib', kwargs: programs['toolcrib'], install: true, install_dir: home,
  link_whole: reporting, link_depends: custom_target(input: others, output: 'others.stamp',
    command: ['touch', '@OUTPUT@']))

subdir('packaging')
if get_option('tests')
  subdir('tests')
endif
