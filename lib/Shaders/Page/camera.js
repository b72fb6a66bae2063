// What is in view. Each camera gives the externs of the library's `view_feed` for a picture.
// Movements are in parts of the window's shorter side.

const add = (a, b, factor = 1) => a.map((x, i) => x + factor * b[i]);
const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);
const cross = (a, b) => [1, 2, 0].map((i) => a[i] * b[(i + 1) % 3] - a[(i + 1) % 3] * b[i]);
const normalize = (a) => a.map((x) => x / Math.hypot(...a));
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

// Circles a point of a scene, which lies in the unit cube.
class Orbit {
  hint = "Drag to turn. Scroll or pinch to zoom. Shift-drag or use two fingers to move.";

  constructor({ view: { eye, back, up }, size, angle }) {
    Object.assign(this, { up, size, angle });
    this.distance = Math.max(Math.hypot(...add(eye, [0.5, 0.5, 0.5], -1)), 0.1);
    this.target = add(eye, back, -this.distance);
    this.elevation = Math.asin(clamp(dot(back, up), -1, 1));
    // The horizontal direction to the eye. For a camera that looks straight down, any will do.
    const sides = [back, [1, 0, 0], [0, 1, 0]].map((each) => cross(up, each));
    this.heading = cross(normalize(sides.find((side) => Math.hypot(...side) > 1e-6)), up);
  }

  // Right, up and back.
  axes() {
    const right = cross(this.up, this.heading);
    const back = add(this.heading.map((x) => x * Math.cos(this.elevation)), this.up, Math.sin(this.elevation));
    return [right, cross(back, right), back];
  }

  drag(x, y) {
    const [right] = this.axes();
    const turn = Math.PI * x;
    this.heading = normalize(add(this.heading.map((h) => h * Math.cos(turn)), right, -Math.sin(turn)));
    this.elevation = clamp(this.elevation + Math.PI * y, -Math.PI / 2, Math.PI / 2);
  }

  pan(x, y) {
    const [right, up] = this.axes();
    const span = 2 * Math.tan(this.angle / 2) * this.distance;
    this.target = add(add(this.target, right, -span * x), up, span * y);
  }

  zoom(factor) {
    this.distance = clamp(this.distance / factor, 0.01, 100);
  }

  // The training images' field of view just fits in the picture.
  externs(width, height) {
    const axes = this.axes();
    const rotation = [0, 1, 2].flatMap((row) => axes.map((axis) => axis[row]));
    const focal = Math.min(width, height * this.size[0] / this.size[1]) / (2 * Math.tan(this.angle / 2));
    const eye = add(this.target, axes[2], this.distance);
    return { packed_camera: [...rotation, ...eye, focal, focal, width / 2, height / 2] };
  }
}

// Moves over an image, whose coordinates go from 0 to 1.
class Loupe {
  hint = "Scroll or pinch to zoom. Drag to move.";
  corner = [0, 0];
  span = 1;

  constructor({ size }) {
    this.size = size;
  }

  pan(x, y) {
    const shorter = Math.min(...this.size);
    const move = [x, y].map((part, axis) => part * shorter / this.size[axis]);
    this.corner = add(this.corner, move, -this.span).map((edge) => clamp(edge, 0, 1 - this.span));
  }

  drag(x, y) {
    this.pan(x, y);
  }

  zoom(factor) {
    const span = clamp(this.span / factor, 1 / 256, 1);
    this.corner = this.corner.map((edge) => edge + (this.span - span) / 2);
    this.span = span;
    this.pan(0, 0);
  }

  externs() {
    return { margins: [...this.corner, 1 - this.span, 1 - this.span] };
  }
}
