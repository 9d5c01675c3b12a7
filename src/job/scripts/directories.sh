# shellcheck shell=bash disable=SC2154 # the other files of the prelude assign these variables
# Creates the working directories of a job and of its cases.

# rt_enter_job_directory PARENT
# Each job has its own: in a shared directory, a file that one node wrote could make another node pass.
rt_enter_job_directory() {
  command -p mkdir -p "$1/$rt_file_stem" && cd "$1/$rt_file_stem" || exit "$RT_EXIT_CANNOT_WRITE"
}

# rt_make_case_directory PARENT [STAGE_DIRECTORY]
# Runs before the case, so that a slow file system does not count against the case's time limit.
rt_make_case_directory() {
  local path=$1/$rt_file_stem.$rt_case_index.$$
  if [[ $2 ]]; then command -p cp -aT --reflink=auto "$2" "$path"; else command -p mkdir "$path"; fi 2>&"$rt_err" ||
    command -p rm -rf "$path"
}

# rt_delete_staged_copies PARENT STAGE_DIRECTORY
# Keeps the files that the last case wrote.
rt_delete_staged_copies() {
  command -p find "$1/$rt_case_tag" -type f ! -newer "$2" -delete || true
}
