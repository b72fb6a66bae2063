// A camera path through keyframes, for `phasec render --path`.

import { byId, download, make } from "./dom.js";
import { angleOf, clamp, dot, fromMatrix, fromQuaternion, length, mix, scale, spline, spreadOf, subtract, toMatrix, toQuaternion } from "./geometry.js";
import { AMBER, frustum } from "./overlay.js";

/** That of `phasec render --video`. */
const FRAMES_A_SECOND = 30;
const MOST_KEYFRAMES = 256;

/** The view at a part of the way. A keyframe is { pose, spread, time }. */
function viewAt(keyframes, loops, part) {
  const count = keyframes.length;
  const spans = loops ? count : count - 1;
  const span = Math.min(Math.floor(part * spans), spans - 1);
  const t = part * spans - span;
  const near = [-1, 0, 1, 2].map((i) => keyframes[loops ? (span + i + count) % count : clamp(span + i, 0, count - 1)]);
  // A quaternion and its negative are one turn, and the nearer is the short way round.
  const turns = near.map(({ pose }) => toQuaternion(pose));
  for (let i = 1; i < 4; ++i) if (dot(turns[i], turns[i - 1]) < 0) turns[i] = scale(turns[i], -1);
  const [spread, time] = mix([near[1].spread, near[1].time], [near[2].spread, near[2].time], t);
  return { pose: fromQuaternion(spline(turns, t), spline(near.map(({ pose }) => pose.position), t)), spread, time };
}

export function startPath(link, stage) {
  const scrub = byId("scrub");
  let keyframes = [];
  let file = "";
  let plays = false;

  const numberIn = (id) => clamp(byId(id).valueAsNumber || Number(byId(id).defaultValue), Number(byId(id).min), Number(byId(id).max));
  const shape = () => ({ width: Math.round(numberIn("path-width")), height: Math.round(numberIn("path-height")) });
  const along = (part) => viewAt(keyframes, byId("loop").checked, part);

  link.on("scene", ({ pathFile, path }) => {
    file = pathFile;
    Object.assign(byId("save-path"), { textContent: file ? "Save" : "Download", title: file });
    if (path && !keyframes.length) {
      byId("path-width").value = path.w;
      byId("path-height").value = path.h;
      byId("seconds").value = path.seconds;
      byId("loop").checked = path.loop;
      keyframes = path.keyframes.map(({ transform_matrix, camera_angle_x: angle, time }) =>
        ({ pose: fromMatrix(transform_matrix), spread: spreadOf({ angle, ...shape() }), time }));
    }
    list();
  });

  function list() {
    byId("keyframes").replaceChildren(...keyframes.map((keyframe, i) => make("span", {},
      make("button", { title: "Go there", onclick: () => show(keyframe) }, String(i + 1)),
      make("button", { title: "Remove it", onclick: () => list(keyframes.splice(i, 1)) }, "×"))));
    byId("path-count").textContent = keyframes.length ? `${keyframes.length} keyframe${keyframes.length > 1 ? "s" : ""}` : "";
    for (const id of ["play", "scrub", "save-path"]) byId(id).disabled = keyframes.length < 2;
    stage.decorate();
  }

  function show({ pose, spread, time }) {
    stage.rig.place(pose, spread, shape());
    byId("time").value = time;
    stage.update();
  }

  function setPlaying(value) {
    plays = value;
    byId("play").textContent = plays ? "Stop" : "Preview";
  }

  byId("add-keyframe").onclick = () => {
    if (!stage.rig?.pose || keyframes.length === MOST_KEYFRAMES) return;
    keyframes.push({ pose: stage.rig.pose, spread: stage.rig.spread, time: byId("time").valueAsNumber });
    byId("path").open = true;
    list();
  };

  byId("play").onclick = () => {
    setPlaying(!plays);
    if (!plays) return;
    const start = performance.now();
    const advance = () => {
      // Moving the camera lets go of the path's frame, and so stops it.
      if (!plays || !stage.rig.shape || keyframes.length < 2) return setPlaying(false);
      const part = (performance.now() - start) / 1000 / numberIn("seconds");
      scrub.value = byId("loop").checked ? part % 1 : Math.min(part, 1);
      show(along(scrub.valueAsNumber));
      setPlaying(scrub.valueAsNumber < 1);
      requestAnimationFrame(advance);
    };
    show(along(0));
    advance();
  };

  scrub.oninput = () => {
    setPlaying(false);
    show(along(scrub.valueAsNumber));
  };
  byId("loop").oninput = byId("path").ontoggle = () => stage.decorate();

  byId("save-path").onclick = () => {
    const { width: w, height: h } = shape();
    const [seconds, loop] = [numberIn("seconds"), byId("loop").checked];
    const describe = ({ pose, spread, time }) => ({ transform_matrix: toMatrix(pose), camera_angle_x: angleOf(spread, w, h), time });
    const count = Math.round(seconds * FRAMES_A_SECOND);
    const frames = Array.from({ length: count }, (_, i) => describe(along(i / (loop ? count : count - 1))));
    const path = { phasec_path: 1, w, h, seconds, loop, keyframes: keyframes.map(describe), frames };
    if (file) link.send({ type: "path", ...path });
    else download(new Blob([JSON.stringify(path)], { type: "application/json" }), "path.json");
  };

  stage.decorators.push((overlay) => {
    if (!byId("path").open || !overlay.pose || stage.rig.shape) return;
    const size = stage.rig.size / 30;
    const others = keyframes.filter(({ pose }) => length(subtract(pose.position, overlay.pose.position)) > 2 * size);
    overlay.lines(others.flatMap(({ pose, spread }) => frustum(pose, spread, shape(), size)), AMBER);
    const count = keyframes.length > 1 ? 16 * keyframes.length : -1;
    const points = Array.from({ length: count + 1 }, (_, i) => along(i / count).pose.position);
    overlay.lines(points.slice(1).map((point, i) => [points[i], point]), AMBER, 2);
  });
}
