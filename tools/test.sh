#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the tests and the linters.
set -euo pipefail
cd "$(dirname "$0")/.."

# Runs commands at once, and fails if any does. Unlike jobs in the background, they end on Ctrl-C.
together() { printf '%s\0' "$@" | xargs --null --max-args 1 --max-procs 0 bash -euo pipefail -c; }

pip_install() { build/python-venv/bin/pip install --quiet --no-compile "$@"; }

install_for_tests() {
  tools/install.sh --tests
  # Debian 12's lavapipe lacks extensions that shaders need. Without this one, their tests are skipped.
  if [[ ! -d build/vulkan ]] && command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$PWD/build/vulkan" --channel conda-forge \
      'mesa-lavapipe>=26.2' libvulkan-loader spirv-tools vulkan-validation-layers
  fi
  # For the shaders' tests, which run in Debian's Python with its NumPy.
  [[ -d build/shader-tools ]] ||
    pip_install --no-deps --target build/shader-tools 'wgpu==0.33.*' 'slangpy==0.43.*' cffi pycparser
  pip_install 'pytest==9.*' 'torch==2.16.*' 'jax==0.10.*' 'ipython==9.*' tqdm types-tqdm tensorboard \
    'lightgbm==4.*' -r tools/docs/requirements.txt
}
export -f pip_install install_for_tests

tools/install.sh
/usr/bin/python3 -m venv build/python-venv
pip_install 'nanobind==3.1.*' 'scikit-build-core==1.2.*' 'numpy==2.4.*'
cmake --preset default -DPHASEC_BUILD_PYTHON=ON -DPython_EXECUTABLE="$PWD/build/python-venv/bin/python3"
# The tests need gigabytes of downloads, which the build does not wait for.
together install_for_tests 'cmake --build --preset default'
# The linters take the time in which the others leave a core idle.
together 'nice -n 19 tools/lint.sh' \
  "ctest --test-dir build --output-on-failure --parallel $(nproc) && tools/docs/check.sh"
# This configures the build again, so nothing else may be using it.
tools/test-wheel.sh
echo "All tests and linters passed."
