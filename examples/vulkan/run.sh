#!/usr/bin/env bash
# Exports a neural material and a neural texture as GLSL, and draws them with Vulkan into scene.ppm.
# The models are trained from examples/material.phase and examples/texture.phase.
#
#   run.sh MATERIAL TEXTURE TEXELS [PIXELS]
#
# TEXELS is the texture's width, and PIXELS the picture's. All files go to the current folder.
set -euo pipefail
here=$(dirname "$0")
if (($# < 3)); then
  echo "usage: $0 MATERIAL TEXTURE TEXELS [PIXELS]" >&2
  exit 2
fi

phasec "$1" --emit=glsl --kernel scatter --binding 0,0 -o material.glsl
phasec "$2" --emit=glsl --kernel sample --binding 0,1 -o texture.glsl
glslangValidator -V --quiet "$here/screen.vert" -o screen.spv
glslangValidator -V --quiet -I. -DTEXTURE_SIZE="$3" "$here/scene.frag" -o scene.spv
cc "$here/draw.c" -lvulkan -o draw
./draw screen.spv scene.spv "${4:-512}" material.glsl.bin texture.glsl.bin >scene.ppm
