#!/usr/bin/env bash
# Checks the manual's generated parts, its links and its code blocks. It needs the build and the
# Python environment that tools/test.sh leaves.
#
#   tools/docs/check.sh [--pictures] [PAGE...]   the code blocks of only those pages
set -euo pipefail
cd "$(dirname "$0")/../.."

prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT
cmake --install build --prefix "$prefix" >/dev/null

export PATH=$prefix/bin:$PWD/build/python-venv/bin:$PWD/build/bin:$PATH
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig PYTHONPATH=$PWD/build/python:$PWD/build/shader-tools
export XDG_CACHE_HOME=$PWD/build/test/cache PYTHONPYCACHEPREFIX=$PWD/build/pycache
export OMP_NUM_THREADS=1

tools/docs/generate.py --check
mkdocs build
tools/docs/run.py "$@"
