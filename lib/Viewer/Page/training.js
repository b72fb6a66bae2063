// A run's plots, and its buttons.

import { byId, make, spell } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const MOST_POINTS = 1024;

class Plot {
  /** Each is [step, value]. */
  #points = [];

  constructor(name) {
    this.value = make("b");
    this.line = document.createElementNS(SVG, "polyline");
    const svg = document.createElementNS(SVG, "svg");
    svg.setAttribute("viewBox", "0 0 1 1");
    svg.setAttribute("preserveAspectRatio", "none");
    svg.append(this.line);
    this.figure = make("figure", {}, make("figcaption", {}, make("span", {}, name), this.value), svg);
    byId("plots").append(this.figure);
  }

  add(step, value) {
    this.#points.push([step, value]);
    if (this.#points.length <= MOST_POINTS) return;
    const span = step - this.#points[0][0];
    const slot = ([at]) => Math.floor((at / span) * (MOST_POINTS / 2));
    this.#points = this.#points.filter((point, i, all) => !all[i + 1] || slot(point) !== slot(all[i + 1]));
  }

  draw() {
    const [steps, values] = [0, 1].map((axis) => this.#points.map((point) => point[axis]));
    const [least, most] = [Math.min(...values), Math.max(...values)];
    const isLogarithmic = least > 0 && most > 5 * least;
    const [xs, ys] = [steps, isLogarithmic ? values.map(Math.log) : values].map(normalise);
    this.line.setAttribute("points", xs.map((x, i) => `${x},${1 - ys[i]}`).join(" "));
    this.value.textContent = spell(values.at(-1), Math.abs(values.at(-1)) < 1 ? 3 : 4);
    this.figure.title = `From ${spell(least)} to ${spell(most)}${isLogarithmic ? ", on a logarithmic scale" : ""}, ` +
      `over steps ${steps[0]} to ${steps.at(-1)}`;
  }
}

function normalise(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return values.map((value) => (least < most ? (value - least) / (most - least) : 0.5));
}

export function startTraining(link) {
  const plots = new Map();
  let isPaused = false;

  link.on("scene", ({ trains, saves }) => {
    byId("save").hidden = !saves;
    plots.clear();
    byId("plots").replaceChildren();
    byId("training").hidden = byId("run-buttons").hidden = byId("spent").hidden = !trains;
  });

  link.on("measurements", ({ rows }) => {
    for (const { step, metrics } of rows)
      for (const [name, value] of metrics.filter(([, value]) => value !== null)) {
        if (!plots.has(name)) plots.set(name, new Plot(name));
        plots.get(name).add(step, value);
      }
    if (!rows.length) return;
    const { step, seconds, spent } = rows.at(-1);
    byId("training").hidden = false;
    byId("steps").textContent = `step ${step.toLocaleString("en")}${seconds === null ? "" : ` · ${seconds.toFixed(0)} s`}`;
    byId("spent").value = spent ?? 0;
    for (const plot of plots.values()) plot.draw();
  });

  link.on("training", ({ paused, output }) => {
    isPaused = paused;
    byId("pause").textContent = paused ? "Resume" : "Pause";
    if (output === null) return;
    byId("run-buttons").hidden = true;
    Object.assign(byId("ended"), { textContent: `Finished, and saved as ${output}`, hidden: false });
  });

  byId("pause").onclick = () => link.send({ type: "pause", paused: !isPaused });
  byId("save").onclick = () => link.send({ type: "save" });
}
