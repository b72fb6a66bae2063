// Opening a model, from a model file, source or splats.

#include "phasec/Train/Model.h"

#include "phasec/Pipeline/StoredProgram.h"
#include "phasec/Runtime/File.h"
#include "phasec/Train/Splats.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

namespace phasec::train {

std::string hashOfFile(const std::string &path) {
  Result<std::string> bytes = runtime::readFile(path);
  return bytes.ok() ? llvm::utohexstr(llvm::xxh3_64bits(*bytes)) : "";
}

Result<Model> readModel(const std::string &path) {
  Result<runtime::Safetensors> file = model::readModelFile(path);
  if (std::string_view kind = file.ok() ? "" : scene::identifyFile(path);
      !kind.empty())
    return error(path, ": it is ", kind, ", and not a model");
  PHASEC_TRY(file.status());
  if (file->metadata.contains("phasec.digest.source"))
    return error(path,
                 ": the model holds no source, since its object was compiled "
                 "without --with-source; 'phasec train FILE --resume --steps 0'"
                 " puts it back");
  return fromFile(std::move(*file), path);
}

Result<Model> fromFile(runtime::Safetensors file, const std::string &path) {
  if (!file.metadata.contains("phasec.version"))
    return error(path, ": this safetensors file is not a phasec model");
  Result<frontend::Request> program = pipeline::loadProgram(file.metadata);
  if (!program.ok())
    return error(path, ": ", program.message());

  Model model = {.path = path,
                 .program = std::move(*program),
                 .tensors = std::move(file.tensors)};
  if (Status status =
          model::readFacts(file.metadata, model.scene, model.training);
      !status.ok())
    return error(path, ": the model is damaged: ", status.message());
  return model;
}

Result<Model> readSource(const std::string &path) {
  auto sources = toResult(frontend::loadSources(path));
  PHASEC_TRY(sources.status());
  return Model{path, {std::move(*sources)}};
}

Result<Model> openModel(const std::string &path, const Client &client) {
  if (path.ends_with(".phase"))
    return readSource(path);
  return scene::isSplatFile(path) ? readSplatModel(path, client)
                                  : readModel(path);
}

runtime::Metadata metadataOf(const Model &model) {
  runtime::Metadata metadata = pipeline::storeProgram(model.program);
  model::writeFacts(metadata, model.scene, model.training);
  return metadata;
}

runtime::Safetensors toFile(Model model) {
  return {std::move(*model.tensors), metadataOf(model)};
}

} // namespace phasec::train
