#!/bin/sh
# Usage: check_folder.sh FOLDER TARGET NNCORE_RUN...
# Passes if the folder does on that target. A model that is refused as unsupported fails.
# With HALVES set, it runs in fp16, and may be off by that share of each output's largest value.
folder=$1
target=$2
shift 2

if [ ! -d "$folder" ]; then
    echo "Skipped: $folder is absent."
    exit 77
fi
if [ "$target" = x86 ] && ! grep -qw avx2 /proc/cpuinfo; then
    echo "Skipped: this CPU lacks AVX2."
    exit 77
fi

# A target that is not there would give way to another, and pass in its name.
if ! "$@" plugins | grep -w "^  target $target" | grep -qv 'not available'; then
    echo "The $target target is not available."
    exit 1
fi

exec "$@" check "$folder" --target "$target" --strict ${HALVES:+--set graph.precision=fp16 --tolerance "$HALVES"}
