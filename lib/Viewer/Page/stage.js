// The picture: it asks for frames as the view changes, and shows those that come.

import { byId, download } from "./dom.js";
import { clamp } from "./geometry.js";
import { Overlay } from "./overlay.js";

const MOST_SIDE = 4096;
const MOST_PIXELS = 3840 * 2160;

export class Stage {
  /** Absent until the server has said what its kernel draws. */
  rig = null;
  /** Each gives some members of the next look, and may bring its controls up to date. */
  contributors = [];
  /** Each is given the overlay, to draw on. */
  decorators = [];
  /** Each is asked first about a click, and says whether it has used it. */
  clickers = [];
  /** The look that the picture answers, and its rectangle. */
  shown = null;

  #link;
  #asked = new Map();
  #serial = 0;
  #isDue = false;
  #wantsScreenshot = false;
  #arrivals = [];

  constructor(link) {
    this.#link = link;
    link.on("frame", (frame) => this.#show(frame));
    link.on("failure", ({ text }) => Object.assign(byId("failure"), { textContent: text, hidden: false }));
    new ResizeObserver(() => this.update()).observe(byId("stage"));
    document.addEventListener("visibilitychange", () => {
      if (document.hidden) link.send({ type: "hide" });
      else this.update();
    });
    byId("screenshot").onclick = () => {
      this.#wantsScreenshot = true;
      this.update();
    };
  }

  get size() {
    const { clientWidth, clientHeight } = byId("stage");
    return { width: Math.max(clientWidth, 1), height: Math.max(clientHeight, 1) };
  }

  /** Says that something has changed. One look is sent for each of the screen's frames. */
  update() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      if (this.rig) this.#ask();
    });
  }

  decorate() {
    const overlay = new Overlay(byId("overlay"), this.size, this.shown);
    if (this.shown) for (const decorator of this.decorators) decorator(overlay);
  }

  #ask() {
    const { rectangle, look } = this.rig.view(this.size);
    const { width, height } = rectangle;
    const density = Math.min(devicePixelRatio, 2, MOST_SIDE / Math.max(width, height),
                             Math.sqrt((0.998 * MOST_PIXELS) / (width * height)));
    const pixels = (side) => clamp(Math.round(side * density), 1, MOST_SIDE);
    Object.assign(look, ...this.contributors.map((contribute) => contribute()), {
      type: "look",
      serial: ++this.#serial,
      width: pixels(width),
      height: pixels(height),
      exact: this.#wantsScreenshot,
    });
    this.#asked.set(look.serial, { look, rectangle });
    this.#link.send(look);
    byId("picture").dataset.finished = false;
  }

  #show(frame) {
    for (const serial of this.#asked.keys()) if (serial < frame.serial) this.#asked.delete(serial);
    this.shown = this.#asked.get(frame.serial);
    const { left, top, width, height } = this.shown.rectangle;
    const picture = Object.assign(byId("picture"), { width: frame.width, height: frame.height });
    picture.getContext("2d").drawImage(frame.bitmap, 0, 0);
    frame.bitmap.close();
    Object.assign(picture.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
    picture.dataset.finished = frame.finished && frame.serial === this.#serial;
    byId("failure").hidden = true;
    this.decorate();
    this.#report(frame);

    if (frame.exact && this.#wantsScreenshot) {
      this.#wantsScreenshot = false;
      picture.toBlob((blob) => download(blob, "screenshot.png"));
      this.update();
    }
  }

  #report(frame) {
    const now = performance.now();
    this.#arrivals = frame.finished ? [] : [...this.#arrivals.filter((time) => time > now - 1000), now];
    const parts = [`${frame.width} × ${frame.height}`, `${frame.milliseconds.toFixed(frame.milliseconds < 10 ? 1 : 0)} ms`];
    if (this.#arrivals.length > 4) parts.push(`${Math.round((1000 * (this.#arrivals.length - 1)) / (now - this.#arrivals[0]))} fps`);
    if (frame.invalid) parts.push(`${frame.invalid} NaN, in magenta`);
    byId("status").textContent = parts.join(" · ");
  }
}
