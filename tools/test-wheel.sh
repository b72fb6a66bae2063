#!/usr/bin/env bash
# Installs the wheel in a clean environment outside the checkout, and trains the spheres there.
#
#   tools/test-wheel.sh           makes the wheel from tools/test.sh's finished build
#   tools/test-wheel.sh PACKAGE   takes a wheel, or a URL such as git+file://...
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if (($#)); then
  /usr/bin/python3 -m venv "$work/builder"
  "$work/builder/bin/pip" wheel --quiet --no-deps -w "$work" "$1"
else
  (
    cd "$root"
    # shellcheck source=/dev/null
    . build/python-venv/bin/activate
    pip wheel --no-deps . --quiet --no-build-isolation -w "$work" \
      --config-settings build-dir=build --config-settings cmake.define.PHASEC_BUILD_TESTS=ON
  )
  bytes=$(stat --format=%s "$work"/*.whl)
  echo "The wheel has $bytes bytes"
  ((bytes <= 40000000))
fi

cd "$work"
export PATH=/usr/bin:$PATH XDG_CACHE_HOME=$work/cache
unset PYTHONPATH
python3 -m venv out/venv
# shellcheck source=/dev/null
. out/venv/bin/activate
pip install phasec-*.whl --quiet --no-compile

examples=$(python -c 'import phasec; print(phasec.EXAMPLES)')
phasec render "$examples/spheres.phase" --orbit 24 --size 32x32 --dataset -o spheres
phasec train "$examples/ngp.phase" --data spheres --steps 300 -D samples=4096 -o model.safetensors
phasec eval model.safetensors --data spheres --json >score.json

python - <<'END'
import json, pathlib, phasec

assert json.load(open("score.json"))["psnr"] > 22
package = pathlib.Path(phasec.__file__).parent
assert (package / "py.typed").exists() and "class Instance" in (package / "_core.pyi").read_text()
# The codecs are the wheel's own.
assert str(package / "libs/libpng16") in open("/proc/self/maps").read()

# The red sphere is at the centre, and nothing is above the cube.
model = phasec.load("model.safetensors", device="cpu", kernels=["render"])
hit, miss = model.render(([[0.5, -1, 0.5], [0.5, -1, 2]], [0, 1, 0]), [0, 0, 1]).color
assert hit[0] > hit[2] and miss.tolist() == [0, 0, 1], (hit, miss)
END

pip install --quiet --no-deps "$root/lib/Python/tinycudann"
python -c 'import importlib.util; assert importlib.util.find_spec("tinycudann").origin'
echo "The installed package works."
