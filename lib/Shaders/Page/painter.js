// Runs the model's function on rows of pixels, with WebGPU.

const groupSize = 64;
// WebGPU promises 65,535 groups in a dispatch.
const mostPixels = 1 << 21;

// `view_feed` numbers the pixels in bands of four rows, each band column by column from one of its first eight.
const entryPoint = (name) => `
struct Strip { width: i32, top: i32, rows: i32 }
@group(0) @binding(1) var<uniform> strip: Strip;
@group(0) @binding(2) var<storage, read_write> pixels: array<u32>;

@compute @workgroup_size(${groupSize})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let item = i32(id.x);
    if (item >= strip.width * strip.rows) { return; }
    let band = item / (4 * strip.width) * 4;
    let rows = min(4, strip.rows - band);
    let within = item - band * strip.width;
    let color = ${name}(strip.top * strip.width + item);
    let column = ((strip.top + band) / 4 * strip.width % 8 + within / rows) % strip.width;
    pixels[(band + within % rows) * strip.width + column] = pack4x8unorm(vec4f(color, 1.0));
}`;

async function openDevice(bytes) {
  if (!navigator.gpu) {
    throw new Error(isSecureContext
      ? "This page needs WebGPU, which this browser lacks or has turned off. Try a recent Chrome, Edge, Firefox or Safari."
      : "This page needs WebGPU, which browsers offer only over HTTPS or from localhost.");
  }
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) {
    throw new Error("This page needs WebGPU, and the browser found no GPU for it. " +
                    "Check that graphics acceleration is turned on, or try another browser.");
  }
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  if (bytes > maxStorageBufferBindingSize) {
    throw new Error(`This model needs a buffer of ${Math.ceil(bytes / 2 ** 20)} MiB, ` +
                    `and this GPU's WebGPU allows ${Math.floor(maxStorageBufferBindingSize / 2 ** 20)}.`);
  }
  return adapter.requestDevice({ requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } });
}

class Painter {
  static async create(device, { shader, description }, weights) {
    const { STORAGE, UNIFORM, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
    const buffers = {
      weights: device.createBuffer({ size: description.bytes, usage: STORAGE | COPY_DST }),
      strip: device.createBuffer({ size: 16, usage: UNIFORM | COPY_DST }),
      pixels: device.createBuffer({ size: 4 * mostPixels, usage: STORAGE | COPY_SRC }),
      copy: device.createBuffer({ size: 4 * mostPixels, usage: MAP_READ | COPY_DST }),
    };
    device.queue.writeBuffer(buffers.weights, 0, weights);

    // A layout of its own, since a kernel that reads no tensor does not use the weights.
    const types = ["read-only-storage", "uniform", "storage"];
    const layout = device.createBindGroupLayout({
      entries: types.map((type, binding) => ({ binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } })),
    });
    const entries = [buffers.weights, buffers.strip, buffers.pixels]
      .map((buffer, binding) => ({ binding, resource: { buffer } }));
    const pipeline = await device.createComputePipelineAsync({
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module: device.createShaderModule({ code: shader + entryPoint(description.function) }) },
    });
    const bindings = device.createBindGroup({ layout, entries });
    return Object.assign(new Painter(), { device, description, buffers, pipeline, bindings });
  }

  // An extern of `view_feed`; undefined if the kernel does not read it.
  find(name) {
    return this.description.tensors.find((tensor) => tensor.name === `view_feed.${name}`);
  }

  aim(externs) {
    for (const [name, values] of Object.entries(externs)) {
      const tensor = this.find(name);
      if (!tensor) continue;
      const words = (tensor.type === "f32" ? Float32Array : Int32Array).from(values);
      this.device.queue.writeBuffer(this.buffers.weights, tensor.offset, words);
    }
  }

  // `top` is a multiple of four, and so is `rows` unless they are the picture's last.
  async draw(width, top, rows) {
    const { device, buffers } = this;
    const bytes = 4 * width * rows;
    device.queue.writeBuffer(buffers.strip, 0, Int32Array.of(width, top, rows));
    const commands = device.createCommandEncoder();
    const pass = commands.beginComputePass();
    pass.setPipeline(this.pipeline);
    pass.setBindGroup(0, this.bindings);
    pass.dispatchWorkgroups(Math.ceil(width * rows / groupSize));
    pass.end();
    commands.copyBufferToBuffer(buffers.pixels, 0, buffers.copy, 0, bytes);
    device.queue.submit([commands.finish()]);
    await buffers.copy.mapAsync(GPUMapMode.READ, 0, bytes);
    const image = new ImageData(new Uint8ClampedArray(buffers.copy.getMappedRange(0, bytes).slice(0)), width, rows);
    buffers.copy.unmap();
    return image;
  }
}
