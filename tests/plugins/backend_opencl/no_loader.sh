#!/bin/sh
# Usage: no_loader.sh NNCORE_RUN MODEL
# Without a usable ICD loader, the CPU runs in silence, and takes over from OpenCL with one line.
set -eu
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
: >"$folder/libOpenCL.so.1"
export LD_LIBRARY_PATH="$folder"

"$1" bench "$2" --repeat 1 --target cpu 2>"$folder/log" >/dev/null
cat "$folder/log"
[ ! -s "$folder/log" ]

"$1" bench "$2" --repeat 1 --target opencl 2>"$folder/log" >/dev/null
cat "$folder/log"
[ "$(wc -l <"$folder/log")" -eq 1 ]
grep -q 'target opencl is not available: no OpenCL loader' "$folder/log"
