foreach file : ['exit-timeout.js', 'explorer.prompt.md', 'reviewer.prompt.md']
  fs.copyfile(file, install: true, install_dir: home / 'examples/spawn-agent')
endforeach

programs += {'toolcrib-spawn-agent': {'sources': files('main.c', 'review.c'), 'dependencies': example}}
