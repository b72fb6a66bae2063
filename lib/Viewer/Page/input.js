// Moving the rig with a mouse, fingers and keys.

import { byId, chosen } from "./dom.js";
import { add, length, mix, scale, subtract } from "./geometry.js";

/** By their place on the keyboard, whatever its layout. */
const STEPS = { KeyW: [0, 0, -1], KeyS: [0, 0, 1], KeyA: [-1, 0, 0], KeyD: [1, 0, 0], KeyQ: [0, -1, 0], KeyE: [0, 1, 0] };
const TURNS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const BUTTONS = { KeyR: "home", KeyK: "add-keyframe", BracketLeft: "camera-before", BracketRight: "camera-after" };
/** A pointer that has moved fewer pixels has clicked. */
const CLICK_SLACK = 4;

export function startInput(stage) {
  const steer = (action) => {
    if (!stage.rig) return;
    stage.rig.flies = chosen("mode") === "fly";
    action(stage.rig);
    stage.update();
  };
  byId("home").onclick = () => steer((rig) => rig.reset());
  followPointers(stage, steer);
  followKeys(steer);
}

function followPointers(stage, steer) {
  const surface = byId("overlay");
  const pointers = new Map();
  let travelled = 0;

  const side = () => Math.min(stage.size.width, stage.size.height);
  const spotOf = ({ offsetX, offsetY }) =>
    scale([offsetX - stage.size.width / 2, offsetY - stage.size.height / 2], 1 / side());

  surface.onpointerdown = (event) => {
    surface.setPointerCapture(event.pointerId);
    travelled = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, spotOf(event));
  };
  surface.onpointermove = (event) => {
    const before = pointers.get(event.pointerId);
    if (!before) return;
    const spot = spotOf(event);
    const step = subtract(spot, before);
    travelled = Math.max(travelled, length(step) * side());
    if (travelled < CLICK_SLACK) return;
    pointers.set(event.pointerId, spot);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    steer((rig) => {
      if (!other) return event.shiftKey || event.buttons > 1 ? rig.pan(...step) : rig.drag(...step);
      const gap = (point) => length(subtract(point, other)) + 1e-3;
      rig.pan(...scale(step, 0.5));
      rig.zoom(gap(spot) / gap(before), mix(spot, other, 0.5));
    });
  };
  surface.onpointerup = surface.onpointercancel = ({ pointerId }) => pointers.delete(pointerId);
  surface.onclick = ({ offsetX, offsetY, detail }) => {
    if (travelled < CLICK_SLACK && stage.shown) stage.clickers.some((click) => click([offsetX, offsetY], detail));
  };
  surface.oncontextmenu = (event) => event.preventDefault();
  surface.addEventListener("wheel", (event) => {
    event.preventDefault();
    // A wheel may count in lines, and a pinch on a touchpad comes with Ctrl.
    const pixels = event.deltaY * (event.deltaMode ? 32 : event.ctrlKey ? 8 : 1);
    steer((rig) => rig.zoom(Math.exp(-Math.tanh(pixels / 800)), spotOf(event)));
  }, { passive: false });
}

function followKeys(steer) {
  const held = new Set();
  let hurries = false;
  let before = null;

  function tick(now) {
    const seconds = Math.min(Math.max(now - before, 0) / 1000, 0.1) * (hurries ? 3 : 1);
    const sum = (table, zero) => [...held].reduce((total, code) => add(total, table[code] ?? zero), zero);
    const [step, turn] = [sum(STEPS, [0, 0, 0]), sum(TURNS, [0, 0])];
    before = held.size ? now : null;
    if (!held.size) return;
    steer((rig) => {
      if (length(step)) rig.move(scale(step, 0.6 * seconds));
      if (length(turn)) rig.drag(...scale(turn, 0.5 * seconds));
    });
    requestAnimationFrame(tick);
  }

  addEventListener("keydown", (event) => {
    hurries = event.shiftKey;
    const { code, target } = event;
    const types = target.matches("select, input:not([type=range], [type=radio], [type=checkbox])");
    if (types || event.ctrlKey || event.metaKey || event.altKey || (code in TURNS && target.matches("input"))) return;
    if (code in BUTTONS) byId(BUTTONS[code]).click();
    if (!(code in STEPS || code in TURNS)) return;
    event.preventDefault();
    held.add(code);
    if (before !== null) return;
    before = performance.now();
    requestAnimationFrame(tick);
  });
  addEventListener("keyup", ({ code, shiftKey }) => {
    hurries = shiftKey;
    held.delete(code);
  });
  addEventListener("blur", () => held.clear());
}
