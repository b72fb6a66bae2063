// The program on the device, and putting an edit in its place.

#include "Running.h"

#include "phasec/Abi/Names.h"
#include "phasec/Pipeline/Jit.h"
#include "phasec/Runtime/Externs.h"
#include "phasec/Train/Painter.h"

using namespace phasec::runtime;

namespace phasec::viewer {

/// Training images may fill half of the device, so there is no room for a copy.
static bool isLargeExtern(const Buffer &buffer) {
  return buffer.role == Role::Extern && buffer.bytes > 1 << 20;
}

/// The canvas writes these before each run.
static bool isCanvases(const Buffer &buffer) {
  return buffer.name.starts_with("view_feed.") ||
         buffer.name == abi::background;
}

/// Where an instance has a tensor of the same name, type and shape, or null.
static std::byte *findTwin(const Instance &instance, const Buffer &buffer) {
  const Buffer *twin = instance.findTensor(buffer.name);
  bool fits = twin && twin->role <= Role::Extern && twin->type == buffer.type &&
              twin->shape == buffer.shape;
  return fits ? instance.regionOf(*twin).address : nullptr;
}

static Status copyTensor(Instance &to, const Buffer &buffer,
                         const std::byte *from) {
  return to.device().copy({to.regionOf(buffer).address,
                           *byteSize(dataType(buffer.type), buffer.shape)},
                          from);
}

static Result<std::unique_ptr<Instance>>
load(const Edit::Part &part, Device &device, bool (*isLent)(const Buffer &)) {
  auto instance =
      train::toResult(pipeline::instantiate(part.compiled, device, isLent));
  PHASEC_TRY(instance.status());
  return std::make_unique<Instance>(std::move(*instance));
}

/// A run ends if its steps fail, so an edit first takes a few on its own copy
/// of the tensors. One may overflow by chance.
static Status rehearse(Instance &keeper, const std::string &block) {
  Result<int32_t> before = keeper.get<int32_t>(abi::applied);
  PHASEC_TRY(before.status());
  for (int attempt = 0; attempt < 4; ++attempt) {
    PHASEC_TRY(keeper.run(block));
    Result<int32_t> after = keeper.get<int32_t>(abi::applied);
    PHASEC_TRY(after.status());
    Result<float> loss = keeper.get<float>(abi::loss);
    PHASEC_TRY(loss.status());
    if (*after > *before && std::isfinite(*loss))
      return {};
  }
  return error("the loss or the gradients of '", block,
               "' are no longer finite; look for a log, sqrt or division out "
               "of range");
}

Running::Running(Subject subject, std::string kernel)
    : given(std::move(subject)),
      current{given.use, given.model.program, given.request.entries,
              given.request.constants, std::move(kernel)} {
  for (const auto &[name, value] : current.program.constants)
    current.feedConstants.erase(name);
  noteTensors();
}

/// Source that is only drawn has nothing but initial values, and an edit may
/// change those.
void Running::noteTensors() {
  current.tensors.clear();
  for (const Buffer &buffer : given.instance.plan().buffers)
    if (isSaved(buffer) && given.model.tensors)
      current.tensors[buffer.name] = {dataType(buffer.type), buffer.shape};
}

Status Running::start() {
  if (given.use != Subject::Use::Draws) {
    Result<Edit> edit =
        compileBorrower(current, current.program, given.instance.device());
    PHASEC_TRY(edit.status());
    return apply(*edit);
  }
  auto kernel = train::findViewKernel(given.model, current.kernel);
  PHASEC_TRY(kernel.status());
  return apply({current.program, *kernel});
}

Status Running::carryExterns(Instance &keeper, const Edit::Part &part) {
  std::vector<const Buffer *> read = externsReadBy(
      keeper.plan(), *keeper.findProgram(part.request.entries[0].name));
  for (const Buffer &buffer : keeper.plan().buffers) {
    if (buffer.role != Role::Extern)
      continue;
    std::byte *old = findTwin(given.instance, buffer);
    if (old && isLargeExtern(buffer))
      keeper.lend(buffer, old);
    else if (old)
      PHASEC_TRY(copyTensor(keeper, buffer, old));
    else if (isLargeExtern(buffer) ||
             (std::ranges::count(read, &buffer) && !isCanvases(buffer)))
      return error("the edit needs values for '", buffer.name, "', ",
                   describe(dataType(buffer.type), buffer.shape),
                   ", which this run was not given; start it again");
  }
  if (!given.externs)
    return {};
  return train::supplyExterns(keeper, *given.externs, part.request,
                              /*initialises=*/false, {});
}

Status Running::carryTensors(Instance &keeper, const Edit::Part &part) {
  bool initialises = false;
  for (const Buffer &buffer : keeper.plan().buffers) {
    if (!isSaved(buffer))
      continue;
    bool isKept = part.request.loaded.contains(buffer.name);
    initialises |= !isKept;
    PHASEC_TRY(
        isKept ? copyTensor(keeper, buffer, findTwin(given.instance, buffer))
               : keeper.device().clear(keeper.regionOf(buffer)));
  }
  if (initialises)
    PHASEC_TRY(keeper.run(abi::initProgram));
  return keeper.refresh();
}

Result<Running::Owned> Running::prepareKeeper(const Edit::Part &part) {
  Result<Owned> keeper = load(part, given.instance.device(), isLargeExtern);
  PHASEC_TRY(keeper.status());
  PHASEC_TRY(carryExterns(**keeper, part));
  if (given.use == Subject::Use::Trains) {
    PHASEC_TRY(carryTensors(**keeper, part));
    PHASEC_TRY(rehearse(**keeper, part.request.entries[0].name));
  }
  PHASEC_TRY(carryTensors(**keeper, part));
  return keeper;
}

Result<Running::Owned> Running::prepareBorrower(const Edit::Part &part,
                                                Instance &keeper) {
  Result<Owned> loaded = load(part, keeper.device(), isSaved);
  PHASEC_TRY(loaded.status());
  Instance &instance = **loaded;
  if (given.externs)
    PHASEC_TRY(train::supplyExterns(instance, *given.externs, part.request,
                                    /*initialises=*/false, {}));
  std::vector<const Buffer *> read = externsReadBy(
      instance.plan(), *instance.findProgram(part.request.entries[0].name));
  for (const Buffer &buffer : instance.plan().buffers) {
    if (buffer.role > Role::Extern || isCanvases(buffer))
      continue;
    if (std::byte *address = findTwin(keeper, buffer))
      instance.lend(buffer, address);
    else if (isSaved(buffer) ||
             (!given.externs && std::ranges::count(read, &buffer)))
      return error("the model has no tensor '", buffer.name, "' that is ",
                   describe(dataType(buffer.type), buffer.shape),
                   "; compile it again to change its tensors");
  }
  PHASEC_TRY(instance.refresh());
  return loaded;
}

Status Running::apply(const Edit &edit) {
  Result<Owned> keeper = edit.keeper ? prepareKeeper(*edit.keeper) : Owned();
  PHASEC_TRY(keeper.status());
  Instance &holder = *keeper ? **keeper : given.instance;
  Result<Owned> fresh =
      edit.borrower ? prepareBorrower(*edit.borrower, holder) : Owned();
  PHASEC_TRY(fresh.status());
  if (edit.kernel && (*fresh ? **fresh : holder)
                         .findProgram(edit.kernel->name)
                         ->results.empty())
    return error("kernel '", edit.kernel->name, "' has no result to show");

  // Nothing fails from here on.
  drawing.reset();
  borrower = std::move(*fresh);
  if (*keeper) {
    (*keeper)->inherit(given.instance);
    std::swap(given.instance, **keeper);
    given.model.program = edit.program;
    noteTensors();
  }
  current.program = edit.program;
  drawn = edit.kernel;
  if (drawn)
    drawing.emplace(borrower ? *borrower : given.instance, drawn->name);
  return {};
}

Status Running::follow() { return borrower ? borrower->refresh() : Status(); }

} // namespace phasec::viewer
