#!/bin/sh
# Runs one job. Its payload is on stdin, and its class, id and attempt are in the environment.
set -eu

case $DROVER_JOB_CLASS in
Archive)
  mkdir -p "$ARCHIVE"
  # A job can run twice, and then writes the same file again.
  gzip >"$ARCHIVE/$(printf %s "$DROVER_JOB_ID" | tr -c '[:alnum:]' _).json.gz"
  echo "archived a job in $ARCHIVE"
  ;;
Prune)
  mkdir -p "$ARCHIVE"
  find "$ARCHIVE" -name '*.json.gz' -mtime +30 -delete
  ;;
*)
  # 65 sends the job to the dead set, with stderr as its error. Any other failure is retried.
  echo "no such job class" >&2
  exit 65
  ;;
esac
