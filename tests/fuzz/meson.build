# Without -Dfuzz the targets are only declared, which gives clang-tidy their flags.
foreach file : run_command(list_c_files, check: true).stdout().split()
  executable(fs.stem(file), file,
    dependencies: session,
    c_args: '-Wno-missing-prototypes',
    link_args: '-fsanitize=fuzzer',
    build_by_default: get_option('fuzz'),
  )
endforeach
