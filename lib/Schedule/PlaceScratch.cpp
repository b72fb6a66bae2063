// place-scratch: gives each scratch tensor a lifetime and a place in the arena.

#include "phasec/Schedule/Passes.h"

#include "StorageSize.h"

#include "llvm/ADT/MapVector.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_PLACESCRATCH
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::schedule;

static constexpr uint64_t alignment = 256;

namespace {

/// The first and the last step of one program that use a tensor.
struct Lifetime {
  Operation *first, *last;

  bool overlaps(const Lifetime &other) const {
    return first->getBlock() == other.first->getBlock() &&
           !last->isBeforeInBlock(other.first) &&
           !other.last->isBeforeInBlock(first);
  }
};

struct Allocation {
  phase::TensorOp tensor;
  SmallVector<Lifetime, 1> lifetimes = {};
  uint64_t offset = 0;

  uint64_t size() const {
    return llvm::alignTo(storageSize(tensor), alignment);
  }

  bool isLiveWith(const Allocation &other) const {
    for (const Lifetime &mine : lifetimes)
      for (const Lifetime &theirs : other.lifetimes)
        if (mine.overlaps(theirs))
          return true;
    return false;
  }
};

} // namespace

static SmallVector<StringAttr, 0> tensorsOf(Operation &step,
                                            SymbolTable &symbols) {
  if (auto launch = dyn_cast<plan::LaunchOp>(step))
    return symbols.lookup<tile::KernelOp>(launch.getKernel()).getTensors();
  if (auto clear = dyn_cast<plan::ClearOp>(step))
    return {clear.getTensorAttr().getAttr()};
  return {};
}

/// What the repeated steps get from before them, such as a shared table, they
/// need again each time.
static void extendThrough(plan::RepeatOp repeat, Lifetime &life) {
  Operation *first = repeat;
  for (uint64_t i = 0; i < repeat.getSteps(); ++i)
    first = first->getPrevNode();
  if (life.overlaps({first, repeat}) && life.first->isBeforeInBlock(first) &&
      life.last->isBeforeInBlock(repeat))
    life.last = repeat;
}

static SmallVector<Allocation> findLifetimes(ModuleOp module) {
  SymbolTable symbols(module);
  llvm::MapVector<StringAttr, Allocation> found;
  for (auto program : module.getOps<plan::ProgramOp>())
    for (Operation &step : *program.getBody())
      for (StringAttr name : tensorsOf(step, symbols)) {
        auto tensor = symbols.lookup<phase::TensorOp>(name);
        if (tensor.getRole() != phase::Role::Scratch)
          continue;
        auto &lives = found.insert({name, {tensor}}).first->second.lifetimes;
        if (lives.empty() || lives.back().first->getParentOp() != program)
          lives.push_back({&step, &step});
        lives.back().last = &step;
      }
  for (auto program : module.getOps<plan::ProgramOp>())
    for (auto repeat : program.getOps<plan::RepeatOp>())
      for (auto &[name, allocation] : found)
        for (Lifetime &life : allocation.lifetimes)
          extendThrough(repeat, life);
  return llvm::to_vector(llvm::make_second_range(found));
}

/// Largest first, each in the lowest gap that is free for its whole life.
static void assignOffsets(MutableArrayRef<Allocation> allocations) {
  llvm::sort(allocations, [](Allocation &a, Allocation &b) {
    return std::pair(b.size(), a.tensor.getSymName()) <
           std::pair(a.size(), b.tensor.getSymName());
  });
  SmallVector<const Allocation *> byOffset;
  for (Allocation &next : allocations) {
    for (const Allocation *placed : byOffset)
      if (placed->isLiveWith(next) &&
          placed->offset < next.offset + next.size())
        next.offset = std::max(next.offset, placed->offset + placed->size());
    byOffset.insert(llvm::partition_point(byOffset,
                                          [&](const Allocation *placed) {
                                            return placed->offset < next.offset;
                                          }),
                    &next);
  }
}

static void removeUnusedScratch(ModuleOp module) {
  SymbolTableCollection symbols;
  SymbolUserMap users(symbols, module);
  for (auto tensor :
       llvm::make_early_inc_range(module.getOps<phase::TensorOp>()))
    if (tensor.getRole() == phase::Role::Scratch && users.useEmpty(tensor))
      tensor.erase();
}

namespace {

struct PlaceScratchPass : schedule::impl::PlaceScratchBase<PlaceScratchPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    module.walk([](Operation *op) {
      if (isa<plan::ReserveOp, plan::ReleaseOp>(op))
        op->erase();
    });
    removeUnusedScratch(module);

    SmallVector<Allocation> allocations = findLifetimes(module);
    assignOffsets(allocations);
    OpBuilder builder(&getContext());
    for (Allocation &allocation : allocations)
      for (auto [first, last] : allocation.lifetimes) {
        StringRef name = allocation.tensor.getSymName();
        builder.setInsertionPoint(first);
        plan::ReserveOp::create(builder, first->getLoc(), name,
                                allocation.offset);
        builder.setInsertionPointAfter(last);
        plan::ReleaseOp::create(builder, last->getLoc(), name);
      }
  }
};

} // namespace
