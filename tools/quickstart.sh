#!/usr/bin/env bash
# Installs what is missing, builds phasec, renders a data set of spheres, learns
# it as a radiance field, and leaves the pictures in out/.
#
#   tools/quickstart.sh [SECONDS]   how long to train; 60 by default
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install.sh
cmake --preset default
cmake --build --preset default --target phasec

phasec() {
  echo "+ build/bin/phasec $*" >&2
  build/bin/phasec "$@"
}
mkdir -p out
phasec render examples/spheres.phase --orbit 96 --size 200x200 --dataset --overwrite -o out/spheres
phasec train examples/ngp.phase --data out/spheres --seconds "${1:-60}" --overwrite \
  -o out/spheres.safetensors
phasec eval out/spheres.safetensors --data out/spheres
phasec render out/spheres.safetensors --data out/spheres -o out/held-out
phasec render out/spheres.safetensors --orbit 12 -o out/orbit

cat <<END

out/spheres/test   views that training never saw
out/held-out       the same views, as the model draws them
out/orbit          a flight around the model

To look around it, and edit examples/ngp.phase while you do:

  build/bin/phasec view out/spheres.safetensors --data out/spheres

docs/tutorial/README.md teaches the language.
END
