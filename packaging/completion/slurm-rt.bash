# shellcheck shell=bash
# bash completion. `slurm-rt complete` prints the candidates.
_slurm_rt() {
  local word current=$2
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    case $word in
      :files) compopt -o default 2>/dev/null ;;
      :directories) compopt -o dirnames 2>/dev/null ;;
      "$current"*) COMPREPLY+=("$word") ;;
    esac
  done < <("${1/#\~\//$HOME/}" complete "${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
}
complete -F _slurm_rt slurm-rt
