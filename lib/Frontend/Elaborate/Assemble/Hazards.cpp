// Makes sure that what an update block does follows from no order of its items.

#include "Elaborate/Assemble/Hazards.h"

#include "Elaborate/Build/Dependence.h"
#include "Elaborate/Build/KernelBuilder.h"
#include "Elaborate/Build/Sweeps.h"
#include "Elaborate/Build/TensorOps.h"
#include "Locations.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"

using namespace phasec;
using namespace phasec::frontend;

/// Whether two indices are computed in the same way from the same values.
static bool areEquivalent(mlir::Value a, mlir::Value b, int &budget) {
  if (a == b)
    return true;
  auto x = llvm::dyn_cast<mlir::OpResult>(a),
       y = llvm::dyn_cast<mlir::OpResult>(b);
  if (!x || !y || --budget < 0 || x.getOwner()->getNumRegions())
    return false;
  return mlir::OperationEquivalence::isEquivalentTo(
      x.getOwner(), y.getOwner(),
      [&](mlir::Value p, mlir::Value q) {
        return mlir::success(areEquivalent(p, q, budget));
      },
      nullptr, mlir::OperationEquivalence::IgnoreLocations);
}

/// The indices, from the first on, that a read and a write have in common.
static size_t sharedIndices(mlir::ValueRange read, mlir::ValueRange written) {
  size_t count = 0;
  int budget = 1000;
  while (count < read.size() && count < written.size() &&
         areEquivalent(read[count], written[count], budget))
    ++count;
  return count;
}

/// The `a` of an index that is `a * item + b`, where `b` is the same for all.
static std::optional<int64_t> strideOf(mlir::Value index, mlir::Value item,
                                       int &budget) {
  if (index == item)
    return 1;
  mlir::Operation *op = index.getDefiningOp();
  if (!llvm::isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return variablesOf(index).empty() ? std::optional(0) : std::nullopt;
  if (--budget < 0)
    return std::nullopt;
  std::optional<int64_t> a = strideOf(op->getOperand(0), item, budget),
                         b = strideOf(op->getOperand(1), item, budget);
  if (!a || !b)
    return std::nullopt;
  if (!llvm::isa<arith::MulIOp>(op) || (!*a && !*b))
    return int32_t(llvm::isa<arith::SubIOp>(op) ? *a - *b : *a + *b);
  std::optional<int64_t> factor =
      mlir::getConstantIntValue(op->getOperand(*a ? 1 : 0));
  return factor ? std::optional<int64_t>(int32_t((*a + *b) * *factor))
                : std::nullopt;
}

/// Whether it is certain that no two items have all these indices in common.
static bool areItemsOwn(mlir::ValueRange indices, phase::KernelOp kernel) {
  int64_t items = *kernel.getMaxItems();
  auto differs = [&](mlir::Value index) {
    int budget = 64;
    int64_t stride = strideOf(index, kernel.getItem(), budget).value_or(0);
    return stride && std::abs(stride) * items <= UINT32_MAX;
  };
  // A quotient and its remainder give the dividend back.
  auto isQuotient = [&](mlir::Value index) {
    auto quotient = index.getDefiningOp<arith::DivSIOp>();
    return quotient && differs(quotient.getLhs()) &&
           mlir::getConstantIntValue(quotient.getRhs()) &&
           llvm::any_of(indices, [&](mlir::Value other) {
             auto rest = other.getDefiningOp<arith::RemSIOp>();
             int budget = 1000;
             return rest &&
                    areEquivalent(rest.getLhs(), quotient.getLhs(), budget) &&
                    areEquivalent(rest.getRhs(), quotient.getRhs(), budget);
           });
  };
  return items <= 1 || llvm::any_of(indices, differs) ||
         llvm::any_of(indices, isQuotient);
}

static mlir::ValueRange commonIndices(mlir::Operation *access,
                                      phase::ScatterOp write) {
  mlir::ValueRange indices = phase::groupOf(access);
  if (auto gather = llvm::dyn_cast<phase::GatherOp>(access))
    indices = gather.getIndices();
  else if (auto scatter = llvm::dyn_cast<phase::ScatterOp>(access))
    indices = scatter.getIndices();
  bool hasSameLayout = phase::contentsOf(access->getOperand(0)) ==
                       phase::contentsOf(write.getSink());
  return write.getIndices().take_front(
      hasSameLayout ? sharedIndices(indices, write.getIndices()) : 0);
}

/// What is wrong with one kernel holding both writes, if anything.
static StringRef findClash(phase::ScatterOp a, phase::ScatterOp b,
                           phase::KernelOp kernel) {
  mlir::ValueRange shared = commonIndices(a, b);
  bool overlaps =
      shared.size() == std::min(a.getIndices().size(), b.getIndices().size());
  if (a.getCombine() == b.getCombine() || !overlaps ||
      kernel.getMaxItems() <= 1 || !variablesOf(shared).empty())
    return "";
  return "is written in two ways by the items of one block, which run in no "
         "order; use two blocks";
}

/// What is wrong with one kernel holding both accesses, if anything.
static StringRef findHazard(mlir::Operation *read, phase::ScatterOp write,
                            bool readsLater, phase::KernelOp kernel) {
  mlir::ValueRange shared = commonIndices(read, write);
  if (readsLater && !mlir::insideMutuallyExclusiveRegions(read, write))
    return "is read after it was written; reads see the tensor as it was "
           "before "
           "the block, so read it first and keep the value";
  // A read that is the same for all items is of an element that they all share.
  bool mayBeOwn = llvm::any_of(shared, [](mlir::Value index) {
    return !mlir::matchPattern(index, mlir::m_Constant());
  });
  if (kernel.getMaxItems() > 1 && !mayBeOwn)
    return "is read here, and other items of the block may write that part; "
           "read and write it at the same index, or use two blocks";
  for (mlir::Operation *loop = write; loop != kernel;
       loop = loop->getParentOp())
    if (llvm::isa<phase::ScanOp, phase::MapOp>(loop) &&
        loop->isAncestor(read) &&
        !llvm::is_contained(shared, loop->getRegion(0).getArgument(0)))
      return "is read here, and an earlier iteration of the loop may have "
             "written that part";
  return "";
}

void Hazards::checkHazards(phase::KernelOp kernel) {
  llvm::MapVector<StringRef, SmallVector<mlir::Operation *>> accesses;
  kernel.getBody()->walk([&](mlir::Operation *op) {
    if (llvm::isa<phase::GatherOp, phase::LinearOp>(op))
      accesses[op->getOperand(0).getDefiningOp<phase::TableOp>().getTensor()]
          .push_back(op);
    else if (auto write = llvm::dyn_cast<phase::ScatterOp>(op))
      accesses[write.getSink().getDefiningOp<phase::SinkOp>().getTensor()]
          .push_back(op);
  });
  for (const auto &[name, ops] : accesses) {
    bool mayCollide = false;
    for (auto [i, first] : llvm::enumerate(ops)) {
      auto write = llvm::dyn_cast<phase::ScatterOp>(first);
      for (size_t j = 0; write && j < ops.size() && budget.spend(1); ++j) {
        auto other = llvm::dyn_cast<phase::ScatterOp>(ops[j]);
        if (other && isFirstEdition())
          continue;
        StringRef hazard = other ? findClash(other, write, kernel)
                                 : findHazard(ops[j], write, j > i, kernel);
        if (!hazard.empty()) {
          reporter.diagnostics.push_back(
              {Diag::Hazard, toTrace(ops[j]->getLoc(), request.sources),
               ("'" + name + "' " + hazard).str()});
          return;
        }
        mayCollide |=
            !other && !areItemsOwn(commonIndices(ops[j], write), kernel);
      }
    }
    if (mayCollide && reporter.diagnostics.empty())
      readFromCopy(kernel, llvm::filter_to_vector(ops, [](mlir::Operation *op) {
                     return !llvm::isa<phase::ScatterOp>(op);
                   }));
  }
}

void Hazards::readFromCopy(phase::KernelOp kernel,
                           ArrayRef<mlir::Operation *> reads) {
  phase::TensorOp original = phase::tensorOf(reads[0]->getOperand(0));
  auto isOriginal = [&](const Tensor &each) { return each.op == original; };
  auto found = llvm::find_if(tensorOps.tensors, isOriginal);
  Tensor &source = found != tensorOps.tensors.end()
                       ? *found
                       : *llvm::find_if(tensorOps.gradients, isOriginal);

  SaveAndRestore owner(mode.sweepsFor, kernel);
  Tensor &copy = *sweeps.declareScratch(DataType{source.element, source.shape})
                      .get<TensorView>()
                      ->tensor;
  int64_t size = sizeOf(source.shape);
  phase::KernelOp sweep = kernelBuilder.emitKernel(
      kernel.getSymName() + ".copy", [&](const Numeric &item) {
        tensorOps.write({&copy, {size}, {item}}, std::nullopt,
                        tensorOps.read({&source, {size}, {item}}));
      });
  kernelBuilder.emitCount(sweep, size, [&] { return Numeric::integer(size); });
  kernelBuilder.sweepsOf[kernel].push_back(sweep);
  for (mlir::Operation *op : reads)
    op->getOperand(0).getDefiningOp<phase::TableOp>().setTensor(
        copy.op.getSymName());
}
