#!/bin/bash
# Usage: standalone.sh BUILD_FOLDER
# Uses a standalone build as its users do: the tool as one file, and the library once installed.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset NNCORE_CONFIG
demo=("$root/examples/demo/fashion.onnx" "$root/examples/demo/sample.png")

fail() {
    echo "standalone: $1" >&2
    exit 1
}

cp "$build/bin/nncore-run" .
[[ $(readelf --program-headers nncore-run) != *INTERP* ]] || fail "the tool needs a loader"
output=$(./nncore-run "${demo[0]}" --input "${demo[1]}" 2>errors)
[[ $output == *" at 9,"* && ! -s errors ]] || fail "the demo gives: $output $(cat errors)"
./nncore-run inspect absent.onnx 2>errors && fail "an absent model is accepted"
grep -q 'absent.onnx.*No such file or directory' errors || fail "the message is: $(cat errors)"

cmake --install "$build" --prefix installed >/dev/null
strays=$(nm --extern-only --defined-only --just-symbols installed/lib*/libnncore.a | sed '/^nnc_/d')
[[ -z $strays ]] || fail "the library has global names of its own: $strays"

# The system's compiler can only link what it built.
grep -q '^CMAKE_TOOLCHAIN_FILE' "$build/CMakeCache.txt" && exit 0
read -ra flags < <(PKG_CONFIG_PATH=$(echo installed/lib*/pkgconfig) pkg-config --cflags --libs nncore)
cc -static "$root/examples/classify.c" -lstb "${flags[@]}" -o classify
[[ $(./classify "${demo[@]}") == "class 9,"* ]] || fail "linking by pkg-config gives another class"

cp -r "$root/tests/install/consumer" .
cp "$root/examples/classify.c" consumer
cmake -S consumer -B found -DCMAKE_PREFIX_PATH="$work/installed" >/dev/null
cmake --build found >/dev/null
[[ $(found/classify "${demo[@]}") == "class 9,"* ]] || fail "linking by CMake gives another class"
