#!/bin/sh
# Usage: models.sh FOLDER CACHES NNCORE_RUN...
# Checks the models below FOLDER on OpenCL: wholly, with buffers, images and two streams, and then
# with their nodes dealt at random between the CPU and OpenCL.
set -eu
folder=$1
export XDG_CACHE_HOME="$2" POCL_WORK_GROUP_SPECIALIZATION=0
shift 2
mkdir -p "$XDG_CACHE_HOME"

if [ ! -d "$folder" ]; then
    echo "Skipped: $folder is absent."
    exit 77
fi
if "$@" plugins | grep -w "^  target opencl" | grep 'not available'; then
    echo "Skipped: there is no OpenCL device."
    exit 77
fi

options="--strict --target opencl --set cache.directory=none"
for setting in plugin.opencl.storage=buffer plugin.opencl.storage=image run.streams=2; do
    echo "With $setting"
    # shellcheck disable=SC2086 # several words
    "$@" check "$folder"/* $options --set graph.fallback=off --set "$setting"
done

hints=$(mktemp)
trap 'rm -f "$hints"' EXIT
for seed in 1 2 3; do
    for model in "$folder"/*; do
        case $model in
        *_dynamic) nodes=$("$@" inspect "$model/model.onnx" --json --shape input=1x3x64x64) ;;
        *) nodes=$("$@" inspect "$model/model.onnx" --json) ;;
        esac
        printf '%s\n' "$nodes" | awk -F '"' -v seed="$seed" '
            BEGIN { srand(seed); print "[run]\nstreams = " seed }
            $2 == "name" { name = $4 }
            $2 == "op" { print "[node." name "]\ntarget = " (rand() < 0.5 ? "cpu" : "opencl") }' >"$hints"
        echo "With $(grep -c cpu "$hints") nodes dealt to the CPU, from seed $seed"
        grep -q cpu "$hints"
        # shellcheck disable=SC2086
        "$@" check "$model" $options --config "$hints"
    done
done
