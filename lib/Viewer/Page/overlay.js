// Lines in the scene, drawn over the picture. They follow the frame that is shown, and not the
// newest move, so that they stay on the things that they mark.

import { fromMatrix, mix, toLocal, toWorld } from "./geometry.js";

/** Each can be seen on black and on white. */
export const BLUE = "#4c7dff", AMBER = "#e8920c", GREEN = "#14a867";

/** Takes a point in the camera's axes to the stage. */
function toStage({ look, rectangle: { left, top, width, height } }, [x, y, z]) {
  const focal = width / 2 / Math.tan(look.angle / 2);
  return [left + width / 2 - (focal * x) / z, top + height / 2 + (focal * y) / z];
}

/** Where a point of the scene is on the stage; null behind the camera. */
export function project(shown, point) {
  const local = toLocal(fromMatrix(shown.look.pose), point);
  return local[2] < 0 ? toStage(shown, local) : null;
}

export class Overlay {
  constructor(canvas, { width, height }, shown) {
    const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
    this.pen = canvas.getContext("2d");
    this.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.pen.clearRect(0, 0, width, height);
    this.shown = shown;
    // A photograph has a lens of its own, and an image has no scene.
    this.pose = shown && shown.look.photo === null && !shown.look.window ? fromMatrix(shown.look.pose) : null;
  }

  /** Each segment is two points of the scene. */
  lines(segments, color, lineWidth = 1.5) {
    if (!this.pose) return;
    this.pen.beginPath();
    for (const segment of segments) {
      const [far, near] = segment.map((point) => toLocal(this.pose, point)).sort((a, b) => a[2] - b[2]);
      if (far[2] >= 0) continue;
      const limit = far[2] / 1000;
      this.pen.moveTo(...toStage(this.shown, far));
      this.pen.lineTo(...toStage(this.shown, near[2] > limit ? mix(far, near, (limit - far[2]) / (near[2] - far[2])) : near));
    }
    Object.assign(this.pen, { strokeStyle: color, lineWidth, lineCap: "round" }).stroke();
  }

  /** Adds to a path of the stage's own, in white with a dark edge. */
  mark(trace) {
    this.pen.beginPath();
    trace(this.pen);
    Object.assign(this.pen, { strokeStyle: "#0009", lineWidth: 3.5 }).stroke();
    Object.assign(this.pen, { strokeStyle: "#fff", lineWidth: 1.5 }).stroke();
  }
}

/** The segments of a camera's pyramid. */
export function frustum(pose, spread, { width, height }, size) {
  const [x, y] = [width, height].map((side) => (size * Math.min(spread, 1.5) * side) / Math.min(width, height));
  const corners = [[x, y], [-x, y], [-x, -y], [x, -y]].map((corner) => toWorld(pose, [...corner, -size]));
  return corners.flatMap((corner, i) => [[pose.position, corner], [corner, corners[(i + 1) % 4]]]);
}
