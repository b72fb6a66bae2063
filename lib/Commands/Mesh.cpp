// phasec mesh: a model's surface, with its colours.

#include "Command.h"
#include "Console.h"
#include "Source.h"

#include "phasec/Runtime/File.h"
#include "phasec/Train/Surface.h"

namespace phasec::tool {

static Outcome mesh(const Options &options) {
  if (!namesMesh(options.output))
    return misuse("-o must name a .ply, .obj, .glb or .gltf file");
  PHASEC_TRY(runtime::checkWritable(options.output));
  Result<Model> model = readModelOrSource(options);
  PHASEC_TRY(model.status());
  Result<Context> context = openContext(options);
  PHASEC_TRY(context.status());
  Result<scene::Mesh> surface =
      makeMesh(*context, *model,
               {options.kernel, options.crop, options.resolution,
                options.islands, options.upright});
  PHASEC_TRY(surface.status());
  PHASEC_TRY(scene::writeMesh(options.output, *surface));
  say("wrote ", counted(surface->triangles.size(), "triangle"), " to ",
      options.output);
  if (options.json)
    Report()
        .text("device", context->device->info().name)
        .number("vertices", surface->vertices.size())
        .number("triangles", surface->triangles.size())
        .print();
  return {};
}

Command meshCommand() {
  return {"mesh",
          "mesh MODEL -o FILE.ply|FILE.obj|FILE.glb [options]",
          "Extracts a model's surface, with its colours.",
          {"the model file"},
          {"output", "resolution", "crop", "islands", "upright", "kernel",
           "define", "extern", "schedule", "precision", "device", "json"},
          mesh};
}

} // namespace phasec::tool
