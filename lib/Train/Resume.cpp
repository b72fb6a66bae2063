// Going on with a model whose source may have changed.

#include "phasec/Train/Resume.h"

#include "phasec/Abi/Names.h"
#include "phasec/Frontend/Names.h"
#include "phasec/Pipeline/StoredProgram.h"

using namespace phasec::runtime;

namespace phasec::train {

/// A file without source has only hashes of its library, which this compiler's
/// must then match.
static Result<Model> readResumed(const std::string &path,
                                 const frontend::Request &program, bool mayDrop,
                                 const Client &client) {
  Result<Safetensors> file = model::readModelFile(path);
  PHASEC_TRY(file.status());
  for (const auto &[key, digest] :
       model::withoutSource(pipeline::storeProgram(program))) {
    auto saved = file->metadata.find(key);
    if (llvm::StringRef name = key;
        name.consume_front("phasec.digest.library.") && !mayDrop &&
        saved != file->metadata.end() && saved->second != digest)
      return error(path,
                   " holds no source, and was made with another version of the "
                   "library's '",
                   name.str(), "'; give ", client.spell("overwrite"),
                   " too, to use this one");
  }
  return fromFile(std::move(*file), path);
}

void replaceProgram(Model &model, frontend::Request program) {
  frontend::Request &saved = model.program;
  program.gpuDefaults = saved.gpuDefaults;
  program.numerics = saved.numerics;
  program.edition = saved.edition;
  program.sources.library = std::move(saved.sources.library);
  // These two read the training data, whose forms are the host's.
  for (const char *module : {"camera", "raster"})
    program.sources.library.erase(module);
  // In edition 1, the library never imports a program's copy of a module.
  if (saved.edition == 1)
    program.sources.replacing.clear();
  for (const auto &[name, value] : saved.constants)
    if (frontend::declares(program.sources, name))
      program.constants.try_emplace(name, value);
  saved = std::move(program);
  model.isResumed = true;
}

Result<Model> resumeModel(const std::string &path, frontend::Request program,
                          bool mayDrop, const Client &client) {
  Result<Model> model = readResumed(path, program, mayDrop, client);
  if (!model.ok())
    return error("cannot resume: ", model.message());
  replaceProgram(*model, std::move(program));
  return model;
}

/// An optimiser's states are named after their param, and no tensor has other
/// members.
template <typename Tensors>
static bool isOptimisers(const std::string &name, const Tensors &tensors) {
  for (size_t dot = 0; (dot = name.find('.', dot + 1)) != name.npos;)
    if (tensors.contains(name.substr(0, dot)))
      return true;
  return false;
}

using Declared = std::map<std::string, const Buffer *>;

static Declared savedBy(const Plan &plan) {
  Declared declared;
  for (const Buffer &buffer : plan.buffers)
    if (isSaved(buffer))
      declared[buffer.name] = &buffer;
  return declared;
}

static bool carriesOver(const std::string &name, const Arrays &tensors,
                        const Declared &declared) {
  return tensors.contains(name) && declared.contains(name) &&
         model::fits(tensors.at(name), *declared.at(name));
}

TensorChanges compareTensors(const Arrays &tensors, const Plan &plan) {
  Declared declared = savedBy(plan);
  auto changes = [&](const std::string &name) {
    return !carriesOver(name, tensors, declared) && !abi::isBookkeeping(name);
  };
  TensorChanges found;
  for (const auto &[name, array] : tensors)
    if (changes(name) && !isOptimisers(name, tensors))
      found.lost.push_back(name);
  for (const auto &[name, buffer] : declared) {
    if (!changes(name))
      continue;
    if (isOptimisers(name, declared))
      found.hasNewOptimiser = true;
    else
      found.added.push_back(name);
  }
  return found;
}

static Status refuseLoss(std::span<const std::string> lost,
                         const Arrays &tensors, const Declared &declared,
                         const Client &client) {
  for (const std::string &name : lost)
    if (auto found = declared.find(name); found != declared.end())
      return error(
          "tensor '", name, "' is ",
          describe(tensors.at(name).type, tensors.at(name).shape),
          ", but the program declares ",
          describe(dataType(found->second->type), found->second->shape),
          "; give ", client.spell("overwrite"), " too, to start it afresh");
  return error("the program no longer has ", listed(lost),
               ", whose trained values would be lost; give ",
               client.spell("overwrite"), " too, to drop them");
}

Result<bool> carryTensors(Model &model, const Plan &plan, bool mayDrop,
                          const Client &client) {
  Arrays &tensors = *model.tensors;
  Declared declared = savedBy(plan);
  auto [lost, added, hasNewOptimiser] = compareTensors(tensors, plan);
  if (!lost.empty() && !mayDrop)
    return refuseLoss(lost, tensors, declared, client);
  if (!lost.empty())
    client.note("dropping the trained values of ", listed(lost));
  if (!added.empty())
    client.note("giving initial values to ", listed(added));
  if (hasNewOptimiser)
    client.note("the optimiser's new states start from their initial values");

  std::vector<std::string> unused;
  bool keepsOptimiser = false;
  for (const auto &[name, array] : tensors) {
    if (carriesOver(name, tensors, declared))
      keepsOptimiser |= isOptimisers(name, tensors);
    else
      unused.push_back(name);
  }
  for (const std::string &name : unused)
    tensors.erase(name);
  // Edition 1's Adam corrects its moments' bias by this count.
  if (hasNewOptimiser && !keepsOptimiser && model.program.edition == 1)
    tensors.erase(abi::applied);
  return hasNewOptimiser || !added.empty();
}

} // namespace phasec::train
