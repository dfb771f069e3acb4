#!/bin/sh
# Usage: oclgrind.sh ROUNDS_FACTOR TEST_PROGRAM [TEST]
# Runs a test program on Oclgrind's simulated device. Any race, stray access or misuse of the API
# fails it, although Oclgrind itself only logs them.
set -eu
export NNCORE_TEST_ROUNDS_FACTOR="$1"
shift

if ! command -v oclgrind >/dev/null; then
    echo "Skipped: oclgrind is not installed."
    exit 77
fi
log=$(mktemp)
trap 'rm -f "$log"' EXIT

status=0
oclgrind --data-races --uniform-writes --check-api --max-errors 10 --num-threads 1 "$@" 2>"$log" || status=$?
cat "$log"
[ ! -s "$log" ] || status=1
exit $status
