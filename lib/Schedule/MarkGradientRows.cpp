// mark-gradient-rows: where each row of a large gradient comes whole from one
// item, that item stores it and marks it. The other rows are then never read,
// and only the marks are cleared.

#include "phasec/Schedule/Passes.h"

#include "Flatten/SlotBuilder.h"

#include "mlir/IR/Matchers.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_MARKGRADIENTROWS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// Less stays in the cache, and a shorter row is cheaper than its mark.
static constexpr int64_t fewestMarkedElements = 1 << 20, shortestMarkedRow = 8;

namespace {

/// All that a module does with a gradient.
struct GradientUses {
  ScatterOp add, clear;
  SmallVector<GatherOp> reads;
};

} // namespace

static KernelOp kernelAround(Operation *op) {
  return op->getParentOfType<KernelOp>();
}

static bool isAtItem(ScatterOp write) {
  return llvm::equal(write.getIndices(),
                     ValueRange(kernelAround(write).getItem()));
}

/// Whether no item adds to another's row, nor twice to its own. The items of a
/// kernel with a report begin again in each micro-batch.
static bool addsOwnRow(ScatterOp write, TensorOp gradient) {
  KernelOp kernel = kernelAround(write);
  Operation *outer = write->getParentOp();
  while (isa<scf::IfOp>(outer))
    outer = outer->getParentOp();
  return outer == kernel && write.getCombine() == Combine::Add &&
         isAtItem(write) && contentsOf(write.getSink()) == gradient.getType() &&
         kernel.getMaxItems() && !kernel.getReport();
}

/// Whether it is all that its kernel does, and makes each element zero.
static bool clearsAll(ScatterOp write, TensorOp gradient) {
  KernelOp kernel = kernelAround(write);
  int64_t size = sizeOf(gradient.getType());
  APInt count;
  return write->getParentOp() == kernel && write.getCombine() == Combine::Set &&
         isAtItem(write) && write.getValue().getType().isF32() &&
         matchPattern(write.getValue(), m_PosZeroFloat()) &&
         llvm::all_of(*kernel.getBody(),
                      [&](Operation &op) {
                        return &op == write || isMemoryEffectFree(&op);
                      }) &&
         kernel.getMaxItems() &&
         matchPattern(kernel.getCount().front().getTerminator()->getOperand(0),
                      m_ConstantInt(&count)) &&
         count == size;
}

/// Nothing unless they are one add, reads of elements, and one clear.
static std::optional<GradientUses> findUses(TensorOp gradient,
                                            ArrayRef<Operation *> accesses) {
  GradientUses uses;
  for (Operation *op : accesses) {
    auto write = dyn_cast<ScatterOp>(op);
    if (auto read = dyn_cast<GatherOp>(op);
        read && read.getIndices().size() == 1 && read.getType().isF32())
      uses.reads.push_back(read);
    else if (write && !uses.add && addsOwnRow(write, gradient))
      uses.add = write;
    else if (write && !uses.clear && clearsAll(write, gradient))
      uses.clear = write;
    else
      return std::nullopt;
  }
  return uses.add && uses.clear ? std::optional(uses) : std::nullopt;
}

/// Whether each program has none of the uses, or all in their order. Between
/// two programs, the host may add gradients up.
static bool areInOnePass(const GradientUses &uses, ModuleOp module) {
  return llvm::all_of(module.getOps<ProgramOp>(), [&](ProgramOp program) {
    ArrayAttr names = program.getKernels();
    auto placeOf = [&](Operation *op) {
      return llvm::find(names, FlatSymbolRefAttr::get(kernelAround(op)));
    };
    const auto *first = placeOf(uses.add), *last = placeOf(uses.clear);
    if (first == names.end() || last == names.end())
      return first == last && llvm::all_of(uses.reads, [&](GatherOp read) {
               return placeOf(read) == names.end();
             });
    return first < last && llvm::all_of(
                               uses.reads,
                               [&](GatherOp read) {
                                 return first < placeOf(read) &&
                                        placeOf(read) < last;
                               });
  });
}

static void markRows(TensorOp gradient, GradientUses uses,
                     SymbolTable &symbols) {
  int64_t rows = gradient.getType().getDimSize(0);
  SlotBuilder builder(gradient.getLoc(), gradient);
  auto marks = TensorOp::create(
      builder, Role::Derived, (gradient.getSymName() + ".marks").str(),
      RankedTensorType::get({rows}, builder.getF32Type()));
  symbols.insert(marks);

  builder.setInsertionPoint(uses.add);
  uses.add.setCombine(Combine::Set);
  builder.store(marks, uses.add.getIndices()[0],
                arith::ConstantOp::create(builder, builder.getF32FloatAttr(1)));

  // A read out of range gives zero.
  for (GatherOp read : uses.reads) {
    builder.setInsertionPoint(read);
    Value index = read.getIndices()[0];
    Value mark = builder.load(
        marks, builder.divide(index, sizeOf(rowType(gradient.getType()))));
    Value isMarked = arith::CmpFOp::create(
        builder, arith::CmpFPredicate::ONE, mark,
        createZero(builder, builder.getLoc(), mark.getType()));
    read.getIndicesMutable().assign(
        arith::SelectOp::create(builder, isMarked, index, builder.index(-1)));
  }

  KernelOp clear = kernelAround(uses.clear);
  builder.setInsertionPoint(uses.clear);
  builder.store(marks, clear.getItem(), uses.clear.getValue());
  Operation *sink = uses.clear.getSink().getDefiningOp();
  uses.clear.erase();
  sink->erase();
  Operation *count = clear.getCount().front().getTerminator();
  builder.setInsertionPoint(count);
  count->setOperand(0, builder.index(rows));
  clear.setMaxItems(rows);
}

namespace {

struct MarkGradientRowsPass
    : schedule::impl::MarkGradientRowsBase<MarkGradientRowsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    DenseMap<StringRef, SmallVector<Operation *>> accesses;
    module.walk([&](Operation *op) {
      if (auto table = dyn_cast<TableOp>(op))
        llvm::append_range(accesses[table.getTensor()], op->getUsers());
      else if (auto sink = dyn_cast<SinkOp>(op))
        llvm::append_range(accesses[sink.getTensor()], op->getUsers());
    });
    for (TensorOp tensor : llvm::to_vector(module.getOps<TensorOp>())) {
      RankedTensorType type = tensor.getType();
      if (tensor.getRole() != Role::Param || !tensor.getGradient() ||
          sizeOf(type) < fewestMarkedElements ||
          sizeOf(rowType(type)) < shortestMarkedRow)
        continue;
      auto gradient = symbols.lookup<TensorOp>(*tensor.getGradient());
      std::optional<GradientUses> uses =
          findUses(gradient, accesses.lookup(gradient.getSymName()));
      if (uses && areInOnePass(*uses, module))
        markRows(gradient, std::move(*uses), symbols);
    }
  }
};

} // namespace
