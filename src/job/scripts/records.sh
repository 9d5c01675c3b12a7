# shellcheck shell=bash
# Writes the record file, on descriptor 9. parse_records() reads it.

# rt_claim_records FILE
# The process that creates FILE owns the cases, so a duplicate job runs none of them.
rt_claim_records() {
  set -C
  if ! exec 9>"$1"; then
    [[ -e $1 ]] && exit "$RT_EXIT_RECORDS_CLAIMED"
    exit "$RT_EXIT_CANNOT_WRITE"
  fi
  set +C
}

# rt_write_record LINE
rt_write_record() { echo "$*" >&9 || exit "$RT_EXIT_CANNOT_WRITE"; }
