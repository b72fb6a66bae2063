#!/usr/bin/env bash
# Fuzzes the readers of captures, images, meshes, splats and arrays under ASan and UBSan. Each file
# of test/Scene/Samples is a target, and its own seed. It needs Debian's libclang-rt-22-dev.
#
#   tools/fuzz-readers.sh [SECONDS [PATTERN]]   for each file whose name has PATTERN; 5 by default
set -euo pipefail
cd "$(dirname "$0")/.."

[[ -d build-fuzz ]] || cmake --preset fuzz
cmake --build build-fuzz --target SceneFuzzer
failed=0
for sample in $(find test/Scene/Samples -type f -path "*${2:-}*" -printf '%P\n' | sort); do
  work=build-fuzz/readers/$sample
  mkdir -p "$work/corpus"
  cp "test/Scene/Samples/$sample" "$work/corpus"
  # An image within the limit on pixels may take 4 GiB.
  if build-fuzz/test/bin/SceneFuzzer --sample="$sample" --copy="$work/copy" "$work/corpus" \
    -max_total_time="${1:-5}" -max_len=4096 -timeout=60 -rss_limit_mb=9000 \
    -artifact_prefix="$work/" 2>"$work/log"; then
    echo "$sample: $(tail -n 1 "$work/log")"
  else
    echo "$sample: FAILED; see $work/log"
    failed=1
  fi
done
exit $failed
