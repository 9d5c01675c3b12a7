# shellcheck shell=bash disable=SC2034,SC2154 # these variables are shared with the other files of the prelude
# Copies the output of a case to the .out and .err files.
#
# A case writes to pipes, never to the files, so it can neither truncate its output nor append to it after its end. A
# case that prints little, and only at its end, costs one process: the pipes buffer its output and the shell copies it.

RT_OUTPUT_LIMIT_KIB=$((4 * 1024 * 1024))

# rt_open_output PATH_STEM
# Only the read ends of the pipes stay open, so each pipe reaches EOF when its last writer exits. The writers of
# rt_alive_pipe are the case's processes, and those of rt_copy_pipe are the copiers.
rt_open_output() {
  exec {rt_out}>>"$1.out" {rt_err}>>"$1.err" 2>/dev/null || exit "$RT_EXIT_CANNOT_WRITE"
  # From bash 5.1, a here-string is a pipe that needs no process.
  if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)) && [[ -z $BASH_COMPAT ]]; then
    exec {rt_out_pipe}<<<'' {rt_err_pipe}<<<'' {rt_alive_pipe}<<<'' {rt_copy_pipe}<<<''
    local pipe
    for pipe in "$rt_out_pipe" "$rt_err_pipe" "$rt_alive_pipe" "$rt_copy_pipe"; do read -r -u "$pipe"; done
  else
    exec {rt_out_pipe}< <(:) {rt_err_pipe}< <(:) {rt_alive_pipe}< <(:) {rt_copy_pipe}< <(:)
  fi
}

# rt_copy_pipe_to_file PIPE FILE FILE_SIZE
# Ignores signals and ends at EOF, so that it also copies the final output of a cancelled case.
rt_copy_pipe_to_file() {
  trap '' TERM INT HUP
  ulimit -f $(($3 / 1024 + RT_OUTPUT_LIMIT_KIB))
  command -p cat <&"$1" >&"$2" && return
  kill -KILL -- "-$rt_pid"
  return 1
}

rt_start_copiers() {
  ((${#rt_copier_pids[@]} == 0)) || return
  local write_end
  exec {write_end}>"/proc/self/fd/$rt_copy_pipe"
  rt_copy_pipe_to_file "$rt_out_pipe" "$rt_out" "$rt_out_size" &
  rt_copier_pids+=($!)
  rt_copy_pipe_to_file "$rt_err_pipe" "$rt_err" "$rt_err_size" &
  rt_copier_pids+=($!)
  exec {write_end}>&-
}

# rt_flush_pipe PIPE FILE
# Copies without a process. Fails unless PIPE reached EOF with no NUL byte.
rt_flush_pipe() {
  local text='' read_status
  IFS='' read -r -d '' -t 5 -u "$1" text
  read_status=$?
  [[ -z $text ]] || printf %s "$text" >&"$2" || rt_end_kind=lost
  ((read_status != 0)) || printf '\0' >&"$2" || rt_end_kind=lost
  ((read_status == 1))
}

rt_finish_output() {
  local pid
  ((${#rt_copier_pids[@]} == 0)) && rt_flush_pipe "$rt_out_pipe" "$rt_out" && rt_flush_pipe "$rt_err_pipe" "$rt_err" &&
    return
  rt_start_copiers
  rt_wait_for_eof "$rt_copy_pipe" 1 || rt_signal_case KILL
  if rt_wait_for_eof "$rt_copy_pipe" 30; then
    for pid in "${rt_copier_pids[@]}"; do wait "$pid" || rt_end_kind=lost; done
  else
    rt_end_kind=stuck
  fi
}
