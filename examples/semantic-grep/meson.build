fs.copyfile('defaults.json', install: true, install_dir: home / 'examples/semantic-grep')

# Git applies .gitignore files only within a repository. This one serves projects that have none.
# The .keep files are for npm, which drops empty directories.
empty_repository = custom_target(output: 'empty.git',
  command: ['sh', '-ec', 'mkdir -p "$0/objects" "$0/refs"; touch "$0/objects/.keep" "$0/refs/.keep"; '
    + 'echo "ref: refs/heads/main" >"$0/HEAD"', '@OUTPUT@'],
  install: true, install_dir: home / 'examples/semantic-grep')

programs += {
  'toolcrib-semantic-grep': {
    'sources': files('config.c', 'credentials.c', 'endpoint.c', 'external-index.c',
      'local/bm25.c', 'local/chunker.c',
      'local/document.c', 'local/file-list.c', 'local/index.c', 'local/indexer.c', 'local/ranker.c',
      'local/search.c', 'local/store.c', 'main.c', 'project-root.c', 'report.c', 'vector.c'),
    'dependencies': [example, search, dependency('sqlite3'), dependency('zlib'),
      cc.find_library('stemmer')],
    'link_depends': empty_repository,
  },
}
