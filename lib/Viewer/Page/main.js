// Puts the page together.

import { startCameras } from "./cameras.js";
import { startCrop } from "./crop.js";
import { startDisplay } from "./display.js";
import { byId, notify } from "./dom.js";
import { startInput } from "./input.js";
import { Link } from "./link.js";
import { startPath } from "./path.js";
import { startProbe } from "./probe.js";
import { ImageRig, SceneRig } from "./rigs.js";
import { startSource } from "./source.js";
import { Stage } from "./stage.js";
import { startTraining } from "./training.js";

const link = new Link();
const stage = new Stage(link);
let scene;

link.on("scene", (message) => {
  // A model in a notebook moves to its data's coordinates when it is first trained.
  const placeOf = ({ start, low, high }) => JSON.stringify([start, low, high]);
  if (scene && placeOf(scene) !== placeOf(message)) stage.rig = null;
  scene = message;
  const name = scene.name.split("/").at(-1);
  document.title = `${name} · phasec`;
  Object.assign(byId("name"), { textContent: name, title: scene.name });
  Object.assign(byId("device"), { textContent: scene.device, title: scene.device });
  document.body.classList.remove("offline");
});

link.on("kernel", ({ name, isImage }) => {
  const Rig = isImage ? ImageRig : SceneRig;
  if (!(stage.rig instanceof Rig)) stage.rig = new Rig(scene);
  for (const id of ["picture", "display", "screenshot"]) byId(id).hidden = !name;
  for (const id of ["mode", "path", "crop"]) byId(id).hidden = !name || isImage;
  if (!name) byId("status").textContent = "Add a kernel named render to see a picture";
  stage.update();
});

link.on("notice", ({ text, ok }) => notify(text, ok));

link.on("closed", ({ reason }) => {
  document.body.classList.add("offline");
  byId("status").textContent = reason ? `Disconnected: ${reason}` : "Not connected to phasec";
});

byId("theme").onclick = () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
};

startInput(stage);
startTraining(link);
startSource(link);
// A click goes to a camera before it reads a pixel.
for (const start of [startDisplay, startCameras, startProbe, startPath, startCrop]) start(link, stage);
link.connect();
