foreach topic : [
  'access', 'analytics', 'building', 'database', 'deployment', 'diagnostics', 'domains',
  'environment', 'index', 'schedules', 'site', 'version', 'workflow',
]
  fs.copyfile(topic + '.md', install: true, install_dir: home / 'examples/sites/docs')
endforeach
