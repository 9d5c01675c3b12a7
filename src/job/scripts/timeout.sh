# shellcheck shell=bash disable=SC2154 # the other files of the prelude assign these variables
# Waits for the case rt_pid, and stops it at its time limit or after a signal.

# Sets rt_now, in microseconds.
rt_read_clock() {
  rt_now=${EPOCHREALTIME:-${SECONDS}000000}
  rt_now=$((10#${rt_now//[!0-9]/}))
}

# rt_wait_for_eof PIPE TIMEOUT_SECONDS
rt_wait_for_eof() {
  read -r -t "$2" -u "$1"
  (($? == 1))
}

# An exiting process has an empty command line.
rt_is_case_running() {
  [[ -e /proc/$rt_pid ]] && read -r -n 1 -d '' <"/proc/$rt_pid/cmdline"
}

# rt_wait_for_exit DEADLINE_MICROSECONDS
rt_wait_for_exit() {
  while true; do
    if rt_wait_for_eof "$rt_alive_pipe" 0.1; then
      rt_is_case_running || return 0
      command -p sleep 0.05
    elif ! kill -0 "$rt_pid"; then
      return 0
    fi
    if read -r -t 0 -u "$rt_out_pipe" || read -r -t 0 -u "$rt_err_pipe"; then rt_start_copiers; fi
    rt_handle_pending_signal
    rt_read_clock
    ((rt_now <= $1)) || return 1
  done
}

# rt_signal_case SIGNAL
# Also signals the processes that left the case's process group, which it finds by their environment.
rt_signal_case() {
  local file
  kill "-$1" -- "-$rt_pid"
  for file in $(command -p grep -lsFxz "SLURM_RT_CASE=$rt_case_tag" /proc/[0-9]*/environ); do
    kill "-$1" "${file//[!0-9]/}"
  done
}

# Fails if the case is still running 5 seconds after SIGKILL.
rt_stop_case() {
  rt_signal_case TERM
  rt_wait_for_eof "$rt_alive_pipe" 3
  rt_signal_case KILL
  rt_read_clock
  rt_wait_for_exit $((rt_now + 5000000))
}

# A trap only sets rt_signal: in bash 5.2, the timeout of a `read` that it interrupted would abort the trap.
# USR1 comes from the srun guard of wide_task.sh.
rt_handle_pending_signal() {
  [[ $rt_signal ]] || return 0
  [[ $rt_signal != USR1 ]] || rt_write_record "srun $rt_case_index"
  rt_signal=''
  [[ -z $rt_pid ]] || rt_stop_case
  exit 143
}
