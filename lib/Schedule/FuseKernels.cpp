// fuse-kernels: merges light kernels of one program, item by item or side by
// side.

#include "phasec/Schedule/Passes.h"

#include "Flatten/SlotBuilder.h"
#include "Footprint.h"
#include "RayLoops.h"
#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Dialect/Tile/Ops.h"
#include "phasec/Schedule/LaunchKind.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_FUSEKERNELS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// A kernel of at most this many items takes little longer than its launch.
static constexpr int64_t smallItems = 1 << 17;

/// Each tensor is a parameter of the launch, and those are limited.
static constexpr size_t mostTensors = 128;

/// Ranges begin at multiples of this, so that no warp lies in two.
static constexpr int64_t rangeAlignment = 32;

namespace {

/// Kernels that will be one.
struct Launch {
  /// Each chain has a range of the index, in which an item runs the chain's
  /// kernels in order.
  SmallVector<SmallVector<KernelOp, 2>> chains;
  Footprint footprint;
  /// Whether other kernels may join it.
  bool isLight;

  int64_t getItems() const { return *KernelOp(chains[0][0]).getMaxItems(); }

  /// Without those that only keep narrow copies up to date.
  SmallVector<KernelOp> getOwnKernels() const {
    SmallVector<KernelOp> own;
    for (ArrayRef<KernelOp> chain : chains)
      for (KernelOp kernel : chain)
        if (!kernel->hasAttr(tile::upkeepName))
          own.push_back(kernel);
    return own;
  }
};

} // namespace

/// A kernel with loops or products has a schedule that would suit no other.
static bool isLight(KernelOp kernel) {
  bool loops = false;
  kernel.walk([&](Operation *op) { loops |= bool(Loop(op)); });
  return kernel.getMaxItems() && !kernel.getReport() && !partitionOf(kernel) &&
         !loops && !workOf(kernel).hasProduct();
}

/// Moves each launch back, past those that it need not wait for, and into the
/// first that `join` takes it into.
static SmallVector<Launch, 0>
mergeLaunches(SmallVector<Launch, 0> launches,
              function_ref<bool(Launch &, const Launch &, Order)> join) {
  SmallVector<Launch, 0> merged;
  auto joinEarlier = [&](const Launch &next) {
    for (Launch &earlier : llvm::reverse(merged)) {
      Order order = next.footprint.orderAfter(earlier.footprint);
      size_t tensors =
          earlier.footprint.getNumTensors() + next.footprint.getNumTensors();
      if (earlier.isLight && tensors <= mostTensors &&
          join(earlier, next, order)) {
        earlier.footprint.add(next.footprint);
        return true;
      }
      if (order != Order::Free)
        break;
    }
    return false;
  };
  for (Launch &next : launches)
    if (!next.isLight || !joinEarlier(next))
      merged.push_back(std::move(next));
  return merged;
}

static bool joinByItem(Launch &earlier, const Launch &next, Order order) {
  if (order != Order::ByItem || earlier.getItems() != next.getItems())
    return false;
  earlier.chains[0].append(next.chains[0]);
  return true;
}

static bool joinSideBySide(Launch &earlier, const Launch &next, Order order) {
  int64_t largest = next.getItems(), total = largest;
  for (ArrayRef<KernelOp> chain : earlier.chains) {
    int64_t items = *KernelOp(chain[0]).getMaxItems();
    largest = std::max(largest, items);
    total += items + rangeAlignment;
  }
  // Upkeep is seldom due, so only its launch counts, and not its size.
  bool isIdle = earlier.getOwnKernels().empty() && next.getOwnKernels().empty();
  if (order != Order::Free || (largest > smallItems && !isIdle) ||
      total > INT32_MAX)
    return false;
  earlier.chains.append(next.chains);
  return true;
}

static Value createCount(SlotBuilder &builder, KernelOp kernel) {
  IRMapping mapping;
  Block &count = kernel.getCount().front();
  for (Operation &op : count.without_terminator())
    builder.clone(op, mapping);
  return mapping.lookup(count.getTerminator()->getOperand(0));
}

/// The read by an earlier kernel of the chain, of the element that `op` clears.
/// Null if there is none, or if one of those kernels also writes there.
static GatherOp findReadOfCleared(Operation &op, KernelOp kernel,
                                  ArrayRef<KernelOp> chain) {
  auto write = dyn_cast<ScatterOp>(op);
  if (!write || write.getCombine() != Combine::Set ||
      !write.getValue().getType().isF32() ||
      !matchPattern(write.getValue(), m_PosZeroFloat()) ||
      !llvm::equal(write.getIndices(), ValueRange(kernel.getItem())))
    return {};
  TensorOp tensor = tensorOf(write.getSink());
  GatherOp found;
  bool isWrittenTwice = false;
  for (KernelOp member : chain) {
    member.walk([&](SinkOp sink) {
      isWrittenTwice |=
          tensorOf(sink) == tensor &&
          (sink.getResult() != write.getSink() || !sink->hasOneUse());
    });
    for (GatherOp read : member.getBody()->getOps<GatherOp>())
      if (read.getType().isF32() && tensorOf(read.getTable()) == tensor &&
          llvm::equal(read.getIndices(), ValueRange(member.getItem())))
        found = read;
  }
  return isWrittenTwice ? GatherOp() : found;
}

/// Runs a chain's kernels for one item. `always` builds what all items run.
static void createChain(SlotBuilder &builder, SlotBuilder &always,
                        ArrayRef<KernelOp> chain, Value item) {
  // An element that is read anyway is cleared only if it needs to be, which
  // spares a sparse gradient most of its writes.
  DenseMap<Operation *, Value> isDirty;
  for (KernelOp kernel : chain)
    for (Operation &op : *kernel.getBody())
      if (GatherOp read = findReadOfCleared(op, kernel, chain)) {
        Value table =
            builder.clone(*read.getTable().getDefiningOp())->getResult(0);
        Value old = GatherOp::create(builder, table, item);
        isDirty[&op] = arith::CmpFOp::create(
            builder, arith::CmpFPredicate::UNE, old,
            createZero(builder, builder.getLoc(), old.getType()));
      }

  for (KernelOp kernel : chain) {
    OpBuilder::InsertionGuard guard(builder);
    builder.enterIf(builder.less(item, createCount(always, kernel)));
    IRMapping mapping;
    mapping.map(kernel.getItem(), item);
    DenseSet<Value> uniform;
    for (Operation &op : kernel.getBody()->without_terminator()) {
      if (isPure(&op) && llvm::all_of(inputsOf(&op), [&](Value input) {
            return uniform.contains(input);
          })) {
        uniform.insert_range(op.getResults());
        always.clone(op, mapping);
        continue;
      }
      OpBuilder::InsertionGuard inner(builder);
      if (Value dirty = isDirty.lookup(&op))
        builder.enterIf(dirty);
      builder.clone(op, mapping);
    }
  }
}

static KernelOp createFused(const Launch &launch, StringRef program,
                            SymbolTable &symbols) {
  SmallVector<KernelOp> own = launch.getOwnKernels();
  KernelOp first = own.empty() ? launch.chains[0][0] : own[0];
  Location loc = first.getLoc();
  SlotBuilder always(loc, first);
  // Programs share their upkeep, and a name must not depend on the others.
  std::string name = (first.getSymName() + ".fused").str();
  auto fused = KernelOp::create(
      always, own.empty() ? (program + "." + name).str() : name, nullptr,
      nullptr, nullptr);
  symbols.insert(fused);
  if (own.size() != 1)
    setKind(fused, LaunchKind::Fused);
  SlotBuilder counter(loc, loc.getContext());
  counter.createBlock(&fused.getCount());
  Value total = counter.index(0);

  // What is the same for all items comes first, outside any branch.
  SlotBuilder builder(loc, loc.getContext());
  builder.createBlock(&fused.getBodyRegion(), {}, builder.getI32Type(), loc);
  always.setInsertionPoint(builder.index(0).getDefiningOp());
  builder.setInsertionPoint(YieldOp::create(builder));

  int64_t end = 0;
  for (ArrayRef<KernelOp> chain : launch.chains) {
    int64_t begin = llvm::alignTo(end, rangeAlignment);
    int64_t items = *KernelOp(chain[0]).getMaxItems();
    end = begin + items;
    for (KernelOp kernel : chain) {
      Value count = createCount(counter, kernel);
      Value last = arith::SelectOp::create(
          counter, counter.less(counter.index(0), count),
          counter.add(count, counter.index(begin)), count);
      total = arith::MaxSIOp::create(counter, total, last);
    }
    OpBuilder::InsertionGuard guard(builder);
    Value item = builder.add(fused.getItem(), builder.index(-begin));
    if (launch.chains.size() > 1)
      builder.enterIf(builder.less(item, builder.index(items)));
    createChain(builder, always, chain, item);
  }
  YieldOp::create(counter, total);
  fused.setMaxItems(end);
  simplify(fused);
  return fused;
}

using Names = SmallVector<std::pair<KernelOp, StringAttr>>;

/// Adds the kernels that it replaces to `replaced`. One that only upkeep has
/// joined is still itself to a schedule file, and is noted in `keptNames`.
static void fuseKernels(ProgramOp program, SymbolTable &symbols,
                        SetVector<KernelOp> &replaced, Names &keptNames) {
  SmallVector<Launch, 0> launches;
  for (auto name : program.getKernels().getAsRange<FlatSymbolRefAttr>()) {
    auto kernel = symbols.lookup<KernelOp>(name.getAttr());
    launches.push_back({{{kernel}}, Footprint(kernel), isLight(kernel)});
  }
  launches = mergeLaunches(std::move(launches), joinByItem);
  launches = mergeLaunches(std::move(launches), joinSideBySide);

  SmallVector<Attribute> names;
  for (const Launch &launch : launches) {
    KernelOp kernel = launch.chains[0][0];
    if (launch.chains.size() > 1 || launch.chains[0].size() > 1) {
      kernel = createFused(launch, program.getName(), symbols);
      for (ArrayRef<KernelOp> chain : launch.chains)
        replaced.insert_range(chain);
      if (SmallVector<KernelOp> own = launch.getOwnKernels(); own.size() == 1)
        keptNames.emplace_back(kernel, own[0].getSymNameAttr());
    }
    names.push_back(FlatSymbolRefAttr::get(kernel));
  }
  program.setKernelsAttr(ArrayAttr::get(program.getContext(), names));
}

namespace {

struct FuseKernelsPass : schedule::impl::FuseKernelsBase<FuseKernelsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    SetVector<KernelOp> replaced;
    Names keptNames;
    for (ProgramOp program : module.getOps<ProgramOp>())
      fuseKernels(program, symbols, replaced, keptNames);

    DenseSet<Attribute> used;
    for (ProgramOp program : module.getOps<ProgramOp>())
      used.insert_range(program.getKernels());
    for (KernelOp kernel : replaced)
      if (!used.contains(FlatSymbolRefAttr::get(kernel)))
        symbols.erase(kernel);
    for (auto [kernel, name] : keptNames)
      if (!symbols.lookup(name) && failed(symbols.rename(kernel, name)))
        return signalPassFailure();
  }
};

} // namespace
