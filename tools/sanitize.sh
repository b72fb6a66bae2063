#!/usr/bin/env bash
# Runs the runtime's tests under ASan with UBSan and under TSan, and fuzzes its
# readers. It builds only the runtime, and needs Debian's libclang-rt-22-dev.
#
#   tools/sanitize.sh [SECONDS]   how long to fuzz; 60 by default
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD

# check NAME FLAGS...
check() {
  mkdir -p "$root/build/$1"
  cd "$root/build/$1"
  shift
  compile=(clang++-22 -std=c++20 -gline-tables-only -fPIC -fno-sanitize-recover=all "$@"
    "-I$root/include" '-DPHASEC_VERSION="0"' "-DPHASEC_SOURCE_DIR=\"$root\""
    "-DMOCK_CUDA=\"$PWD/mock.so\"")
  # Most of the time goes to headers, so the sources are compiled as one.
  find "$root"/lib/{Runtime,TargetInfo} -name '*.cpp' -not -name Npy.cpp -not -path '*/Windows/*' \
    -printf '#include "%p"\n' | sort >runtime.cpp
  printf '#include "%s"\n' "$root"/test/Runtime/{Api,Cuda}Test.cpp >tests.cpp
  "${compile[@]}" -c runtime.cpp
  # The mock has its own names for the driver's types.
  "${compile[@]}" -fno-sanitize=function -shared "$root/test/Runtime/MockCuda.cpp" -o mock.so
  "${compile[@]}" tests.cpp runtime.o "$PWD/mock.so" -lgtest -lgtest_main -o tests
  ./tests --gtest_brief=1
}

(check tsan -fsanitize=thread) &
check asan -fsanitize=address,undefined,fuzzer-no-link
wait $!

"${compile[@]}" -fsanitize=fuzzer "$root/test/Runtime/Fuzz.cpp" runtime.o -o fuzz
mkdir -p corpus
cp "$root"/test/phasec/Inputs/*.safetensors corpus
./fuzz corpus -max_total_time="${1:-60}" -verbosity=0 -print_funcs=0 -print_final_stats=1
