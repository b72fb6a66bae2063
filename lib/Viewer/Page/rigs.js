// The two ways to move: a camera in a scene, and a magnifier over an image.
// Distances on the screen are in parts of the stage's shorter side.

import { add, angleOf, clamp, cross, dot, fromMatrix, length, makePose, mix, rotate, scale, spreadOf, subtract, toMatrix, toWorld, unit } from "./geometry.js";

/** The largest rectangle of a shape, in the middle of the stage. */
export function letterbox(stage, { width, height }) {
  const factor = Math.min(stage.width / width, stage.height / height);
  [width, height] = [width * factor, height * factor];
  return { left: (stage.width - width) / 2, top: (stage.height - height) / 2, width, height };
}

export class SceneRig {
  flies = false;
  /** The training camera that it is at, and the shape that its frame then has. */
  photo = null;
  shape = null;

  constructor(scene) {
    this.scene = scene;
    this.size = length(subtract(scene.high, scene.low));
    this.reset();
  }

  reset() {
    this.place(fromMatrix(this.scene.start.pose), spreadOf(this.scene.start));
  }

  /** It then orbits about the point ahead that is nearest to the middle of the scene. */
  place(pose, spread, shape = null, photo = null) {
    Object.assign(this, { pose, spread: clamp(spread || 1, 0.02, 3), shape, photo });
    const middle = mix(this.scene.low, this.scene.high, 0.5);
    this.distance = Math.max(dot(subtract(pose.position, middle), pose.back), this.size / 20);
  }

  release() {
    this.photo = this.shape = null;
  }

  orbitAbout(point) {
    const away = subtract(this.pose.position, point);
    this.pose = makePose(this.pose.right, away, this.pose.position);
    this.distance = length(away);
    this.drag(0, 0);
  }

  drag(dx, dy) {
    const vertical = this.scene.up;
    const rate = this.flies ? 2 * this.spread : 3.5;
    const pivot = toWorld(this.pose, [0, 0, -this.distance]);
    let { right, back, position } = this.pose;
    const elevation = Math.asin(clamp(dot(back, vertical), -1, 1));
    const rise = clamp(elevation + rate * dy, -1.55, 1.55) - elevation;
    // A training camera may be tilted, and the horizon levels out as it is left.
    const level = length(cross(vertical, back)) > 1e-3 ? unit(cross(vertical, back)) : right;
    right = dot(right, level) > -0.9 ? mix(right, level, 0.2) : level;
    [right, back] = [right, back].map((axis) => rotate(rotate(axis, level, -rise), vertical, -rate * dx));
    this.pose = makePose(right, back, this.flies ? position : add(pivot, scale(unit(back), this.distance)));
    this.release();
  }

  /** Along its own axes, in units of the distance to what it orbits about. */
  move(step) {
    this.pose = { ...this.pose, position: toWorld(this.pose, scale(step, this.distance)) };
    this.release();
  }

  pan(dx, dy) {
    this.move(scale([-dx, dy, 0], 2 * this.spread));
  }

  zoom(factor) {
    if (this.flies) return this.move([0, 0, -Math.log(factor)]);
    const distance = clamp(this.distance / factor, this.size / 1000, this.size * 100);
    this.move([0, 0, distance / this.distance - 1]);
    this.distance = distance;
  }

  /** Where the frame goes on the stage, and its part of a look. */
  view(stage) {
    const rectangle = letterbox(stage, this.shape ?? stage);
    const angle = angleOf(this.spread, rectangle.width, rectangle.height);
    return { rectangle, look: { pose: toMatrix(this.pose), angle, photo: this.photo } };
  }
}

export class ImageRig {
  constructor(scene) {
    this.shape = scene.start;
    this.photo = scene.cameras.length ? 0 : null;
    this.reset();
  }

  reset() {
    this.magnification = 1;
    /** From the stage's middle to the image's. */
    this.offset = [0, 0];
  }

  pan(dx, dy) {
    this.offset = add(this.offset, [dx, dy]);
  }

  drag(dx, dy) {
    this.pan(dx, dy);
  }

  move([x, y, z]) {
    this.pan(-x, z);
    this.zoom(Math.exp(y));
  }

  /** The spot, which is measured from the stage's middle, stays where it is. */
  zoom(factor, spot = [0, 0]) {
    const magnification = clamp(this.magnification * factor, 0.25, 1000);
    this.offset = mix(spot, this.offset, magnification / this.magnification);
    this.magnification = magnification;
  }

  /** Only what is on the stage is drawn, and the stage's middle stays within the image. */
  view(stage) {
    const side = Math.min(stage.width, stage.height);
    const fitted = letterbox(stage, this.shape);
    const [[left, width, u, across], [top, height, v, down]] = ["width", "height"].map((name, axis) => {
      const size = fitted[name] * this.magnification;
      this.offset[axis] = clamp(this.offset[axis], -size / side / 2, size / side / 2);
      const start = (stage[name] - size) / 2 + this.offset[axis] * side;
      const first = Math.max(start, 0);
      const seen = Math.min(start + size, stage[name]) - first;
      return [first, seen, clamp((first - start) / size, 0, 1), clamp(seen / size, 0, 1)];
    });
    return {
      rectangle: { left, top, width, height },
      look: { pose: this.shape.pose, angle: 1, window: [u, v, across, down], photo: this.photo },
    };
  }
}
