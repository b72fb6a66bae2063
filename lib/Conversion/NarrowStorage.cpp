// Makes f16 copies of matrices and large tables, and keeps them up to date.

#include "phasec/Conversion/Passes.h"
#include "phasec/Dialect/Tile/Ops.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/MapVector.h"

namespace phasec::conversion {
#define GEN_PASS_DEF_NARROWSTORAGEPASS
#include "Tile/ConversionPasses.h.inc"
} // namespace phasec::conversion

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// A smaller table sits in the caches anyway, and is read at full precision.
static constexpr int64_t smallestNarrowTable = 1 << 16;

namespace {
struct Copy {
  TensorOp tensor;
  /// For a packed matrix, the length of the master's rows; else zero.
  int64_t columns = 0;
  bool transposed = false;
};

class Narrower {
public:
  explicit Narrower(ModuleOp module) : module(module), symbols(module) {}
  LogicalResult run();

private:
  TensorOp copyOf(TensorOp master, int64_t columns, bool transposed);
  void narrow(LinearOp linear);
  void narrow(GatherOp gather);
  void setCopies(OpBuilder &builder, TensorOp master, Value position,
                 Value value);
  bool writeThrough(Operation *write);
  FlatSymbolRefAttr renewalOf(TensorOp master);
  FlatSymbolRefAttr renewalAfter(KernelOp writer, TensorOp master);

  ModuleOp module;
  SymbolTable symbols;
  llvm::MapVector<TensorOp, SmallVector<Copy>> copies;
  llvm::DenseMap<TensorOp, FlatSymbolRefAttr> renewals;
};

struct NarrowStorage : conversion::impl::NarrowStoragePassBase<NarrowStorage> {
  void runOnOperation() override {
    if (!narrowType(getOperation()).isF32() &&
        failed(Narrower(getOperation()).run()))
      signalPassFailure();
  }
};
} // namespace

TensorOp Narrower::copyOf(TensorOp master, int64_t columns, bool transposed) {
  for (const Copy &copy : copies[master])
    if (copy.columns == columns && copy.transposed == transposed)
      return copy.tensor;
  SmallVector<int64_t> shape(master.getType().getShape());
  if (columns) {
    int64_t rows = sizeOf(master.getType()) / columns;
    shape = {(rows + 15) / 16 * 2, (columns + 15) / 16 * 2, 8, 8};
    if (transposed)
      std::swap(shape[0], shape[1]);
  }
  OpBuilder builder(master.getContext());
  StringRef suffix = !columns     ? ".half"
                     : transposed ? ".transposed"
                                  : ".packed";
  auto copy =
      TensorOp::create(builder, master.getLoc(), Role::Derived,
                       (master.getSymName() + suffix).str(),
                       RankedTensorType::get(shape, narrowType(module)));
  symbols.insert(copy, std::next(master->getIterator()));
  copies[master].push_back({copy, columns, transposed});
  return copy;
}

void Narrower::narrow(LinearOp linear) {
  TensorOp packed = copyOf(tensorOf(linear.getMatrix()),
                           contentsOf(linear.getMatrix()).getDimSize(1),
                           linear.getTransposed());
  IRRewriter rewriter(linear);
  rewriter.replaceOpWithNewOp<tile::MmaOp>(
      linear, linear.getType(),
      TableOp::create(rewriter, linear.getLoc(), packed), linear.getInput());
}

void Narrower::narrow(GatherOp gather) {
  TensorOp half = copyOf(tensorOf(gather.getTable()), 0, false);
  IRRewriter rewriter(gather);
  Location loc = gather.getLoc();
  auto type =
      TableType::get(gather.getContext(),
                     contentsOf(gather.getTable()).clone(narrowType(module)));
  Value table = TableOp::create(rewriter, loc, type, half.getSymName());
  rewriter.replaceOpWithNewOp<arith::ExtFOp>(
      gather, gather.getType(),
      GatherOp::create(rewriter, loc, table, gather.getIndices()).getResult());
}

/// Sets the element at `position`, in row-major order, in each copy.
void Narrower::setCopies(OpBuilder &builder, TensorOp master, Value position,
                         Value value) {
  Location loc = master.getLoc();
  auto number = [&](int64_t n) { return createIndex(builder, loc, n); };
  auto divide = [&](Value x, int64_t n) -> Value {
    return arith::DivUIOp::create(builder, loc, x, number(n));
  };
  auto remainder = [&](Value x, int64_t n) -> Value {
    return arith::RemUIOp::create(builder, loc, x, number(n));
  };

  Value half = arith::TruncFOp::create(builder, loc, narrowType(module), value);
  int64_t size = sizeOf(master.getType());
  for (Copy &copy : copies[master]) {
    RankedTensorType view = copy.tensor.getType();
    SmallVector<Value> indices{position};
    if (copy.columns) {
      Value output = divide(position, copy.columns);
      Value input = remainder(position, copy.columns);
      if (copy.transposed)
        std::swap(output, input);
      // A write outside the master must not land in the padding.
      Value inside = arith::CmpIOp::create(
          builder, loc, arith::CmpIPredicate::ult, position, number(size));
      indices = {divide(output, 8), divide(input, 8), remainder(output, 8),
                 arith::SelectOp::create(builder, loc, inside,
                                         remainder(input, 8), number(8))};
    } else {
      view = view.clone({size});
    }
    Value sink =
        SinkOp::create(builder, loc, SinkType::get(builder.getContext(), view),
                       copy.tensor.getSymName());
    ScatterOp::create(builder, loc, Combine::Set, sink, indices, half);
  }
}

/// Repeats a write in the copies, if it is one that an optimiser would make.
bool Narrower::writeThrough(Operation *write) {
  auto scatter = dyn_cast<ScatterOp>(write);
  if (!scatter || scatter.getCombine() != Combine::Set ||
      scatter.getIndices().size() != 1 || !scatter.getValue().getType().isF32())
    return false;
  OpBuilder builder(write);
  setCopies(builder, tensorOf(scatter.getSink()), scatter.getIndices()[0],
            scatter.getValue());
  return true;
}

/// The kernel that fills all copies of a tensor.
FlatSymbolRefAttr Narrower::renewalOf(TensorOp master) {
  FlatSymbolRefAttr &name = renewals[master];
  if (name)
    return name;
  OpBuilder builder(master.getContext());
  Location loc = master.getLoc();
  // A table's one copy is in its own order, so an item can move 16 bytes.
  int64_t size = sizeOf(master.getType());
  auto &all = copies[master];
  bool byRuns = all.size() == 1 && !all[0].columns && size % 4 == 0;
  SmallVector<int64_t> shape{size};
  if (byRuns)
    shape = {size /= 4, 4};
  auto kernel =
      KernelOp::create(builder, loc, (master.getSymName() + ".narrow").str(),
                       builder.getI64IntegerAttr(size), nullptr, nullptr);
  builder.createBlock(&kernel.getCount());
  YieldOp::create(builder, loc, createIndex(builder, loc, size));
  builder.createBlock(&kernel.getBodyRegion(), {}, builder.getI32Type(), loc);
  Value flat = TableOp::create(
      builder, loc,
      TableType::get(builder.getContext(), master.getType().clone(shape)),
      master.getSymName());
  Value value = GatherOp::create(builder, loc, flat, kernel.getItem());
  if (byRuns) {
    RankedTensorType view = all[0].tensor.getType().clone(shape);
    Value sink =
        SinkOp::create(builder, loc, SinkType::get(builder.getContext(), view),
                       all[0].tensor.getSymName());
    ScatterOp::create(
        builder, loc, Combine::Set, sink, kernel.getItem(),
        arith::TruncFOp::create(builder, loc, rowType(view), value));
  } else {
    setCopies(builder, master, kernel.getItem(), value);
  }
  YieldOp::create(builder, loc);
  return name = FlatSymbolRefAttr::get(symbols.insert(kernel));
}

/// The same, but with no items whenever `writer` has none.
FlatSymbolRefAttr Narrower::renewalAfter(KernelOp writer, TensorOp master) {
  FlatSymbolRefAttr always = renewalOf(master);
  if (writer.getCount().getOps<TableOp>().empty())
    return always;
  KernelOp kernel = symbols.lookup<KernelOp>(always.getAttr()).clone();
  kernel.setSymName((writer.getSymName() + ".narrow").str());
  kernel.getCount().getBlocks().clear();
  IRMapping mapping;
  writer.getCount().cloneInto(&kernel.getCount(), mapping);
  Operation *yield = kernel.getCount().front().getTerminator();
  OpBuilder builder(yield);
  Location loc = master.getLoc();
  Value zero = createIndex(builder, loc, 0);
  Value wrote = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::sgt,
                                      yield->getOperand(0), zero);
  yield->setOperand(0, arith::SelectOp::create(
                           builder, loc, wrote,
                           createIndex(builder, loc, *kernel.getMaxItems()),
                           zero));
  return FlatSymbolRefAttr::get(symbols.insert(kernel));
}

static bool readsLargeTable(GatherOp gather, KernelOp kernel) {
  TensorOp tensor = tensorOf(gather.getTable());
  bool computed = llvm::any_of(gather.getIndices(), [&](Value index) {
    return index != kernel.getItem() && !matchPattern(index, m_Constant());
  });
  return computed && (tensor.getRole() == Role::Param || tensor.getServed()) &&
         tensor.getType().getElementType().isF32() &&
         sizeOf(tensor.getType()) >= smallestNarrowTable;
}

LogicalResult Narrower::run() {
  auto kernels = llvm::to_vector(module.getOps<KernelOp>());
  for (KernelOp kernel : kernels) {
    llvm::DenseSet<TensorOp> written;
    kernel.walk([&](SinkOp sink) { written.insert(tensorOf(sink)); });
    WalkResult walked = kernel.walk([&](Operation *op) {
      if (auto linear = dyn_cast<LinearOp>(op)) {
        if (written.contains(tensorOf(linear.getMatrix()))) {
          emitError(op->getLoc(), "on a GPU, a block cannot multiply by a "
                                  "matrix that it also writes");
          return WalkResult::interrupt();
        }
        narrow(linear);
      } else if (auto gather = dyn_cast<GatherOp>(op);
                 gather && readsLargeTable(gather, kernel) &&
                 !written.contains(tensorOf(gather.getTable()))) {
        narrow(gather);
      }
      return WalkResult::advance();
    });
    if (walked.wasInterrupted())
      return failure();
  }
  if (copies.empty())
    return success();

  llvm::DenseMap<Attribute, SmallVector<Attribute>> followers;
  for (KernelOp kernel : kernels) {
    SetVector<TensorOp> stale;
    kernel.walk([&](Operation *op) {
      if (!isa<ScatterOp, OuterAddOp>(op))
        return;
      TensorOp tensor = tensorOf(op->getOperand(0));
      if (copies.contains(tensor) && !writeThrough(op))
        stale.insert(tensor);
    });
    for (TensorOp tensor : stale)
      followers[FlatSymbolRefAttr::get(kernel)].push_back(
          renewalAfter(kernel, tensor));
  }
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  for (auto program : module.getOps<ProgramOp>()) {
    SmallVector<Attribute> order;
    for (Attribute kernel : program.getKernels()) {
      order.push_back(kernel);
      llvm::append_range(order, followers.lookup(kernel));
    }
    program.setKernelsAttr(builder.getArrayAttr(order));
  }

  SmallVector<Attribute> all;
  for (TensorOp master : llvm::to_vector(copies.keys()))
    all.push_back(renewalOf(master));
  ProgramOp::create(builder, module.getLoc(), "@refresh",
                    builder.getArrayAttr(all), builder.getArrayAttr({}),
                    builder.getArrayAttr({}));
  return success();
}
