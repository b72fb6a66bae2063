#!/usr/bin/env bash
# Checks the format and lint of all C++, shell and Python. It needs a finished build.
set -euo pipefail
cd "$(dirname "$0")/.."

sources() { find examples include lib test tools -type f -name "$1" | sort; }
mapfile -t headers < <(sources '*.h')
mapfile -t units < <(sources '*.cpp' && sources '*.c')
mapfile -t scripts < <(sources '*.sh')
mapfile -t python < <(sources '*.py')

echo "clang-format"
clang-format-22 --dry-run --Werror "${headers[@]}" "${units[@]}"

echo "shellcheck"
shellcheck "${scripts[@]}" .ci/run

echo "ruff"
if [[ ! -x build/venv/bin/mypy ]]; then
  /usr/bin/python3 -m venv build/venv
  build/venv/bin/pip install --quiet 'ruff==0.14.*' 'mypy==1.18.*'
fi
build/venv/bin/ruff check --no-cache "${python[@]}" test/lit.cfg --config "builtins = ['config']"
build/venv/bin/ruff format --no-cache --check --line-length 100 "${python[@]}" test/lit.cfg

# Without NumPy and PyTorch installed, their types are Any.
echo "mypy"
build/venv/bin/mypy --strict --ignore-missing-imports --cache-dir build/mypy tools/bench tools/cost-model tools/docs tools/gallery
build/venv/bin/mypy --strict --untyped-calls-exclude torch --cache-dir build/mypy-package \
  --python-executable build/python-venv/bin/python build/python/phasec examples/distributed

echo "clang-tidy"
run-clang-tidy-22 -p build -quiet -hide-progress -j "$(nproc)"
