// Vectors, poses and splines. A pose is { right, up, back, position }, and looks along -back.

export const add = (a, b) => a.map((x, i) => x + b[i]);
export const scale = (a, factor) => a.map((x) => x * factor);
export const subtract = (a, b) => a.map((x, i) => x - b[i]);
export const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);
export const length = (a) => Math.hypot(...a);
export const unit = (a) => scale(a, 1 / (length(a) || 1));
export const mix = (a, b, t) => a.map((x, i) => x + t * (b[i] - x));
export const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
export const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];

/** About a unit axis, by Rodrigues' formula. */
export function rotate(v, axis, angle) {
  const along = scale(axis, dot(axis, v));
  return add(along, add(scale(subtract(v, along), Math.cos(angle)), scale(cross(axis, v), Math.sin(angle))));
}

/** With axes of unit length at right angles, and `back` in its direction. */
export function makePose(right, back, position) {
  back = unit(back);
  const up = unit(cross(back, right));
  return { right: cross(up, back), up, back, position };
}

export function fromMatrix(rows) {
  const column = (j) => rows.map((row) => row[j]);
  return makePose(column(0), column(2), column(3));
}

export const toMatrix = ({ right, up, back, position }) =>
  [0, 1, 2].map((i) => [right[i], up[i], back[i], position[i]]);

/** A point that is given in a pose's own axes. */
export const toWorld = (pose, local) => toMatrix(pose).map((row) => dot(row, [...local, 1]));

export function toLocal({ right, up, back, position }, point) {
  return [right, up, back].map((axis) => dot(axis, subtract(point, position)));
}

/** The real part is first. Each row here is the quaternion times one of its own components. */
export function toQuaternion({ right: r, up: u, back: b }) {
  const rows = [
    [1 + r[0] + u[1] + b[2], u[2] - b[1], b[0] - r[2], r[1] - u[0]],
    [u[2] - b[1], 1 + r[0] - u[1] - b[2], u[0] + r[1], b[0] + r[2]],
    [b[0] - r[2], u[0] + r[1], 1 - r[0] + u[1] - b[2], b[1] + u[2]],
    [r[1] - u[0], b[0] + r[2], b[1] + u[2], 1 - r[0] - u[1] + b[2]],
  ];
  return unit(rows.reduce((best, row) => (length(row) > length(best) ? row : best)));
}

export function fromQuaternion(quaternion, position) {
  const [w, x, y, z] = unit(quaternion);
  const right = [1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)];
  const back = [2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)];
  return makePose(right, back, position);
}

/** A Catmull-Rom spline between the middle two of four vectors. */
export function spline([a, b, c, d], t) {
  return b.map((_, i) => b[i] + (t / 2) * (c[i] - a[i] +
    t * (2 * a[i] - 5 * b[i] + 4 * c[i] - d[i] + t * (3 * (b[i] - c[i]) + d[i] - a[i]))));
}

// A view's `spread` is the tangent of half its angle across the shorter side. That keeps the
// subject in sight in a frame of any shape. The server takes the horizontal angle.

export const spreadOf = ({ angle, width, height }) => (Math.tan(angle / 2) * Math.min(width, height)) / width;

export const angleOf = (spread, width, height) =>
  clamp(2 * Math.atan((spread * width) / Math.min(width, height)), 0.002, 3);
