// Loads the weights, and keeps the canvas up to date. While the camera moves, pictures are as small as they
// must be to come quickly. Then one at the screen's resolution follows in strips, each short enough for the GPU's
// watchdog.

const element = (id) => document.getElementById(id);
const model = JSON.parse(element("model").textContent);
const canvas = document.querySelector("canvas");
const millisecondsPerDraw = 30;

function tell(message) {
  element("message").textContent = message;
  element("notice").hidden = !message;
}

// A page that was opened as a file may read only the files that the user picks.
function chooseWeights() {
  tell(`A browser lets a page on disk read only the files that you choose. Choose ${model.weights}, which is beside ` +
       "this page, or serve their folder with any web server.");
  const chooser = element("chooser");
  chooser.hidden = false;
  return new Promise((resolve) => {
    chooser.onchange = () => {
      chooser.hidden = true;
      resolve(chooser.files[0]);
    };
  });
}

async function fetchWeights() {
  tell(`Loading ${(model.description.bytes / 1e6).toFixed(1)} MB…`);
  const response = await fetch(model.weights, { cache: "no-cache" }).catch(() => {
    throw new Error(`Cannot load ${model.weights}: the server does not answer.`);
  });
  if (!response.ok) throw new Error(`Cannot load ${model.weights}: the server answers ${response.status}.`);
  return response;
}

async function loadWeights() {
  const weights = await (await (location.protocol === "file:" ? chooseWeights() : fetchWeights())).arrayBuffer();
  const { bytes, layout } = model.description;
  if (weights.byteLength !== bytes || new DataView(weights).getUint32(28, true) !== layout) {
    throw new Error(`${model.weights} is incomplete, or belongs to another page. Export the two again.`);
  }
  return weights;
}

// In the screen's pixels. An image keeps its shape, and a scene fills the window.
function pictureSize() {
  const room = [innerWidth, innerHeight].map((side) => side * Math.min(devicePixelRatio, 2));
  const fit = Math.min(room[0] / model.size[0], room[1] / model.size[1]);
  return (model.view ? room : model.size.map((side) => side * fit)).map((side) => Math.max(Math.round(side), 1));
}

async function drawForever(painter, camera) {
  const context = canvas.getContext("2d");
  let [isStale, wake, pixelsPerDraw] = [true, () => {}, 4096];
  const redraw = () => {
    isStale = true;
    canvas.ariaBusy = true;
    wake();
  };
  followGestures(canvas, camera, () => {
    element("hint").hidden = true;
    element("controls").hidden = element("clock").hidden;
    redraw();
  });
  onresize = element("time").oninput = redraw;

  const aim = (width, height) =>
    painter.aim({ width: [width], height: [height], time: [element("time").valueAsNumber], ...camera.externs(width, height) });

  // Some browsers take longer than `millisecondsPerDraw` to answer at all, and smaller draws would gain nothing.
  let latency;
  aim(1, 1);
  for (const _ of ["warm up", "measure"]) {
    const start = performance.now();
    await painter.draw(1, 0, 1);
    latency = performance.now() - start;
  }
  const budget = Math.max(millisecondsPerDraw, 1.5 * latency);

  async function draw(width, top, rows) {
    const start = performance.now();
    const image = await painter.draw(width, top, rows);
    // Empty space is quick, so the next strip may not be much larger than this one.
    const growth = clamp(budget / (performance.now() - start), 0.25, 2);
    const wanted = growth < 1 ? width * rows * growth : Math.max(width * rows * growth, pixelsPerDraw);
    pixelsPerDraw = clamp(wanted, 4096, mostPixels / 2);
    return image;
  }

  while (true) {
    if (!isStale) await new Promise((resolve) => { wake = resolve; });
    isStale = false;
    const [width, height] = pictureSize();
    const scale = Math.min(Math.sqrt(pixelsPerDraw / (width * height)), 1);
    const small = [width, height].map((side) => Math.ceil(side * scale));
    aim(...small);
    const preview = await createImageBitmap(await draw(small[0], 0, small[1]));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.drawImage(preview, 0, 0, width, height);
    preview.close();
    tell("");

    aim(width, height);
    for (let top = 0; scale < 1 && top < height && !isStale;) {
      const rows = Math.min(4 * Math.ceil(pixelsPerDraw / width / 4), height - top);
      context.putImageData(await draw(width, top, rows), 0, top);
      top += rows;
    }
    canvas.ariaBusy = isStale;
  }
}

async function start() {
  document.title = canvas.ariaLabel = model.title;
  document.body.style.background = model.background;
  const device = await openDevice(model.description.bytes);
  const failure = new Promise((_, reject) => {
    device.lost.then(({ message }) => reject(new Error(`The GPU was lost; reload the page to go on. ${message}`)));
    device.onuncapturederror = ({ error }) => reject(new Error(`WebGPU failed: ${error.message}`));
  });
  async function show() {
    const weights = await loadWeights();
    tell("Compiling…");
    const painter = await Painter.create(device, model, weights);
    const camera = model.view ? new Orbit(model) : new Loupe(model);
    element("hint").textContent = camera.hint;
    element("clock").hidden = !painter.find("time");
    element("controls").hidden = false;
    await drawForever(painter, camera);
  }
  await Promise.race([failure, show()]);
}

start().catch((problem) => {
  element("controls").hidden = true;
  tell(problem.message);
});
