#!/usr/bin/env bash
# Measures ahead-of-time objects on a GPU. It needs the CUDA toolkit's cuda.h.
#
#   tools/embed-bench/run.sh PREFIX MODEL
#
# PREFIX is where phasec is installed, and MODEL was trained from examples/ngp.phase.
set -euo pipefail
prefix=$(realpath "$1")
model=$(realpath "$2")
here=$(dirname "$(realpath "$0")")
cuda=$(dirname "$(realpath "$(command -v nvcc)")")/..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# shellcheck disable=SC2034 # `build` reads these by name.
declare -a static=("$prefix/lib/libphasec_runtime.a" -lstdc++ -pthread -ldl) \
  jit=(-DWITH_JIT "$prefix/lib/libphasec_jit.so" "-Wl,-rpath,$prefix/lib")

# build NAME LIBRARIES OPTIONS...: also fills the driver's cache.
build() {
  local name=$1
  local -n libraries=$2
  shift 2
  mkdir "$name"
  "$prefix/bin/phasec" "$model" --emit=object --with-source -o "$name/scene.o" "$@"
  cc -O2 -o "$name/bench" "$here/bench.c" "$name/scene.o" "-I$name" "-I$prefix/include" \
    "-I$cuda/include" "${libraries[@]}" "-L$cuda/lib64/stubs" -lcuda -lm
  "$name/bench" "$model" >"$name/cold" || cat "$name/cold"
}
build render static --kernel render --target=sm_80,sm_90 &
build old static --target=sm_80 &
build all jit --target=sm_90 &
wait

echo "With a cold cache: $(head -n 1 render/cold)"
echo "render alone, an object of $(($(stat --format=%s render/scene.o) >> 20)) MiB:"
render/bench
echo "With training, an object of $(($(stat --format=%s all/scene.o) >> 20)) MiB:"
all/bench "$model"
old/bench
