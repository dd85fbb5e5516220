install_symlink('toolcrib', pointing_to: '..' / home / 'toolcrib', install_dir: 'bin')

# The install directory is a Pi package too, which `toolcrib setup pi` registers. Like any copy of
# the package, it has its program at build/toolcrib.
install_data('../package.json', install_dir: home)
install_subdir('../js', install_dir: home)
install_symlink('toolcrib', pointing_to: '../toolcrib', install_dir: home / 'build')

install_subdir('team', install_dir: home)

data = get_option('datadir')
install_man('toolcrib.1')
install_data('completions/toolcrib.bash', rename: 'toolcrib',
  install_dir: data / 'bash-completion/completions')
install_data('completions/_toolcrib', install_dir: data / 'zsh/site-functions')
