// Reading every result at the pixel that is clicked.

import { byId, make, spell } from "./dom.js";

export function startProbe(link, stage) {
  const panel = byId("probe");
  /** The spot on the stage, the view that it belongs to, and whether to orbit about it. */
  let asked = null;

  const viewOf = ({ look }) => JSON.stringify([look.pose, look.angle, look.window, look.width, look.height]);

  function close() {
    asked = null;
    panel.hidden = true;
  }

  stage.clickers.push((spot, clicks) => {
    const { left, top, width, height } = stage.shown.rectangle;
    const [x, y] = [(spot[0] - left) / width, (spot[1] - top) / height];
    const isInside = x >= 0 && x <= 1 && y >= 0 && y <= 1;
    if (isInside) asked = { spot, x, y, view: viewOf(stage.shown), orbits: clicks === 2 };
    else close();
    stage.decorate();
    ask();
    return isInside;
  });

  const ask = () => asked && link.send({ type: "probe", x: asked.x, y: asked.y });

  // The values follow training, edits and the time.
  link.on("frame", ({ finished }) => finished && ask());

  link.on("probe", ({ x, y, results, point }) => {
    if (!asked) return;
    if (asked.orbits && point && stage.rig.orbitAbout) {
      stage.rig.orbitAbout(point);
      close();
      return stage.update();
    }
    const row = (name, text) => [make("dt", {}, name), make("dd", {}, text)];
    const list = (values) => values.map((value) => spell(value)).join(", ");
    panel.replaceChildren(
      ...row("pixel", `${x}, ${y}`),
      ...results.flatMap(({ name, values, channels }) => row(name, list(values) + (channels > values.length ? ", …" : ""))),
      ...(point && stage.rig.orbitAbout ? row("position", list(point)) : []),
    );
    panel.hidden = false;
    const beside = (at, size, room) => `${Math.max(at + 14 + size < room ? at + 14 : at - 14 - size, 4)}px`;
    panel.style.left = beside(asked.spot[0], panel.offsetWidth, stage.size.width);
    panel.style.top = beside(asked.spot[1], panel.offsetHeight, stage.size.height);
  });

  stage.decorators.push((overlay) => {
    if (asked && asked.view !== viewOf(stage.shown)) close();
    if (asked) overlay.mark((pen) => pen.arc(...asked.spot, 5, 0, 2 * Math.PI));
  });

  addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    close();
    stage.decorate();
  });
}
