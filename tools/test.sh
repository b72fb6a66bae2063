#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the tests and the linters.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install.sh --tests
cmake --preset default
cmake --build --preset default
ctest --test-dir build --output-on-failure --parallel "$(nproc)"
tools/lint.sh
echo "All tests and linters passed."
