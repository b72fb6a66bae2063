// The WebSocket to phasec. A message is JSON with a `type`; a frame is a line of that, and a picture.

export class Link {
  #handlers = new Map();
  #socket;
  /** Frames are decoded at the same time, and all messages are handled in their order. */
  #queue = Promise.resolve();

  /** Besides the server's types, there is "closed". */
  on(type, handler) {
    this.#handlers.set(type, [...(this.#handlers.get(type) ?? []), handler]);
  }

  send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  connect() {
    const socket = new WebSocket(new URL("socket", location).href.replace(/^http/, "ws"));
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => this.#deliver(typeof data === "string" ? JSON.parse(data) : decode(data));
    socket.onclose = ({ reason }) => {
      this.#deliver({ type: "closed", reason });
      setTimeout(() => this.connect(), 1500);
    };
    this.#socket = socket;
  }

  #deliver(pending) {
    this.#queue = this.#queue
      .then(async () => {
        const message = await pending;
        if (message.type === "frame") this.send({ type: "seen" });
        for (const handler of this.#handlers.get(message.type) ?? []) handler(message);
      })
      .catch(reportError);
  }
}

async function decode(buffer) {
  const bytes = new Uint8Array(buffer);
  const end = bytes.indexOf(10);
  const frame = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  const picture = bytes.subarray(end + 1);
  const source = frame.exact ? toImageData(picture, frame) : new Blob([picture], { type: "image/jpeg" });
  return { ...frame, bitmap: await createImageBitmap(source) };
}

function toImageData(rgb, { width, height }) {
  const rgba = new Uint8ClampedArray(4 * width * height).fill(255);
  for (let i = 0; i < rgb.length; ++i) rgba[i + ((i / 3) | 0)] = rgb[i];
  return new ImageData(rgba, width, height);
}
