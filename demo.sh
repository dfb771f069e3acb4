#!/bin/bash
# Installs missing Debian packages, builds nncore, and has a small trained network classify a
# picture of clothing. `./demo.sh PICTURE` takes one of your own: a PNG or JPEG, light on black.
set -euo pipefail
root=$(dirname "$0")
demo=$root/examples/demo
picture=${1:-$demo/sample.png}

"$root/scripts/install-packages" build
"$root/scripts/build" default nncore-product
run=$root/build/bin/nncore-run

# Usage: number KEY JSON
number() {
    grep -oP "\"$1\": *\K[-+.0-9eE]+" <<<"$2" | sed -n 1p
}

printf '\nTop classes for %s:\n' "$picture"
"$run" "$demo/fashion.onnx" --input "$picture" --labels "$demo/labels.txt"

times=$("$run" bench "$demo/fashion.onnx" --input "$picture" --repeat 200 --json)
plan=$("$run" plan "$demo/fashion.onnx" --json)
median=$(number median_ms "$times")
first=$(number first_result_ms "$times")
arena=$(number arena_bytes "$plan")
naive=$(number naive_bytes "$plan")
LC_ALL=C
printf '\nTime:   %.3f ms a run; first result %.1f ms after the start\n' "$median" "$first"
printf 'Memory: %d bytes planned, against %d with a buffer for each tensor\n' "$arena" "$naive"
