// The training cameras: showing them, going to one, and comparing with its photograph.

import { byId, choose, chosen, offer } from "./dom.js";
import { fromMatrix, length, spreadOf, subtract } from "./geometry.js";
import { BLUE, frustum, project } from "./overlay.js";

/** How near to a camera a click must be, in pixels. */
const REACH = 14;

export function startCameras(link, stage) {
  const [select, shows] = [byId("camera"), byId("show-cameras")];
  let cameras = [];
  let last = -1;

  link.on("scene", (scene) => {
    cameras = scene.cameras.map((camera) => ({ ...camera, pose: fromMatrix(camera.pose), spread: spreadOf(camera) }));
    offer(select, [["", "Free camera"], ...cameras.map(({ name }, i) => [i, name])]);
  });
  link.on("kernel", ({ name, isImage }) => {
    byId("cameras").hidden = !name || !cameras.length;
    byId("camera-rows").hidden = isImage;
    byId("cameras-title").textContent = isImage ? "Image" : "Cameras";
  });
  link.on("frame", ({ psnr }) => {
    byId("psnr").textContent = psnr !== null ? `${psnr.toFixed(2)} dB` : `${cameras.length} ${cameras.length === 1 ? "view" : "views"}`;
  });

  function goTo(index) {
    if (!cameras.length || !stage.rig?.place) return;
    last = (index + cameras.length) % cameras.length;
    const camera = cameras[last];
    stage.rig.place(camera.pose, camera.spread, camera, last);
    byId("time").value = camera.time;
    stage.update();
  }

  byId("camera-before").onclick = () => goTo(Math.max(last, 0) - 1);
  byId("camera-after").onclick = () => goTo(last + 1);
  byId("cameras").addEventListener("input", ({ target }) => {
    if (target === select && select.value === "") stage.rig.release();
    else if (target === select) goTo(Number(select.value));
    else if (target.name === "comparison" && stage.rig.photo === null) goTo(Math.max(last, 0));
    stage.update();
  });

  stage.contributors.push(() => {
    select.value = stage.rig.photo ?? "";
    if (stage.rig.photo === null) choose("comparison", "none");
    const comparison = chosen("comparison");
    byId("split-row").hidden = comparison !== "split";
    return comparison === "split" ? { comparison: "photo", split: byId("split").valueAsNumber } : { comparison };
  });

  stage.decorators.push((overlay) => {
    const { look, rectangle: { left, top, width, height } } = stage.shown;
    if (look.split) overlay.mark((pen) => pen.rect(left + look.split * width, top, 0, height));
    if (!shows.checked || !overlay.pose) return;
    const size = stage.rig.size / 30;
    // One that the viewer stands in would cross the whole picture.
    const others = cameras.filter(({ pose }) => length(subtract(pose.position, overlay.pose.position)) > 4 * size);
    overlay.lines(others.flatMap((camera) => frustum(camera.pose, camera.spread, camera, size)), BLUE, 1);
  });

  stage.clickers.push((spot) => {
    if (!shows.checked || stage.shown.look.photo !== null) return false;
    const gaps = cameras.map(({ pose }) => length(subtract(project(stage.shown, pose.position) ?? [Infinity, 0], spot)));
    const nearest = gaps.indexOf(gaps.reduce((a, b) => Math.min(a, b), REACH));
    if (nearest >= 0) goTo(nearest);
    return nearest >= 0;
  });
}
