# The unit tests and fuzz targets: one C file each, found by listing the directory.
list_c_files = ['sh', '-c', 'for file in *.c; do [ -f "$file" ] && echo "$file"; done; true']

scripted_worker = executable('scripted-worker', 'support/scripted-worker.c', dependencies: os)

subdir('unit')
subdir('fuzz')

# Its test compiles it. Declaring it gives clang-tidy its flags.
executable('without-seccomp', 'commands/without-seccomp.c', dependencies: dependency('libseccomp'),
  build_by_default: false)
