// expand-simt: rewrites the simt ops that a GPU lacks with those that it has.

#include "Rewriter.h"

#include "phasec/Conversion/SimtPasses.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace phasec::conversion {
#define GEN_PASS_DEF_EXPANDSIMTPASS
#include "Simt/SimtPasses.h.inc"
} // namespace phasec::conversion

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

namespace {

/// The addresses from which a lane reads its own parts of a `load_matrix`.
/// Weights that differ by a constant share them, within a basic block.
using OwnAddresses =
    llvm::DenseMap<std::tuple<Block *, Value, int>, SmallVector<Value>>;

/// Whether only the thread's number goes into a value.
bool followsFromThread(Value value) {
  Operation *op = value.getDefiningOp();
  return op && isPure(op) && llvm::all_of(op->getOperands(), followsFromThread);
}

/// A pointer without the constant number of bytes by which it was last
/// advanced, and that number.
std::pair<Value, int32_t> splitConstantOffset(Value pointer) {
  int32_t bytes = 0;
  while (auto step = pointer.getDefiningOp<LLVM::GEPOp>()) {
    APInt index(32, step.getRawConstantIndices()[0], /*isSigned=*/true);
    if (!step.getElemType().isIntOrFloat() ||
        (!step.getDynamicIndices().empty() &&
         !matchPattern(step.getDynamicIndices()[0], m_ConstantInt(&index))))
      break;
    bytes +=
        static_cast<int32_t>(index.getSExtValue() *
                             (step.getElemType().getIntOrFloatBitWidth() / 8));
    pointer = step.getBase();
  }
  return {pointer, bytes};
}

/// Each method replaces its op.
class SimtExpander : public SimtRewriter {
public:
  using SimtRewriter::SimtRewriter;

  void reduceByShuffles(simt::ReduceOp op, int64_t width) {
    Value total = op.getValue();
    for (int64_t reach = 1; reach < width; reach *= 2)
      total = combine(op.getKind(), total,
                      create<simt::ShuffleOp>(simt::ShuffleKind::Xor, total,
                                              integer(reach)));
    replace(total);
  }

  void addEach(simt::AtomicAddOp op) {
    for (auto [at, value] : llvm::enumerate(op.getValues()))
      create<simt::AtomicAddOp>(advance(op.getAddress(), 4 * at), value);
    replace();
  }

  void copyNow(simt::CopyAsyncOp op) {
    if (!matchPattern(op.getWanted(), m_One())) {
      auto [body, rest] = openBlockBefore(op);
      create<LLVM::CondBrOp>(op.getWanted(), body, rest);
      builder.setInsertionPointToEnd(body);
      builder.setInsertionPoint(create<LLVM::BrOp>(rest));
    }
    Value words = create<LLVM::LoadOp>(
        VectorType::get(4, i32), advance(op.getFrom(), op.getFromOffset()),
        /*alignment=*/16);
    create<LLVM::StoreOp>(words, advance(op.getTo(), op.getToOffset()),
                          /*alignment=*/16);
    replace();
  }

  void loadEachPair(simt::LoadMatrixOp op, OwnAddresses &known) {
    auto [row, offset] = splitConstantOffset(op.getRow());
    bool isTransposed = op.getTransposed();
    SmallVector<Value> &addresses = known[{op->getBlock(), row, isTransposed}];
    if (addresses.empty())
      addresses = findOwnAddresses(row, isTransposed);

    auto pair = cast<VectorType>(op.getFirst().getType());
    SmallVector<Value> parts, pairs;
    for (Value address : addresses)
      parts.push_back(
          create<LLVM::LoadOp>(isTransposed ? pair.getElementType() : pair,
                               advance(address, integer(offset))));
    if (!isTransposed)
      return replace(parts);
    for (auto [at, half] : llvm::enumerate(parts)) {
      if (at % 2 == 0)
        pairs.push_back(create<LLVM::PoisonOp>(pair));
      pairs.back() =
          create<LLVM::InsertElementOp>(pairs.back(), half, integer(at % 2));
    }
    replace(pairs);
  }

  void multiplyInHalves(simt::MmaOp op) {
    ValueRange sums = op.getSums();
    for (int half : {0, 1})
      sums = create<simt::MmaOp>(op.getA().slice(2 * half, 2), op.getB()[half],
                                 sums)
                 .getResults();
    replace(sums);
  }

  /// A lane's sums need two rows of the left matrix and two columns of the
  /// right. Four lanes hold each of those, and a loop takes their parts in
  /// turn.
  void multiplyInFloats(simt::MmaOp op) {
    Value thread = create<simt::IndexOp>(simt::IndexKind::Thread);
    Value rowsAt = create<arith::AndIOp>(thread, integer(28));
    Value columnsAt = create<arith::MulIOp>(
        create<arith::AndIOp>(thread, integer(3)), integer(8));

    auto [loop, rest] = openBlockBefore(op);
    SmallVector<Value> sums = op.getSums();
    sums.push_back(integer(0));
    for (Value initial : sums)
      loop->addArgument(initial.getType(), op.getLoc());
    create<LLVM::BrOp>(sums, loop);

    builder.setInsertionPointToEnd(loop);
    sums.assign(loop->args_begin(), loop->args_end());
    Value part = sums.pop_back_val();
    rowsAt = create<arith::AddIOp>(rowsAt, part);
    Value evenAt = create<arith::AddIOp>(columnsAt, part);
    Value oddAt = create<arith::AddIOp>(evenAt, integer(4));
    for (auto [half, b] : llvm::enumerate(op.getB())) {
      std::array rows{fetchBf16(op.getA()[2 * half], rowsAt),
                      fetchBf16(op.getA()[2 * half + 1], rowsAt)};
      std::array columns{fetchBf16(b, evenAt), fetchBf16(b, oddAt)};
      for (auto [at, sum] : llvm::enumerate(sums))
        for (int side : {0, 1})
          sum = create<LLVM::FMAOp>(rows[at / 2][side], columns[at % 2][side],
                                    sum);
    }
    SmallVector<Value> next = sums;
    next.push_back(create<arith::AddIOp>(part, integer(1)));
    create<LLVM::CondBrOp>(create<arith::CmpIOp>(arith::CmpIPredicate::ult,
                                                 next.back(), integer(4)),
                           loop, next, rest, ValueRange());
    replace(sums);
  }

private:
  /// What `thread` has for a value that follows from the thread's number.
  Value recompute(Value value, Value thread, IRMapping &done) {
    if (auto index = value.getDefiningOp<simt::IndexOp>())
      return index.getKind() == simt::IndexKind::Thread ? thread : value;
    if (!done.contains(value)) {
      Operation *op = value.getDefiningOp();
      for (Value operand : op->getOperands())
        done.map(operand, recompute(operand, thread, done));
      builder.clone(*op, done);
    }
    return done.lookup(value);
  }

  /// Another thread's pointer to shared memory.
  Value fetchPointer(Value pointer, Value thread) {
    if (IRMapping done; followsFromThread(pointer))
      return recompute(pointer, thread, done);
    Value own = create<LLVM::PtrToIntOp>(i32, pointer);
    Value other =
        create<simt::ShuffleOp>(simt::ShuffleKind::Index, own, thread);
    return advance(pointer, create<arith::SubIOp>(other, own).getResult());
  }

  /// Of each block's pair, or if it is transposed, of each element.
  SmallVector<Value> findOwnAddresses(Value row, bool isTransposed) {
    Value thread = create<simt::IndexOp>(simt::IndexKind::Thread);
    Value first = create<arith::AndIOp>(thread, integer(~31));
    Value down = create<arith::AndIOp>(
        create<arith::ShRUIOp>(thread, integer(2)), integer(7));
    Value across = create<arith::ShLIOp>(
        create<arith::AndIOp>(thread, integer(3)), integer(1));
    if (isTransposed)
      std::swap(down, across);
    first = create<arith::OrIOp>(first, down);
    Value bytes = create<arith::ShLIOp>(across, integer(1));
    SmallVector<Value> addresses;
    for (int64_t block = 0; block < 4; ++block)
      for (int64_t side = 0; side <= isTransposed; ++side) {
        Value source = create<arith::OrIOp>(first, integer(8 * block + side));
        addresses.push_back(advance(fetchPointer(row, source), bytes));
      }
    return addresses;
  }

  Value combine(simt::ReduceKind kind, Value a, Value b) {
    if (kind == simt::ReduceKind::UMax)
      return create<arith::MaxUIOp>(a, b);
    if (kind == simt::ReduceKind::Max)
      return a.getType() == f32 ? Value(create<arith::MaxNumFOp>(a, b))
                                : create<arith::MaxSIOp>(a, b);
    return a.getType() == f32 ? Value(create<arith::AddFOp>(a, b))
                              : create<arith::AddIOp>(a, b);
  }

  /// Another lane's pair, as floats.
  std::array<Value, 2> fetchBf16(Value pair, Value lane) {
    Value word = create<simt::ShuffleOp>(simt::ShuffleKind::Index,
                                         bitcast(i32, pair), lane);
    return {bitcast(f32, create<arith::ShLIOp>(word, integer(16))),
            bitcast(f32, create<arith::AndIOp>(word, integer(0xffff0000)))};
  }

  /// Gives an empty block, and one that starts with the op. The builder is left
  /// at the end of what came before the op, which needs a terminator.
  std::pair<Block *, Block *> openBlockBefore(Operation *op) {
    Block *before = op->getBlock(), *rest = before->splitBlock(op);
    Block *between = builder.createBlock(rest);
    builder.setInsertionPointToEnd(before);
    return {between, rest};
  }
};

struct ExpandSimt : conversion::impl::ExpandSimtPassBase<ExpandSimt> {
  using Base::Base;

  bool isImpossible(Operation *op) const {
    if (isa<simt::StoreMatrixOp>(op))
      return !target.hasMatrixStores;
    if (isa<simt::ProductOp>(op))
      return !target.opaqueMatrix.m;
    if (isa<simt::GroupMmaOp>(op))
      return !target.hasWarpgroups;
    return isa<simt::MmaOp, simt::LoadMatrixOp>(op) && !target.hasMatrices();
  }

  /// False if the op stays.
  bool expand(Operation *any) const {
    SimtExpander expander(any);
    llvm::TypeSwitch<Operation *>(any)
        .Case([&](simt::ReduceOp op) {
          expander.reduceByShuffles(op, target.subgroupWidth);
        })
        .Case([&](simt::AtomicAddOp op) {
          if (!target.hasVectorAtomics && op.getValues().size() > 1)
            expander.addEach(op);
        })
        .Case([&](simt::CopyAsyncOp op) {
          if (!target.hasAsyncCopies)
            expander.copyNow(op);
        })
        .Case<simt::CommitCopiesOp, simt::AwaitCopiesOp>([&](Operation *) {
          if (!target.hasAsyncCopies)
            expander.replace();
        })
        .Case([&](simt::MmaOp op) {
          if (simt::isBf16(op.getA()[0]) && !target.hasBf16)
            expander.multiplyInFloats(op);
          else if (op.getDepth() > target.matrix.k)
            expander.multiplyInHalves(op);
        })
        .Case([&](simt::RoundOp op) {
          if (!(simt::isBf16(op) ? target.hasBf16 : target.hasPairOps))
            expander.replace(expander.roundApart(op));
        })
        .Case([&](simt::PairMaxOp op) {
          if (!target.hasPairOps)
            expander.replace(expander.maxOfIntegers(op));
        });
    return expander.isDone();
  }

  void runOnOperation() override {
    bool changed = target.hasMatrices() && !target.hasMatrixLoads;
    if (OwnAddresses known; changed)
      getOperation().walk([&](simt::LoadMatrixOp op) {
        SimtExpander(op).loadEachPair(op, known);
      });
    SmallVector<Operation *> ops = simt::collectOps(getOperation());
    // Backwards, so that splitting a block never moves an op twice.
    for (Operation *op : llvm::reverse(ops)) {
      if (isImpossible(op)) {
        op->emitOpError("cannot run on ") << target.name();
        return signalPassFailure();
      }
      changed |= expand(op);
    }
    // That spares a run of the verifier.
    if (!changed)
      markAllAnalysesPreserved();
  }
};

} // namespace
