// Which result is shown, in which colours, and at what time.

import { byId, choose, chosen, offer, spell } from "./dom.js";

export function startDisplay(link, stage) {
  const [result, channel, low, high, time, angle] =
    ["result", "channel", "range-low", "range-high", "time", "angle"].map(byId);
  let colorMaps = [];
  let results = [];
  /** That of the last frame. An end that the user leaves empty is taken from it. */
  let fitted = [0, 1];

  link.on("scene", (scene) => {
    colorMaps = scene.colorMaps;
    offer(byId("map"), colorMaps.map(({ name }, i) => [i, name]));
    if (!chosen("background")) choose("background", scene.background);
    const times = scene.cameras.map((camera) => camera.time);
    time.min = times.reduce((a, b) => Math.min(a, b), 0);
    time.max = times.reduce((a, b) => Math.max(a, b), 1);
  });

  link.on("kernel", (kernel) => {
    results = kernel.results;
    offer(result, results.map(({ name }) => [name, name]), kernel.main);
    offerChannels();
    byId("time-row").hidden = !kernel.hasTime;
    byId("angle-row").hidden = kernel.isImage;
  });

  function offerChannels() {
    const count = results.find(({ name }) => name === result.value)?.channels ?? 1;
    const each = Array.from({ length: count > 1 ? count : 0 }, (_, i) => [i, String(i)]);
    offer(channel, [["", count > 3 ? "the first three" : "all"], ...each]);
    byId("channel-row").hidden = count === 1 || (result.value === "color" && !channel.value && count === 3);
  }

  link.on("frame", ({ range, mapped }) => {
    byId("map-row").hidden = !mapped;
    byId("range-row").hidden = byId("legend").hidden = !range;
    if (!range) return;
    fitted = range;
    byId("legend-low").textContent = low.placeholder = spell(range[0], 3);
    byId("legend-high").textContent = high.placeholder = spell(range[1], 3);
    const stops = mapped ? colorMaps[byId("map").value].stops : [0, 0xffffff];
    const colors = stops.map((stop) => `#${stop.toString(16).padStart(6, "0")}`);
    byId("legend-scale").style.background = `linear-gradient(90deg, ${colors.join()})`;
  });

  byId("display").addEventListener("input", ({ target }) => {
    if (target === result) {
      channel.value = low.value = high.value = "";
      offerChannels();
    }
    if (target === angle) stage.rig.spread = Math.tan((angle.value * Math.PI) / 360);
    if (target === angle || target === time) stage.rig.release?.();
    stage.update();
  });

  stage.contributors.push(() => {
    angle.value = (Math.atan(stage.rig.spread ?? 1) * 360) / Math.PI;
    byId("angle-value").value = `${Math.round(angle.value)}°`;
    byId("time-value").value = time.valueAsNumber.toFixed(2);
    const ends = [low, high].map(({ valueAsNumber: end }) => (Math.abs(end) < 1e38 ? end : null));
    return {
      result: result.value,
      channel: channel.value === "" ? null : Number(channel.value),
      colorMap: Number(byId("map").value),
      range: ends.some((end) => end !== null) ? ends.map((end, i) => end ?? fitted[i]) : null,
      time: time.valueAsNumber,
      background: chosen("background"),
    };
  });
}
