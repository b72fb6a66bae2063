#!/usr/bin/env bash
# Measures ahead-of-time objects. On a GPU it needs the CUDA toolkit's cuda.h.
#
#   tools/embed-bench/run.sh PREFIX MODEL [cuda|cpu] [SIZE]
#
# PREFIX is where phasec is installed, and MODEL was trained from examples/ngp.phase.
# SIZE is the side of a frame, 800 by default.
set -euo pipefail
prefix=$(realpath "$1")
model=$(realpath "$2")
device=${3:-cuda}
size=${4:-800}
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

case $device in
cuda)
  cuda=$(dirname "$(realpath "$(command -v nvcc)")")/..
  driver=(-DWITH_CUDA "-I$cuda/include" "-L$cuda/lib64/stubs" -lcuda)
  shipped=sm_80,sm_90 newest=sm_90 old=sm_80
  ;;
cpu) driver=() shipped=cpu newest=cpu old= ;;
*)
  echo "usage: $0 PREFIX MODEL [cuda|cpu] [SIZE]" >&2
  exit 2
  ;;
esac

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
  cc -O2 -o "$name/bench" "-DSIZE=$size" "$here/bench.c" "$name/scene.o" "-I$name" \
    "-I$prefix/include" "${libraries[@]}" "${driver[@]}" -lm
  [[ $device == cpu ]] || "$name/bench" "$model" >"$name/cold" || cat "$name/cold"
}
build render static --kernel render "--target=$shipped" &
[[ -z $old ]] || build old static "--target=$old" &
build all jit "--target=$newest" &
wait

[[ $device == cpu ]] || echo "With a cold cache: $(head -n 1 render/cold)"
echo "render alone, an object of $(($(stat --format=%s render/scene.o) >> 20)) MiB:"
render/bench
echo "With training, an object of $(($(stat --format=%s all/scene.o) >> 20)) MiB:"
all/bench "$model"
[[ -z $old ]] || old/bench
