#!/bin/sh
# Usage: debian_suite.sh LIST PAGE TARGET NNCORE_RUN...
# Passes if the listed cases of Debian's libonnx-testdata do, but for exactly those that the page
# explains.
list=$1
page=$2
target=$3
shift 3
data=/usr/share/libonnx-testdata/data/node

if [ ! -f "$list" ] || [ ! -d "$data" ]; then
    echo "Skipped: $list or libonnx-testdata is absent."
    exit 77
fi

report=$(sed "s|^|$data/|" "$list" | xargs "$@" check --target "$target")
echo "$report" | grep -v '^PASS'

passed=$(echo "$report" | sed -n "s|^PASS $data/||p")
others=$(grep -vxF "$passed" "$list" | sort)
explained=$(sed -n '/^## Debian/,/^## /p' "$page" | grep '^|' | grep -o 'test_[a-zA-Z0-9_]*' | sort)
if [ "$others" != "$explained" ]; then
    printf 'These did not pass:\n%s\nbut %s explains:\n%s\n' "$others" "$page" "$explained"
    exit 1
fi
