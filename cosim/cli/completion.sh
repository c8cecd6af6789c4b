# shellcheck shell=bash
# The program knows its own commands and options. Where it offers nothing, bash offers files.
_verbena() {
  mapfile -t COMPREPLY < <("${1/#\~/$HOME}" complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _verbena verbena
