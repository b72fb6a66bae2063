#!/usr/bin/env bash
# Builds what a release needs into one folder: the wheels, the .deb and the .tar.gz.
#
#   tools/package/release.sh FOLDER [PYTHON...]
#
# Each Python gets a wheel; by default /usr/bin/python3. That of 3.12 serves all later ones.
# The first uses build/, or $BUILD, so after tools/test.sh little is left to compile.
set -euo pipefail
if (($# < 1)) || [[ $1 == -* ]]; then
  echo "usage: $0 FOLDER [PYTHON...]" >&2
  exit 2
fi
root=$(realpath "$(dirname "$0")/../..")
mkdir -p "$1"
output=$(realpath "$1")
shift
(($#)) || set -- /usr/bin/python3
build=${BUILD:-$root/build}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Ubuntu 22.04's glibc. auditwheel fails if a symbol needs a later one.
platform=manylinux_2_35_$(uname -m)
/usr/bin/python3 -m venv "$work/tools"
export PATH=$work/tools/bin:$PATH
pip install --quiet --no-compile 'auditwheel==6.*' patchelf

for python in "$@"; do
  "$python" -m venv "$build/python-venv"
  pip=("$build/python-venv/bin/python3" -m pip)
  "${pip[@]}" install --quiet --no-compile 'nanobind==3.1.*' 'scikit-build-core==1.2.*' numpy
  "${pip[@]}" wheel --quiet --no-deps --no-build-isolation -w "$work/plain" "$root" \
    --config-settings "build-dir=$build" --config-settings cmake.define.PHASEC_BUILD_TESTS=ON
  if [[ ! -d $work/done ]]; then
    cmake --build "$build" --target phasec PhasecRuntimeShared PhasecJit
    cpack --config "$build/CPackConfig.cmake" -B "$work/packages" >&2
    mkdir "$work/done"
    mv "$work"/packages/*.{deb,tar.gz} "$work/done"
  fi
  build=$(mktemp -d -p "$work")
done

auditwheel repair --plat "$platform" -w "$work/done" "$work"/plain/*.whl
pip wheel --quiet --no-deps -w "$work/done" "$root/lib/Python/tinycudann"
cd "$work/done"
chmod a+r -- *
sha256sum -- * | tee "$work/SHA256SUMS"
mv -- * "$work/SHA256SUMS" "$output"
