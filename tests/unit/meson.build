# The runtime finds the worker and the stemmer beside the running program.
runtime_files = []
foreach target : others
  if target.name() in ['toolcrib-cell', 'toolcrib-stemmer']
    runtime_files += target
  endif
endforeach
runtime_links = custom_target(input: runtime_files, output: 'links.stamp',
  command: ['sh', '-c', 'ln -sfr "$@" "$(dirname "$0")" && touch "$0"', '@OUTPUT@', '@INPUT@'])

foreach file : run_command(list_c_files, check: true).stdout().split()
  name = fs.stem(file)
  test(name, executable(name, file, dependencies: name == 'sandbox' ? sandbox : session, build_by_default: false,
      link_depends: name == 'source-registry' ? runtime_links : []),
    protocol: 'tap',
    depends: name == 'cell' ? others + [scripted_worker] : [],
    env: {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'},
  )
endforeach
