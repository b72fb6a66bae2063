// A box for the option --crop of `phasec mesh` and `phasec export`.

import { byId, make, notify } from "./dom.js";
import { GREEN } from "./overlay.js";

export function startCrop(link, stage) {
  /** The low and the high corner, in the data's coordinates. */
  let corners = null;
  /** Coordinates are multiples of this, about a thousandth of the scene. */
  let grain;
  /** For each axis and each corner, its slider and its number. */
  let inputs = [];
  /** The scene's own box, as text. */
  let scene;

  const round = (x) => Number((Math.round(x / grain) * grain).toFixed(Math.max(0, Math.round(-Math.log10(grain)))));

  link.on("scene", ({ low, high }) => {
    if (scene === String([low, high])) return;
    scene = String([low, high]);
    byId("crop-axes").replaceChildren();
    grain = 10 ** Math.floor(Math.log10((high[0] - low[0]) / 200));
    corners = [low.map(round), high.map(round)];
    inputs = [..."xyz"].map((name, axis) => {
      const pairs = ["Low", "High"].map((end, corner) => {
        const common = { step: "any", ariaLabel: `${end} ${name}` };
        const set = ({ target }) => move(corner, axis, target.valueAsNumber);
        return [make("input", { ...common, type: "range", min: low[axis], max: high[axis], oninput: set }),
                make("input", { ...common, type: "number", onchange: set })];
      });
      byId("crop-axes").append(make("b", {}, name), pairs[0][1], make("span", {}, pairs[0][0], pairs[1][0]), pairs[1][1]);
      return pairs;
    });
    write();
  });

  function move(corner, axis, value) {
    const other = corners[1 - corner][axis];
    if (Math.abs(value) < 1e11)
      corners[corner][axis] = round(corner ? Math.max(value, other + grain) : Math.min(value, other - grain));
    byId("cropping").checked = true;
    write();
    stage.update();
  }

  function write() {
    inputs.forEach((pairs, axis) => pairs.forEach((pair, corner) => pair.forEach((input) => (input.value = corners[corner][axis]))));
    byId("crop-option").value = `--crop=${corners.flat().join()}`;
  }

  byId("cropping").oninput = () => stage.update();
  byId("crop").ontoggle = () => stage.decorate();
  byId("copy-crop").onclick = () => {
    // Unlike navigator.clipboard, this works in a notebook's frame and without HTTPS.
    byId("crop-option").select();
    if (document.execCommand("copy")) notify("Copied");
  };

  stage.contributors.push(() => ({ crop: byId("cropping").checked ? { low: corners[0], high: corners[1] } : null }));

  stage.decorators.push((overlay) => {
    if (!byId("crop").open && !byId("cropping").checked) return;
    const vertex = (bits) => [0, 1, 2].map((axis) => corners[(bits >> axis) & 1][axis]);
    const edges = [0, 3, 5, 6].flatMap((bits) => [1, 2, 4].map((axis) => [vertex(bits), vertex(bits ^ axis)]));
    overlay.lines(edges, GREEN);
  });
}
