// The part of the C interface that needs the compiler.

#include "../Runtime/Api/Handles.h"
#include "phasec/Pipeline/Jit.h"
#include "phasec/Pipeline/Object.h"
#include "phasec/Pipeline/StoredProgram.h"
#include "phasec/Target/Object.h"

using namespace phasec;
using namespace phasec::api;

static Result<std::map<std::string, std::string>>
readTexts(const char *member, const phasec_text *texts, size_t count) {
  std::map<std::string, std::string> read;
  for (size_t i = 0; i < count; ++i) {
    if (!texts || !texts[i].name || !texts[i].text)
      return error("'", member, "' has a null pointer");
    read[texts[i].name] = texts[i].text;
  }
  return read;
}

/// A diagnostic ends in a newline, and a message of the C API does not.
static Status toStatus(llvm::Error problem) {
  Status status = pipeline::toStatus(std::move(problem));
  return Status(llvm::StringRef(status.message()).rtrim().str(),
                status.isOutOfMemory());
}

static Result<frontend::Request>
makeRequest(const char *source, const phasec_compile_options &options) {
  auto modules = readTexts("modules", options.modules, options.module_count);
  PHASEC_TRY(modules.status());
  auto constants =
      readTexts("constants", options.constants, options.constant_count);
  PHASEC_TRY(constants.status());
  std::map<std::string, frontend::SourceFile> files;
  for (const auto &[name, text] : *modules)
    files[name] = {name + ".phase", text};
  auto sources = frontend::gatherSources({"source.phase", source}, files);
  if (!sources)
    return toStatus(sources.takeError());
  return frontend::Request{std::move(*sources), std::move(*constants)};
}

// NOLINTNEXTLINE(readability-identifier-naming): a C name
phasec_status phasec_model_compile(phasec_device *device, const char *source,
                                   const phasec_compile_options *options,
                                   phasec_model **model) {
  if (model)
    *model = nullptr;
  auto compile = [&]() -> Outcome {
    Result<frontend::Request> request =
        makeRequest(source, options ? *options : phasec_compile_options());
    if (!request.ok())
      return misuse(request.status());
    request->gpuDefaults = phasec_device_is_gpu(device);
    if (llvm::Error problem =
            pipeline::listEntries(request->sources).moveInto(request->entries))
      return toStatus(std::move(problem));

    Turn turn(*device->shared);
    PHASEC_TRY(turn.outsideCapture());
    auto instance = pipeline::jit(*request, turn.device);
    if (!instance)
      return toStatus(instance.takeError());
    auto made = makeModel(*device, std::move(*instance),
                          turn.device.info().target.name(), "");
    PHASEC_TRY(made.status());
    (*made)->metadata = pipeline::storeProgram(*request);
    *model = made->release();
    return {};
  };
  return guard(__func__,
               {{"device", device}, {"source", source}, {"model", model}},
               compile);
}
