// A program as a model file's metadata holds it.

#include "phasec/Pipeline/StoredProgram.h"

#include "phasec/Model/File.h"

#include "llvm/ADT/StringExtras.h"

namespace phasec::pipeline {

runtime::Metadata storeProgram(frontend::Request request) {
  frontend::Sources &sources = request.sources;
  frontend::keepLibrary(sources);
  runtime::Metadata metadata = {
      {"phasec.version", std::to_string(model::modelVersion)},
      {"phasec.compiler", PHASEC_VERSION},
      {"phasec.edition", std::to_string(request.edition)},
      {"phasec.path", sources.main.path},
      {"phasec.source", sources.main.text},
      {"phasec.defaults", request.gpuDefaults ? "gpu" : "cpu"}};
  for (const auto &[name, file] : sources.modules) {
    metadata["phasec.module." + name] = file.text;
    metadata["phasec.module_path." + name] = file.path;
  }
  if (!sources.replacing.empty())
    metadata["phasec.replacing"] = llvm::join(sources.replacing, " ");
  for (const auto &[name, file] : sources.library)
    metadata["phasec.library." + name] = file.text;
  for (const auto &[name, value] : request.constants)
    metadata["phasec.const." + name] = value;
  using enum frontend::Precision;
  if (request.numerics.precision != F16)
    metadata["phasec.precision"] =
        request.numerics.precision == Bf16 ? "bf16" : "f32";
  return metadata;
}

runtime::Result<frontend::Request>
loadProgram(const runtime::Metadata &metadata) {
  runtime::Status status;
  auto fail = [&](const std::string &key, const std::string &cause) {
    if (status.ok())
      status = runtime::error("the model is damaged: its metadata's '", key,
                              "' is ", cause);
  };
  auto text = [&](const std::string &key) {
    auto found = metadata.find(key);
    if (found != metadata.end())
      return found->second;
    fail(key, "missing");
    return std::string();
  };
  // Whether the value is the first of two.
  auto choose = [&](const std::string &key, const char *yes, const char *no) {
    std::string value = text(key);
    if (value != yes && value != no)
      fail(key, "'" + value + "', which means nothing");
    return value == yes;
  };

  frontend::Request request;
  frontend::Sources &sources = request.sources;
  if (!metadata.contains("phasec.digest.source"))
    sources.main = {text("phasec.path"), text("phasec.source")};
  for (const auto &[key, value] : metadata) {
    llvm::StringRef name = key;
    if (name.consume_front("phasec.module."))
      sources.modules[name.str()] = {text("phasec.module_path." + name.str()),
                                     value};
    else if (name.consume_front("phasec.library."))
      sources.library[name.str()] = frontend::libraryFile(name, value);
    else if (name.consume_front("phasec.const."))
      request.constants[name.str()] = value;
    else if (name == "phasec.replacing")
      for (llvm::StringRef module : llvm::split(value, ' '))
        sources.replacing.insert(module.str());
  }
  request.gpuDefaults = choose("phasec.defaults", "gpu", "cpu");
  using enum frontend::Precision;
  if (metadata.contains("phasec.precision"))
    request.numerics.precision =
        choose("phasec.precision", "bf16", "f32") ? Bf16 : F32;

  if (text("phasec.version") == "1") {
    request.edition = 1;
    sources.library = frontend::version1Library();
  } else if (std::string edition = text("phasec.edition");
             !llvm::to_integer(edition, request.edition) ||
             request.edition < 1) {
    fail("phasec.edition", "'" + edition + "', which means nothing");
  }
  PHASEC_TRY(status);
  if (request.edition > frontend::latestEdition)
    return runtime::error("the model is written in edition ", request.edition,
                          " of Phase, and this phasec knows up to edition ",
                          frontend::latestEdition, "; use a newer phasec");
  return request;
}

} // namespace phasec::pipeline
