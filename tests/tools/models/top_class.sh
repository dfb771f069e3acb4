#!/bin/sh
# Usage: top_class.sh EXPECTED MODEL PICTURE LABELS NNCORE_RUN... [OPTION...]
# Passes if the top class matches the regular expression.
expected=$1
model=$2
picture=$3
labels=$4
shift 4

for file in "$model" "$picture" "$labels"; do
    if [ ! -f "$file" ]; then
        echo "Skipped: $file is absent."
        exit 77
    fi
done

report=$("$@" "$model" --input "$picture" --labels "$labels") || exit 1
echo "$report"
echo "$report" | grep '^1\. ' | grep -qE "$expected"
