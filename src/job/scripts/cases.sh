# shellcheck shell=bash disable=SC2034,SC2154 # these variables are shared with the other files of the prelude
# Runs one case and writes its records.

# rt_exec_case SCRIPT
rt_exec_case() {
  if [[ $rt_caller_locale ]]; then export LC_ALL=$rt_caller_locale; else unset LC_ALL; fi
  export SLURM_RT_CASE=$rt_case_tag
  # A new bash is a fifth of a short case's time, so only a SCRIPT that could behave differently in a fork gets one.
  case $1 in *\$\$* | *\$0* | *\{[0\$]* | *PPID* | *BASH* | *SECONDS* | *module\ load* | *return*)
    exec "$BASH" -e -o pipefail -c "$1" slurm-rt ;;
  esac
  set +m -e -o pipefail
  eval "set --; $1"
}

# rt_run_step case|file TIME_LIMIT_MILLISECONDS SCRIPT
rt_run_step() {
  local rt_start_time rt_end_kind=exited rt_status=0 rt_copier_pids=() rt_out_writer rt_err_writer rt_alive_writer
  rt_handle_pending_signal
  rt_case_tag=$rt_file_stem.$rt_case_index.$$
  exec {rt_out_writer}>"/proc/self/fd/$rt_out_pipe" {rt_err_writer}>"/proc/self/fd/$rt_err_pipe" \
    {rt_alive_writer}>"/proc/self/fd/$rt_alive_pipe"
  rt_read_clock
  rt_start_time=$rt_now
  (rt_exec_case "$3") </dev/null >&"$rt_out_writer" 2>&"$rt_err_writer" {rt_out_writer}>&- {rt_err_writer}>&- \
    {rt_out}>&- {rt_err}>&- {rt_out_pipe}<&- {rt_err_pipe}<&- {rt_alive_pipe}<&- {rt_copy_pipe}<&- &
  rt_pid=$!
  exec {rt_out_writer}>&- {rt_err_writer}>&- {rt_alive_writer}>&-

  if ! rt_wait_for_exit $((rt_start_time + $2 * 1000)); then
    rt_end_kind=timeout
    rt_start_copiers
    rt_stop_case || rt_end_kind=stuck
  elif ! read -r -t 0 -u "$rt_alive_pipe"; then
    # A descendant of the case is still running.
    rt_start_copiers
    rt_wait_for_eof "$rt_alive_pipe" 0.5 || rt_stop_case
  fi
  if [[ $rt_end_kind != stuck ]]; then
    wait "$rt_pid"
    rt_status=$?
    kill -KILL -- "-$rt_pid"
    rt_finish_output
  fi
  rt_pid=''
  rt_handle_pending_signal
  rt_read_clock
  read -r _ rt_out_size <"/proc/self/fdinfo/$rt_out"
  read -r _ rt_err_size <"/proc/self/fdinfo/$rt_err"
  rt_write_record "end $rt_case_index $1 $rt_end_kind $rt_status $(((rt_now - rt_start_time) / 1000)) \
$rt_out_size $rt_err_size"
  # The pipes may still have data or writers of this case, so slurm-rt must resubmit the remaining cases.
  [[ $rt_end_kind != stuck && $rt_end_kind != lost ]] || exit "$RT_EXIT_ABORTED"
}

# rt_run_case TIME_LIMIT_MILLISECONDS SCRIPT [SCRIPT_THAT_PRINTS_A_FILE]...
rt_run_case() {
  local rt_script
  rt_run_step case "$1" "$2"
  for rt_script in "${@:3}"; do rt_run_step file 60000 "$rt_script"; done
  rt_case_index=$((rt_case_index + 1))
}
