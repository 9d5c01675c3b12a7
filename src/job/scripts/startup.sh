# shellcheck shell=bash disable=SC2034 # the other files of the prelude use these variables
# Shell options and global state. This is the first file of the prelude, which defines the functions that a job script
# calls. The build joins its files and removes comment lines; format_exit_status_variables() defines RT_EXIT_*.
#
# The prelude needs bash 4.2, cat, cp, find, grep, mkdir, rm and sleep. A case runs in a fork of this shell, so every
# name that is visible to it starts with rt_ or RT_.

# -m gives each case its own process group.
set +eu -m
# The shell must copy bytes, not characters. Cases get the caller's locale.
rt_caller_locale=${LC_ALL-}
export -n LC_ALL=C
rt_case_index=0 rt_pid='' rt_signal='' rt_out_size=0 rt_err_size=0

# rt_begin_job RUN_DIRECTORY
rt_begin_job() {
  rt_file_stem=${SLURM_RT_JOB:-by-hand-${SLURM_JOB_ID:-$$}}
  [[ -e $1/journal.jsonl ]] || exit "$RT_EXIT_NO_RUN_DIRECTORY"
  rt_claim_records "$1/results/$rt_file_stem.records"
  rt_open_output "$1/results/$rt_file_stem"
  trap 'rt_signal=TERM' TERM INT HUP
  rt_write_record "slurm-rt-records 1 $SLURM_JOB_NODELIST"
}
