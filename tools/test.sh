#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the tests and the linters.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install.sh --tests
# Debian 12's lavapipe lacks extensions that shaders need. Without this one, their tests are skipped.
if [[ ! -d build/vulkan ]] && command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$PWD/build/vulkan" --channel conda-forge \
    'mesa-lavapipe>=26.2' libvulkan-loader spirv-tools vulkan-validation-layers
fi
/usr/bin/python3 -m venv build/python-venv
install=(build/python-venv/bin/pip install --quiet --no-compile)
"${install[@]}" 'nanobind==3.1.*' 'scikit-build-core==1.2.*' 'numpy==2.4.*' 'pytest==9.*'
# For the shaders' tests, which run in Debian's Python with its NumPy.
[[ -d build/shader-tools ]] ||
  "${install[@]}" --no-deps --target build/shader-tools 'wgpu==0.33.*' 'slangpy==0.43.*' cffi pycparser
cmake --preset default -DPHASEC_BUILD_PYTHON=ON -DPython_EXECUTABLE="$PWD/build/python-venv/bin/python3"
# PyTorch is 3 GB to download, and only the tests need it.
"${install[@]}" 'torch==2.16.*' 'jax==0.10.*' 'ipython==9.*' tqdm types-tqdm tensorboard 'lightgbm==4.*' \
  -r tools/docs/requirements.txt &
cmake --build --preset default
wait $!
ctest --test-dir build --output-on-failure --parallel "$(nproc)"
tools/docs/check.sh
tools/lint.sh
tools/test-wheel.sh
echo "All tests and linters passed."
