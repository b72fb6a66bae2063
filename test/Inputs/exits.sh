#!/usr/bin/env bash
# exits.sh STATUS COMMAND...: passes if the command exits with exactly that status.
# The command's standard error goes to standard output.
expected=$1
shift
"$@" 2>&1
status=$?
if ((status != expected)); then
  echo "exit status $status, and not $expected: $*" >&2
  exit 1
fi
