#!/bin/bash
# Installs missing Debian packages, builds, and runs the tests. Arguments go to ctest:
# `./test.sh -R planner` runs the tests whose names match.
set -euo pipefail
cd "$(dirname "$0")"

scripts/install-packages build test
scripts/build default
ctest --preset default --parallel "$(nproc)" "$@"
