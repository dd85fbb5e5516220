# The bundled tools. A definition ships as examples/NAME.toml, and names its program, which is
# installed in the same directory as toolcrib.
foreach name : [
  'herdr_agent',
  'more_skills',
  'port_info',
  'semantic_grep',
  'sites',
  'sites_documentation',
  'sites_publish',
  'spawn_agent',
  'vent',
  'workflows_create',
]
  fs.copyfile(name + '.toml', install: true, install_dir: home / 'examples')
endforeach

example = declare_dependency(
  link_with: static_library('example',
    files('common/input.c', 'common/result.c', 'common/subprocess.c', 'common/text-utils.c',
      'common/tool.c'),
    dependencies: source),
  include_directories: '.',
  dependencies: source,
)

programs += {
  'toolcrib-more-skills': {
    'sources': files('more-skills/frontmatter.c', 'more-skills/main.c', 'more-skills/skill-directory.c'),
    'dependencies': example,
  },
  'toolcrib-port-info': {
    'sources': files('port-info/main.c', 'port-info/process.c', 'port-info/sockets.c'),
    'dependencies': example,
  },
  'toolcrib-vent': {'sources': files('vent/main.c'), 'dependencies': example},
  'toolcrib-workflows-create': {'sources': files('workflows-create/main.c'), 'dependencies': example},
}

subdir('herdr-agent')
subdir('semantic-grep')
subdir('sites')
subdir('spawn-agent')
