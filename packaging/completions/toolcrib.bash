# Bash completion for toolcrib. Commands and options come from its --help.

_toolcrib_words() {
  local program=$1 command=$2 operands=$3 current=$4 subcommand=$5

  case $command:$operands:$current in
    *:-*) "$program" ${command:+"$command"} ${subcommand:+"$subcommand"} --help | grep -oE '^ +(-., )?--[a-z-]+' | grep -o -- '--.*' ;;
    :* | server:0:*) "$program" ${command:+"$command"} --help | sed -nE 's/^  ([a-z]+) .*/\1/p' ;;
    setup:0:*) echo pi claude codex cursor vscode gemini opencode ;;
    model:0:*) echo pull embed ;;
    enable:0:*) "$program" enable | cut -d ' ' -f 1 ;;
    call:0:* | describe:0:* | disable:0:*) "$program" list | cut -d ' ' -f 1 ;;
  esac 2>/dev/null
}

_toolcrib() {
  local program=$1 current=$2 previous=$3 command='' subcommand='' operands=0 i word

  # With no reply, bash completes a file name.
  COMPREPLY=()
  case $previous in
    --agent-dir | --tools | --mcp-config | --imported | --catalog | --queries | --token-file | =) return ;;
  esac

  for ((i = 1; i < COMP_CWORD; i++)); do
    case ${COMP_WORDS[i]} in
      --) return ;;
      --agent-dir | --tools | --mcp-config | --imported) [[ ${COMP_WORDS[++i]} != = ]] || ((++i)) ;;
      -*) ;;
      *)
        [[ $command:$operands != server:0 ]] || subcommand=${COMP_WORDS[i]}
        if [[ $command ]]; then ((++operands)); else command=${COMP_WORDS[i]}; fi
        ;;
    esac
  done

  # Not compgen -W, which would expand what it is given.
  while read -r word; do
    [[ $word != "$current"* ]] || COMPREPLY+=("$word")
  done < <(_toolcrib_words "$program" "$command" "$operands" "$current" "$subcommand" | tr ' ' '\n' | grep -xE '[[:alnum:]_-]+')
}

complete -o default -F _toolcrib toolcrib
