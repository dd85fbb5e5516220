# The model's prompt points to the guide, which links to the other pages. All ship beside the program.
foreach page : [
  'architecture.md', 'benchmarks.md', 'bundled-tools.md', 'cells.md', 'client.md',
  'configuration.md', 'contributing.md', 'install.md', 'mcp-gateway.md', 'mcp.md', 'migrating.md',
  'oauth.md', 'pi.md', 'search.md', 'security.md', 'setup.md', 'team.md', 'writing-tools.md',
  'benchmark.svg', 'transcript.svg',
]
  fs.copyfile(page, install: true, install_dir: home / 'docs')
endforeach
