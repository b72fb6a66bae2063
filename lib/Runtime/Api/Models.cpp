// The C interface's models: their weights, tensors and calls.

#include "Handles.h"
#include "phasec/Abi/Names.h"
#include "phasec/Model/File.h"
#include "phasec/Runtime/Externs.h"
#include "phasec/Runtime/File.h"
#include "phasec/Runtime/Object.h"

#include <algorithm>
#include <array>
#include <charconv>

using namespace phasec;
using namespace phasec::api;
using namespace phasec::model;
using namespace phasec::runtime;

static_assert(PHASEC_BOOL == int(ElementType::Bool) &&
              PHASEC_EXTERN == int(Role::Extern));

/// Sets the externs of the module `training` as the command line does.
static Status setDefaults(phasec_model &model, bool trained) {
  Instance &instance = model.instance;
  float progress = trained;
  if (auto found = model.metadata.find("phasec.progress");
      trained && found != model.metadata.end())
    std::from_chars(found->second.data(),
                    found->second.data() + found->second.size(), progress);
  if (instance.findTensor(abi::progress))
    PHASEC_TRY(instance.set(abi::progress, progress));
  if (!instance.findTensor(abi::background))
    return {};
  auto found = model.metadata.find("phasec.background");
  float level = found == model.metadata.end() || found->second != "black";
  std::array color{level, level, level};
  return instance.write(abi::background, std::as_bytes(std::span(color)));
}

/// The metadata after loading a file of the same program. A model without its
/// source gets that of a file of version 2, so that what it saves is whole.
static Metadata mergeMetadata(const Metadata &own, const Metadata &file) {
  if (own.contains("phasec.digest.source") && file.contains("phasec.source") &&
      file.contains("phasec.edition"))
    return file;
  Metadata merged = own;
  merged.erase("phasec.progress");
  for (const auto &[key, value] : file)
    if (!describesProgram(key))
      merged[key] = value;
  return merged;
}

/// Kernels may read `progress`, so a model keeps it.
static Result<Metadata> currentMetadata(phasec_model &model) {
  Metadata metadata = model.metadata;
  metadata.erase("phasec.progress");
  if (!model.instance.findTensor(abi::progress))
    return metadata;
  Result<float> progress = model.instance.get<float>(abi::progress);
  PHASEC_TRY(progress.status());
  if (std::array<char, 32> digits; *progress >= 0 && *progress < 1)
    metadata["phasec.progress"] = {
        digits.begin(),
        std::to_chars(digits.begin(), digits.end(), *progress).ptr};
  return metadata;
}

static size_t indexOf(const phasec_model &model, const Program &program) {
  return &program - model.instance.plan().programs.data();
}

static Status checkSupplied(const phasec_model &model, const Program &program) {
  for (size_t index : model.externs[indexOf(model, program)])
    if (!model.supplied[index])
      return error(program.name == abi::initProgram ? "an initial value"
                                                    : "'" + program.name + "'",
                   " reads the extern '", model.tensors[index].name,
                   "', which nothing has supplied; use phasec_tensor_write");
  return {};
}

/// Gives tensors their initial values, if those had to wait for externs.
static Status finishInit(phasec_model &model, const Turn &turn) {
  if (!model.awaitsInit)
    return {};
  PHASEC_TRY(
      checkSupplied(model, *model.instance.findProgram(abi::initProgram)));
  PHASEC_TRY(turn.outsideCapture());
  model.awaitsInit = false;
  PHASEC_TRY(model.instance.run(abi::initProgram));
  return model.instance.refresh();
}

Result<std::unique_ptr<phasec_model>>
phasec::api::makeModel(const phasec_device &device, Instance created,
                       std::string target, std::string_view weights) {
  auto model = std::make_unique<phasec_model>(
      phasec_model{device.shared, std::move(created), std::move(target)});
  Instance &instance = model->instance;
  for (const Program &program : instance.plan().programs)
    model->signatures.push_back(signatureOf(instance.plan(), program));
  for (const Buffer &buffer : instance.plan().buffers)
    if (buffer.role <= Role::Extern)
      model->tensors.push_back(
          {buffer.name.c_str(), static_cast<phasec_role>(buffer.role),
           static_cast<phasec_type>(buffer.type), buffer.shape.size(),
           buffer.shape.data(), instance.regionOf(buffer).address,
           *byteSize(dataType(buffer.type), buffer.shape)});
  model->supplied = std::vector<std::atomic<bool>>(model->tensors.size());
  for (const Program &program : instance.plan().programs) {
    std::vector<size_t> &indices = model->externs.emplace_back();
    for (const Buffer *buffer : externsReadBy(instance.plan(), program))
      indices.push_back(std::ranges::find(model->tensors, buffer->name.c_str(),
                                          &phasec_tensor::name) -
                        model->tensors.begin());
  }

  Result<SafetensorsView> file =
      weights.empty() ? SafetensorsView() : viewSafetensors(weights);
  if (!file.ok())
    return error("the object's weights are damaged: ", file.message());
  model->metadata = file->metadata;
  bool trained = !file->tensors.empty();
  PHASEC_TRY(setDefaults(*model, trained));
  const Program *init = instance.findProgram(abi::initProgram);
  if (trained)
    PHASEC_TRY(restore(instance, file->tensors, MayLack::States));
  else if (init && !checkSupplied(*model, *init).ok())
    model->awaitsInit = true;
  else if (init)
    PHASEC_TRY(instance.run(abi::initProgram));
  // Left until the first call, this might be captured and not run.
  PHASEC_TRY(instance.refresh());
  PHASEC_TRY(instance.synchronize());
  return model;
}

static Result<const phasec_tensor *> findTensor(const phasec_model &model,
                                                std::string_view name) {
  for (const phasec_tensor &tensor : model.tensors)
    if (tensor.name == name)
      return &tensor;
  return error("the model has no tensor '", name, "'");
}

static Result<const phasec_tensor *>
findTensor(const phasec_model &model, std::string_view name, size_t bytes) {
  Result<const phasec_tensor *> tensor = findTensor(model, name);
  if (tensor.ok() && (*tensor)->bytes != bytes)
    return error("tensor '", name, "' has ", (*tensor)->bytes, " bytes, not ",
                 bytes);
  return tensor;
}

/// The runtime's own programs have names that source cannot spell.
static const Program *findEntry(const phasec_model &model, const char *name) {
  return *name == '@' ? nullptr : model.instance.findProgram(name);
}

static Status loadWeights(phasec_model &model, std::string_view bytes,
                          const std::string &name) {
  Turn turn(*model.shared);
  PHASEC_TRY(turn.outsideCapture());
  Result<SafetensorsView> file = viewSafetensors(bytes);
  Status status = file.ok() ? checkModelFile(*file) : file.status();
  if (status.ok())
    if (Status same = checkSameProgram(model.metadata, file->metadata);
        !same.ok())
      status = error("it is another program's: ", same.message(),
                     "; compile the object from this file, with --no-weights");
  if (status.ok())
    status = restore(model.instance, file->tensors, MayLack::States);
  if (!status.ok())
    return error("cannot load ", name, ": ", status);
  model.metadata = mergeMetadata(model.metadata, file->metadata);
  model.awaitsInit = false;
  PHASEC_TRY(setDefaults(model, /*trained=*/true));
  return model.instance.refresh();
}

// NOLINTBEGIN(readability-identifier-naming): these are C's names.

phasec_status phasec_model_open(phasec_device *device,
                                const phasec_object *object,
                                phasec_model **model) {
  auto open = [&]() -> Result<std::unique_ptr<phasec_model>> {
    Turn turn(*device->shared);
    PHASEC_TRY(turn.outsideCapture());
    Result<LoadedVariant> best = loadBest(*object, turn.device);
    PHASEC_TRY(best.status());
    Result<Instance> instance = Instance::create(
        turn.device, std::move(best->plan), std::move(best->code));
    PHASEC_TRY(instance.status());
    return makeModel(*device, std::move(*instance), best->target,
                     {object->weights, object->weightBytes});
  };
  return guardOpening(
      __func__, {{"device", device}, {"object", object}, {"model", model}},
      model, open);
}

void phasec_model_close(phasec_model *model) {
  if (!model || model->shared->isForked())
    return;
  guard(__func__, {}, [&]() -> Outcome {
    std::shared_ptr<Shared> shared = model->shared;
    Turn turn(*shared);
    delete model;
    return {};
  });
}

const char *phasec_model_target(const phasec_model *model) {
  return model ? model->target.c_str() : "";
}

phasec_status phasec_model_load(phasec_model *model, const char *path) {
  return guard(__func__, {{"model", model}, {"path", path}}, [&]() -> Outcome {
    Result<std::string> bytes = readFile(path);
    PHASEC_TRY(bytes.status());
    return loadWeights(*model, *bytes, std::string("'") + path + "'");
  });
}

phasec_status phasec_model_load_memory(phasec_model *model, const void *file,
                                       size_t bytes) {
  return guard(__func__, {{"model", model}, {"file", file}}, [&]() -> Outcome {
    return loadWeights(*model, {static_cast<const char *>(file), bytes},
                       "the weights");
  });
}

phasec_status phasec_model_save(phasec_model *model, const char *path) {
  return guard(__func__, {{"model", model}, {"path", path}}, [&]() -> Outcome {
    Turn turn(*model->shared);
    PHASEC_TRY(turn.outsideCapture());
    PHASEC_TRY(finishInit(*model, turn));
    auto divergence = findDivergence(model->instance);
    PHASEC_TRY(divergence.status());
    if (*divergence)
      return error("there is ", **divergence, ", so nothing was saved");
    Result<Metadata> metadata = currentMetadata(*model);
    PHASEC_TRY(metadata.status());
    return saveModelFile(path, model->instance, std::move(*metadata));
  });
}

const char *phasec_model_metadata(const phasec_model *model, const char *key) {
  if (!model || !key || model->shared->isForked())
    return nullptr;
  std::lock_guard lock(model->shared->mutex);
  for (const auto &[name, value] : model->metadata)
    if (name == key)
      return value.c_str();
  return nullptr;
}

size_t phasec_tensor_count(const phasec_model *model) {
  return model ? model->tensors.size() : 0;
}

phasec_status phasec_tensor_at(const phasec_model *model, size_t index,
                               phasec_tensor *tensor) {
  return guard(
      __func__, {{"model", model}, {"tensor", tensor}}, [&]() -> Outcome {
        if (index >= model->tensors.size())
          return misuse(error("there is no tensor ", index, "; the model has ",
                              model->tensors.size()));
        *tensor = model->tensors[index];
        model->supplied[index] = true;
        return {};
      });
}

phasec_status phasec_tensor_find(const phasec_model *model, const char *name,
                                 phasec_tensor *tensor) {
  return guard(__func__, {{"model", model}, {"name", name}, {"tensor", tensor}},
               [&]() -> Outcome {
                 auto found = findTensor(*model, name);
                 if (!found.ok())
                   return misuse(found.status());
                 *tensor = **found;
                 model->supplied[*found - model->tensors.data()] = true;
                 return {};
               });
}

phasec_status phasec_tensor_read(phasec_model *model, const char *name,
                                 void *host, size_t bytes) {
  return guard(__func__, {{"model", model}, {"name", name}, {"host", host}},
               [&]() -> Outcome {
                 if (auto found = findTensor(*model, name, bytes); !found.ok())
                   return misuse(found.status());
                 Turn turn(*model->shared);
                 PHASEC_TRY(turn.outsideCapture());
                 PHASEC_TRY(finishInit(*model, turn));
                 return model->instance.read(
                     name, {static_cast<std::byte *>(host), bytes});
               });
}

phasec_status phasec_tensor_write(phasec_model *model, const char *name,
                                  const void *host, size_t bytes) {
  auto write = [&]() -> Outcome {
    auto found = findTensor(*model, name, bytes);
    if (!found.ok())
      return misuse(found.status());
    Turn turn(*model->shared);
    PHASEC_TRY(turn.canQueue());
    model->supplied[*found - model->tensors.data()] = true;
    if ((*found)->role != PHASEC_EXTERN)
      PHASEC_TRY(finishInit(*model, turn));
    std::span values(static_cast<const std::byte *>(host), bytes);
    // One word is set by value, which a graph can hold.
    if (std::array<std::byte, 4> word;
        bytes == word.size() && (*found)->role == PHASEC_EXTERN) {
      std::ranges::copy(values, word.begin());
      return model->instance.set(name, word);
    }
    PHASEC_TRY(turn.outsideCapture());
    PHASEC_TRY(model->instance.write(name, values));
    return (*found)->role == PHASEC_EXTERN ? Status()
                                           : model->instance.refresh();
  };
  return guard(__func__, {{"model", model}, {"name", name}, {"host", host}},
               write);
}

phasec_status phasec_model_refresh(phasec_model *model) {
  return guard(__func__, {{"model", model}}, [&]() -> Outcome {
    Turn turn(*model->shared);
    PHASEC_TRY(turn.canQueue());
    PHASEC_TRY(finishInit(*model, turn));
    return model->instance.refresh();
  });
}

const char *phasec_signature(const phasec_model *model, const char *name) {
  const Program *program = model && name ? findEntry(*model, name) : nullptr;
  if (!program)
    return nullptr;
  return model->signatures[indexOf(*model, *program)].c_str();
}

phasec_status phasec_run(phasec_model *model, const char *name,
                         const char *signature, int64_t items,
                         const void *const *arrays, size_t count) {
  return guard(__func__, {{"model", model}, {"name", name}}, [&]() -> Outcome {
    const Program *program = findEntry(*model, name);
    if (!program)
      return misuse(
          error("the model has no kernel or train block '", name, "'"));
    std::string_view own = phasec_signature(model, name);
    if (signature && signature != own)
      return misuse(
          error("the model's '", name, "' is ", own, ", not ", signature));
    if (count && !arrays)
      return misuse(error("'arrays' is null"));

    Turn turn(*model->shared);
    PHASEC_TRY(turn.canQueue());
    Instance &instance = model->instance;
    if (Status usable = instance.checkArrays(*program, items, {arrays, count});
        !usable.ok())
      return misuse(usable);
    if (Status supplied = checkSupplied(*model, *program); !supplied.ok())
      return misuse(supplied);
    PHASEC_TRY(finishInit(*model, turn));
    return instance.run(*program, items, {arrays, count});
  });
}

// NOLINTEND(readability-identifier-naming)
