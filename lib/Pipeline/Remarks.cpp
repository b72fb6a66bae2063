// Finds remarks: in the loops as the scheduler gets them, and in the launches
// that it makes.

#include "phasec/Pipeline/Remarks.h"
#include "phasec/Dialect/Tile/ChunkOps.h"

#include "SourceLines.h"
#include "phasec/Autodiff/Passes.h"
#include "phasec/Dialect/Phase/Search.h"
#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Frontend/Lower.h"
#include "phasec/Pipeline/Passes.h"
#include "phasec/Pipeline/Scheduled.h"
#include "phasec/Schedule/Passes.h"
#include "phasec/Schedule/SlowLoops.h"

#include "llvm/Support/FormatVariadic.h"

#include <set>

using namespace mlir;
using namespace phasec;
using namespace phasec::pipeline;

StringRef pipeline::nameOf(Remark::Kind kind) {
  return std::array{"scalar-product", "not-compacted", "likely-spill",
                    "micro-batches"}[llvm::to_underlying(kind)];
}

std::string pipeline::toText(const Remark &remark) {
  return llvm::formatv("{0}:{1}:{2}: remark: {3} [{4}]\n    {5}\n", remark.path,
                       remark.line, remark.column, remark.message,
                       nameOf(remark.kind), remark.advice);
}

static Remark remarkOn(schedule::SlowLoop::Cause cause) {
  using enum schedule::SlowLoop::Cause;
  auto notCompacted = [](std::string message, std::string advice) {
    return Remark{.kind = Remark::Kind::NotCompacted,
                  .message = std::move(message),
                  .advice = std::move(advice)};
  };
  auto branch = [&](StringRef reason, std::string advice) {
    return notCompacted(
        ("the samples that take this branch are not packed together, because " +
         reason + "; its products cost nearly as much as if all took it")
            .str(),
        std::move(advice));
  };
  switch (cause) {
  case MultipliesByElement:
    return {.kind = Remark::Kind::ScalarProduct,
            .message = "this product is computed element by element, and not "
                       "on the matrix units",
            .advice = "write it as 'weights @ x', with a vector on the right "
                      "and on the left a matrix of f32 that all items share, "
                      "or that an index picks from a table"};
  case BranchesAndStacks:
    return branch("the loop builds an array with a row for every iteration",
                  "loop over a generator that yields only those samples, or "
                  "add them up in the loop");
  case BranchesAndWrites:
    return branch("the loop prints, asserts or writes outside the branch",
                  "move that into the branch, or out of the loop");
  case BranchesBesideHeavyOps:
    return branch("the loop also evaluates the model outside the branch, or on "
                  "both sides",
                  "skip whole samples first, by a test that reads no param, "
                  "such as an occupancy grid's");
  case BranchesOnResults:
    return branch(
        "its condition follows from what the model gave for earlier samples",
        "if no later sample can take it either, leave the loop with 'break'");
  case Recurs:
    return notCompacted(
        "each iteration evaluates the model on a result of the one before, so "
        "the "
        "loop runs inside its item and has no samples",
        "set 'batch' to a number of items; or find the point on detached "
        "values, and evaluate the model there once more");
  case HoldsRays:
    return notCompacted("the ray loops inside this loop are not flattened, so "
                        "each runs whole on one lane and counts as one sample",
                        "keep the rays independent of each other and of other "
                        "ray loops, and at most 1,024; or unroll this loop");
  }
  llvm_unreachable("a cause without a remark");
}

/// The words of a lane that a loop passes from one iteration to the next.
static int64_t carriedBy(Operation *op, int64_t lanesPerItem) {
  auto scan = dyn_cast<phase::ScanOp>(op);
  auto map = dyn_cast<phase::MapOp>(op);
  int64_t scalars = 0;
  if (scan || map)
    for (Value value : scan ? scan.getFinals() : map.getSummed())
      scalars += phase::sizeOf(value.getType()) /
                 (tile::isInFragments(value.getType()) ? lanesPerItem : 1);
  return scalars;
}

/// The registers that a thread cannot do without at an op, whatever the
/// schedule. Other arrays are made piece by piece, and so do not count.
static int64_t
registersAt(Operation *op,
            const costmodel::Decision<costmodel::Schedule> &launch,
            int64_t subgroupWidth) {
  constexpr int64_t forAddresses = 32;
  const costmodel::LaunchFacts &facts = launch.facts;
  if (!isa<tile::MmaOp>(op) || launch.choice.columns)
    return forAddresses +
           carriedBy(op,
                     std::max<int64_t>(subgroupWidth / launch.choice.width, 1));
  // An item's lanes share the vectors around a product, two halves to a
  // register.
  int64_t own = phase::sizeOf(op->getOperand(1).getType()) +
                phase::sizeOf(op->getResult(0).getType());
  int64_t beside = std::max<int64_t>(facts.liveWide - facts.widestProduct, 0);
  return forAddresses +
         (own + beside) / 2 * launch.choice.width / subgroupWidth;
}

namespace {

class RemarkFinder {
public:
  RemarkFinder(const frontend::Request &request, Scheduled &scheduled)
      : request(request), scheduled(scheduled) {}

  /// Scheduling takes the loops apart, so this lowers the program again.
  llvm::Error lookAtLoops() {
    auto module = frontend::lower(request, *scheduled.context);
    if (!module)
      return module.takeError();
    if (llvm::Error error =
            runPasses(**module, request.sources, [&](OpPassManager &passes) {
              passes.addPass(autodiff::createExpandDerivatives());
              passes.addPass(phase::createSimplifyPass());
              passes.addPass(autodiff::createPullBackSweeps());
              schedule::addLoopPasses(passes, isGpu());
            }))
      return error;
    SymbolTable symbols(**module);
    for (auto program : (*module)->getOps<phase::ProgramOp>())
      if (isEntry(program.getName()))
        for (auto name : program.getKernels().getAsRange<FlatSymbolRefAttr>())
          lookAt(symbols.lookup<phase::KernelOp>(name.getAttr()));
    return llvm::Error::success();
  }

  /// Only their layouts say which products stay in registers.
  llvm::Error lookAtLaunches() {
    OwningOpRef<ModuleOp> module = scheduled.module->clone();
    if (llvm::Error error =
            runPasses(*module, request.sources, [&](OpPassManager &passes) {
              addLayoutPasses(passes, scheduled.chooser.target);
            }))
      return error;
    SymbolTable symbols(*module);
    for (const auto &decision : scheduled.chooser.schedules)
      if (isGpu() && isEntry(decision.entry))
        lookAt(symbols.lookup<tile::KernelOp>(decision.name), decision);
    for (auto program : scheduled.module->getOps<plan::ProgramOp>())
      for (auto repeat : program.getOps<plan::RepeatOp>())
        lookAt(repeat, program);
    return llvm::Error::success();
  }

  std::vector<Remark> take() { return {remarks.begin(), remarks.end()}; }

private:
  bool isGpu() const { return scheduled.chooser.target.isGpu(); }

  bool isEntry(StringRef name) const {
    return llvm::any_of(request.entries, [&](const frontend::Entry &entry) {
      return entry.name == name;
    });
  }

  /// A place has one remark of each kind, however many launches it leads to.
  void add(Location location, Remark remark) {
    FileLineColLoc place = userLocation(location, request.sources);
    remark.path = place ? place.getFilename().str() : request.sources.main.path;
    remark.line = place ? place.getLine() : 1;
    remark.column = place ? place.getColumn() : 1;
    if (places.emplace(remark.path, remark.line, remark.kind).second)
      remarks.insert(std::move(remark));
  }

  void lookAt(phase::KernelOp kernel) {
    for (const schedule::SlowLoop &slow : schedule::findSlowLoops(kernel))
      add(slow.location, remarkOn(slow.cause));
    if (Operation *loop = schedule::findLongestRayLoop(kernel))
      longestRays.try_emplace(kernel.getSymName(), loop->getLoc());
    if (!isGpu() || phase::narrowType(kernel).isF32())
      return;
    kernel.walk([&](phase::LinearOp product) {
      if (tile::isExact(product))
        add(product.getLoc(),
            {.kind = Remark::Kind::ScalarProduct,
             .message = llvm::formatv(
                 "'{0}' has precision f32, so its products are not on the "
                 "matrix units",
                 phase::tensorOf(product.getMatrix()).getSymName()),
             .advice = "ask for 'precision f32' only in the function that "
                       "needs it, and give that a small network of its own"});
    });
  }

  void lookAt(tile::KernelOp launch,
              const costmodel::Decision<costmodel::Schedule> &decision) {
    // Where a launch evaluates the model too, a search on one lane is as good.
    if (!decision.facts.filters && !decision.facts.products &&
        decision.facts.openBound > longSearch && isSplit(decision))
      launch.walk([&](Operation *op) {
        if (phase::Search::match(op))
          add(op->getLoc(),
              {.kind = Remark::Kind::NotCompacted,
               .message =
                   "a ray tests its positions here one after another, on one "
                   "lane, because each test waits for the one before",
               .advice = "compute each position from the loop's index, or "
                         "advance it by arithmetic that no test affects"});
      });

    auto registersOf = [&](Operation *op) {
      return registersAt(op, decision, scheduled.chooser.target.subgroupWidth);
    };
    Operation *widest = launch;
    launch.walk([&](Operation *op) {
      if (registersOf(op) > registersOf(widest))
        widest = op;
    });
    int64_t needed = registersOf(widest);
    int64_t mostRegisters = scheduled.chooser.target.registersPerThread;
    if (needed <= mostRegisters)
      return;
    add(widest->getLoc(),
        {.kind = Remark::Kind::LikelySpill,
         .message =
             llvm::formatv("launch '{0}' needs about {1} registers a thread "
                           "and has at most {2}, so it is likely to spill",
                           decision.name, needed, mostRegisters),
         .advice =
             decision.choice.columns
                 ? "a loop keeps what it carries in registers; write it with "
                   "'unroll', or carry less"
                 : "keep fewer or narrower vectors alive here, or give parts "
                   "of the vector to different items"});
  }

  bool isSplit(const costmodel::Decision<costmodel::Schedule> &launch) const {
    return llvm::any_of(
        scheduled.chooser.partitions, [&](const auto &partition) {
          return partition.entry == launch.entry &&
                 StringRef(launch.name).starts_with(partition.name + ".");
        });
  }

  void lookAt(plan::RepeatOp repeat, plan::ProgramOp program) {
    std::string message =
        repeat.getTimes()
            ? llvm::formatv("a step of '{0}' runs in {1} micro-batches",
                            program.getName(), *repeat.getTimes())
                  .str()
            : llvm::formatv("a step of '{0}' on more than {1} items {2} in "
                            "several micro-batches",
                            program.getName(), *repeat.getLeastItems(),
                            repeat.getProgress() ? "may run" : "runs")
                  .str();
    auto ray = longestRays.find(program.getName());
    add(ray == longestRays.end() ? program.getLoc() : ray->second,
        {.kind = Remark::Kind::MicroBatches,
         .message = message + ", because its samples would not all fit in "
                              "scratch memory at once",
         .advice = "for a step that is one pass, use a smaller batch or a "
                   "lower limit on this loop"});
  }

  static constexpr int64_t longSearch = 64;

  const frontend::Request &request;
  Scheduled &scheduled;
  /// By the name of their kernel.
  llvm::StringMap<Location> longestRays;
  std::set<std::tuple<std::string, unsigned, Remark::Kind>> places;
  std::set<Remark> remarks;
};

} // namespace

llvm::Expected<std::vector<Remark>>
pipeline::findRemarks(const frontend::Request &request, Scheduled &scheduled) {
  RemarkFinder finder(request, scheduled);
  if (llvm::Error error = finder.lookAtLoops())
    return error;
  if (llvm::Error error = finder.lookAtLaunches())
    return error;
  return finder.take();
}

llvm::Expected<std::vector<Remark>>
pipeline::findRemarks(const frontend::Request &request,
                      const TargetInfo &machine) {
  llvm::Expected<Scheduled> scheduled = Scheduled::create(request, machine);
  if (!scheduled)
    return scheduled.takeError();
  return findRemarks(request, *scheduled);
}
