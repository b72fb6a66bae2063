// Reads from the scheduled kernels what each launch does for which line.

#include "phasec/Pipeline/Explain.h"

#include "SourceLines.h"
#include "phasec/Pipeline/Scheduled.h"
#include "phasec/Runtime/Device.h"
#include "phasec/Schedule/ExportPlan.h"
#include "phasec/Schedule/LaunchKind.h"

#include "phasec/Dialect/Tile/Ops.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/ScopedPrinter.h"

#include <set>

using namespace mlir;
using namespace phasec;
using namespace phasec::pipeline;

static std::string reasonForSamples(const costmodel::LaunchFacts &facts,
                                    const costmodel::Partition &partition) {
  std::string reason = "for each sample, densely packed";
  if (facts.summed && !facts.products)
    return reason + ": weight gradients from stored layers";
  if (facts.products && partition.layered)
    return reason + ": products, with every layer stored";
  if (facts.products)
    return reason + ": as many products as the partition's limits allow";
  return partition.cutTables && (facts.reads || facts.writes)
             ? reason + ": table accesses, cut apart from products"
             : reason;
}

/// A call that is split by its tokens has no `partition`, and no cuts.
static std::string reasonFor(tile::KernelOp kernel,
                             const costmodel::LaunchFacts &facts,
                             const costmodel::Partition *partition) {
  using enum schedule::LaunchKind;
  switch (schedule::kindOf(kernel)) {
  case Whole:
    return "one kernel of the source, whole";
  case Fused:
    return "light kernels that need not wait for each other, merged";
  case Items:
    return "for each item: the work between launches over samples";
  case Samples:
    return reasonForSamples(
        facts, partition ? *partition : costmodel::Partition{.cutTables = 0});
  case Report:
    return "counts the items that ran and the samples that they kept";
  case Sort:
    return "sorts a later launch's items by the matrices or rows that they "
           "pick";
  case Narrow:
    return "makes narrow copies of the matrices that a later launch's items "
           "pick";
  }
  llvm_unreachable("a kind of launch without a reason");
}

namespace {

/// Goes through one program's launches in order.
class ActivityFinder {
public:
  ActivityFinder(const frontend::Sources &sources, const runtime::Plan &plan)
      : sources(sources) {
    for (const runtime::Buffer &buffer : plan.buffers)
      bytes[buffer.name] = buffer.bytes;
  }

  SourceLine lineOf(Location location) const {
    FileLineColLoc place = userLocation(location, sources);
    if (!place)
      return {sources.main.path};
    return {place.getFilename().str(), place.getLine()};
  }

  std::vector<Activity> find(tile::KernelOp kernel) {
    std::set<Activity> found;
    DenseSet<std::pair<Location, Attribute>> own;
    kernel.getBody()->walk([&](Operation *op) {
      if (auto write = dyn_cast<phase::ScatterOp>(op);
          write && write.getCombine() == phase::Combine::Set &&
          phase::tensorOf(write.getSink()).getRole() == phase::Role::Scratch)
        found.insert(stored(write));
      std::string verb = verbOf(op, kernel);
      if (verb.empty())
        return;
      StringAttr tensor = phase::tensorOf(op->getOperand(0)).getSymNameAttr();
      std::pair<Location, Attribute> work(op->getLoc(), tensor);
      bool again = isMemoryEffectFree(op) && done.contains(work);
      own.insert(work);
      found.insert(
          {lineOf(op->getLoc()),
           again ? Activity::Kind::Recomputes : Activity::Kind::Computes, verb,
           tensor.str()});
    });
    done.insert_range(own);
    return {found.begin(), found.end()};
  }

private:
  /// Empty unless it is a product, or touches a model's tensor at an index of
  /// its own.
  static std::string verbOf(Operation *op, tile::KernelOp kernel) {
    if (auto linear = dyn_cast<phase::LinearOp>(op);
        linear && linear.getTransposed())
      return "transposed products with";
    if (isa<phase::LinearOp, tile::MmaOp>(op))
      return "products with";
    if (isa<phase::OuterAddOp>(op))
      return "outer products into";
    if (!isa<phase::GatherOp, phase::ScatterOp>(op) ||
        !llvm::is_contained(
            {phase::Role::Param, phase::Role::State, phase::Role::Derived},
            phase::tensorOf(op->getOperand(0)).getRole()))
      return "";
    auto read = dyn_cast<phase::GatherOp>(op);
    ValueRange indices =
        read ? read.getIndices() : cast<phase::ScatterOp>(op).getIndices();
    if (llvm::all_of(indices, [&](Value index) {
          return index.getDefiningOp<arith::ConstantOp>() ||
                 (read && index == kernel.getIndex());
        }))
      return "";
    return read ? "reads of" : "writes to";
  }

  Activity stored(phase::ScatterOp write) const {
    Value value = write.getValue();
    while (isa_and_present<arith::TruncFOp, phase::ReshapeOp>(
        value.getDefiningOp()))
      value = value.getDefiningOp()->getOperand(0);
    phase::TensorOp tensor = phase::tensorOf(write.getSink());
    Type element = tensor.getType().getElementType();
    return {lineOf(value.getLoc()), Activity::Kind::Stores, "rows of",
            std::to_string(phase::sizeOf(write.getValue().getType())) + " x " +
                llvm::to_string(element) + " (" +
                runtime::formatBytes(bytes.at(tensor.getSymName())) + " in " +
                tensor.getSymName().str() + ")"};
  }

  const frontend::Sources &sources;
  llvm::StringMap<uint64_t> bytes;
  /// The products and reads of earlier launches, by their place and tensor.
  DenseSet<std::pair<Location, Attribute>> done;
};

} // namespace

llvm::Expected<Explanation> pipeline::explain(const frontend::Request &request,
                                              const TargetInfo &machine) {
  llvm::Expected<Scheduled> scheduled = Scheduled::create(request, machine);
  if (!scheduled)
    return scheduled.takeError();
  llvm::Expected<std::vector<Remark>> remarks =
      findRemarks(request, *scheduled);
  if (!remarks)
    return remarks.takeError();
  Explanation explanation{schedule::exportPlan(*scheduled->module),
                          std::move(scheduled->chooser),
                          {},
                          std::move(*remarks)};
  const costmodel::Chooser &chooser = explanation.chooser;
  std::map<std::string, ActivityFinder> finders;
  for (auto [kernel, decision] : llvm::zip_equal(
           scheduled->module->getOps<tile::KernelOp>(), chooser.schedules)) {
    ActivityFinder &finder =
        finders.try_emplace(decision.entry, request.sources, explanation.plan)
            .first->second;
    const costmodel::Partition *partition = nullptr;
    for (const auto &each : chooser.partitions)
      if (each.entry == decision.entry &&
          decision.name.starts_with(each.name + "."))
        partition = &each.choice;
    explanation.launches.push_back(
        {finder.lineOf(kernel.getLoc()),
         reasonFor(kernel, decision.facts, partition), finder.find(kernel)});
  }
  return explanation;
}
