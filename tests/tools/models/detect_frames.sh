#!/bin/sh
# Usage: detect_frames.sh SHARED EXAMPLE NNCORE_RUN
# The example must find the astronaut's face in each of two frames, and draw on them.
set -eu
shared=$1 example=$2 tool=$3
if [ ! -d "$shared/models" ]; then
    echo "Skipped: $shared is absent."
    exit 77
fi
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# A grey frame of 128x128, whose luma the tool makes for a model's uint8 input.
name=$("$tool" inspect "$shared/models/tflite/mobilenet_v1_025_128_uint8/model.tflite" | sed -n '2s/^ *\([^:]*\):.*/\1/p')
"$tool" "$shared/models/tflite/mobilenet_v1_025_128_uint8/model.tflite" --input "$shared/inputs/astronaut.png" \
    --output "$name" --output-dir "$work" >/dev/null
tail -c 49152 "$work/output_0.npy" | od -An -v -tu1 -w3 | LC_ALL=C awk '{ printf "%c", 16 + $2 * 219 / 255 }' >"$work/frame"
head -c 8192 /dev/zero | tr '\0' '\200' >>"$work/frame"

cat "$work/frame" "$work/frame" >"$work/in"
"$example" "$shared/models/onnx_vision/ultraface_rfb320/model.onnx" 128 128 <"$work/in" >"$work/out" 2>"$work/log"
cat "$work/log"
[ "$(grep -c '^a face from 4[0-9],1[0-9] to 6[0-9],4[0-9]$' "$work/log")" = 2 ]
[ "$(wc -c <"$work/out")" = 49152 ] && ! cmp -s "$work/in" "$work/out"
