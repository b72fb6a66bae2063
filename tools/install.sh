#!/usr/bin/env bash
# Installs whichever Debian 12 packages the build lacks.
#
#   tools/install.sh           to build phasec
#   tools/install.sh --tests   also to build and run the tests and the linters
set -euo pipefail

packages=(
  cmake ninja-build clang-22 lld-22
  llvm-22-dev llvm-22-tools libmlir-22-dev mlir-22-tools
  nlohmann-json3-dev libpng-dev libjpeg62-turbo-dev libwebp-dev libopenexr-dev
  libtiff-dev libminizip-dev libutf8proc-dev libboost-dev libboost-context-dev
  libgtest-dev libvulkan-dev zlib1g-dev libzstd-dev python3 python3-dev python3-venv
)
case "$*" in
"") ;;
--tests)
  packages+=(chromium colmap glslang-tools pkgconf clang-format-22 clang-tidy-22 shellcheck neovim python3-numpy python3-pil python3-pygments)
  packages+=(qemu-user libstdc++-12-dev-arm64-cross wine64 g++-mingw-w64-x86-64-posix)
  ;;
*)
  echo "usage: $0 [--tests]" >&2
  exit 2
  ;;
esac

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian. Assuming that the equivalents of these are installed: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
  [[ $status == installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}" >&2
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}"
