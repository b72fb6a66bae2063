// Going on with a saved model, whose source may have changed.

#include "Resume.h"

#include "Console.h"
#include "Source.h"

#include "phasec/Frontend/Names.h"
#include "phasec/Pipeline/StoredProgram.h"
#include "phasec/Runtime/ModelFile.h"

using namespace phasec::runtime;

namespace phasec::tool {

/// A file without source has only hashes of its library, which this compiler's
/// must then match.
static Result<Model> readResumed(const Options &options,
                                 const frontend::Request &program) {
  Result<Safetensors> file = readModelFile(options.output);
  PHASEC_TRY(file.status());
  for (const auto &[key, digest] :
       withoutSource(pipeline::storeProgram(program))) {
    auto saved = file->metadata.find(key);
    if (llvm::StringRef name = key;
        name.consume_front("phasec.digest.library.") && !options.overwrite &&
        saved != file->metadata.end() && saved->second != digest)
      return error(options.output,
                   " holds no source, and was made with another version of the "
                   "library's '",
                   name.str(), "'; give --overwrite too, to use this one");
  }
  return fromFile(std::move(*file), options.output);
}

Result<Model> resumeModel(frontend::Request program, Options &options) {
  Result<Model> model = readResumed(options, program);
  if (!model.ok())
    return error("cannot resume: ", model.message());
  if (!options.hasSeed)
    options.seed = model->training.seed;
  options.deterministic |= model->training.deterministic && !options.racy;

  frontend::Request &saved = model->program;
  program.gpuDefaults = saved.gpuDefaults;
  program.numerics = saved.numerics;
  applyNumerics(options, program.numerics);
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
  model->isResumed = true;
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

Result<bool> carryTensors(Model &model, const Plan &plan, bool mayDrop) {
  Arrays &tensors = *model.tensors;
  std::map<std::string, const Buffer *> declared;
  for (const Buffer &buffer : llvm::make_filter_range(plan.buffers, isSaved))
    declared[buffer.name] = &buffer;

  std::vector<std::string> unused, lost;
  bool keepsOptimiser = false;
  for (const auto &[name, array] : tensors) {
    auto found = declared.find(name);
    bool isUsed = found != declared.end() && fits(array, *found->second);
    if (!isUsed)
      unused.push_back(name);
    if (isOptimisers(name, tensors))
      keepsOptimiser |= isUsed;
    else if (isUsed || isBookkeeping(name))
      continue;
    else if (found == declared.end() || mayDrop)
      lost.push_back(name);
    else
      return error(
          "tensor '", name, "' is ", describe(array.type, array.shape),
          ", but the program declares ",
          describe(dataType(found->second->type), found->second->shape),
          "; give --overwrite too, to start it afresh");
  }
  if (!lost.empty() && !mayDrop)
    return error("the program no longer has ", listed(lost),
                 ", whose trained values would be lost; give --overwrite too, "
                 "to drop them");
  if (!lost.empty())
    say("dropping the trained values of ", listed(lost));
  for (const std::string &name : unused)
    tensors.erase(name);

  std::vector<std::string> added;
  bool hasNewOptimiser = false;
  for (const auto &[name, buffer] : declared) {
    if (tensors.contains(name) || isBookkeeping(name))
      continue;
    if (isOptimisers(name, declared))
      hasNewOptimiser = true;
    else
      added.push_back(name);
  }
  if (!added.empty())
    say("giving initial values to ", listed(added));
  if (hasNewOptimiser)
    say("the optimiser's new states start from their initial values");
  // Edition 1's Adam corrects its moments' bias by this count.
  if (hasNewOptimiser && !keepsOptimiser && model.program.edition == 1)
    tensors.erase("training.applied");
  return hasNewOptimiser || !added.empty();
}

} // namespace phasec::tool
