#!/bin/sh
# Usage: models.sh FOLDER CACHES NNCORE_RUN...
# Checks the models below FOLDER on OpenCL: wholly, with buffers, images and two streams, and then
# with their nodes dealt between the CPU and OpenCL.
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

set -- "$@" check "$folder"/* --strict --target opencl --set cache.directory=none
for setting in plugin.opencl.storage=buffer plugin.opencl.storage=image run.streams=2; do
    echo "With $setting"
    "$@" --set graph.fallback=off --set "$setting"
done

# Names end in running numbers, or in the letters of a layer's kind.
for endings in 0-4a-m 13579n-z 02358rstuv; do
    echo "With nodes whose names end in [$endings] on the CPU"
    "$@" --set 'node.*.target=opencl' --set "node.*[$endings].target=cpu" --set run.streams=2
done
