// lower-simt-to-simulator: turns simt ops into calls of lib/Target/Sim.

#include "Rewriter.h"

#include "phasec/Conversion/SimtPasses.h"
#include "phasec/Target/Simulator.h"

namespace phasec::conversion {
#define GEN_PASS_DEF_LOWERSIMTTOSIMULATORPASS
#include "Simt/SimtPasses.h.inc"
} // namespace phasec::conversion

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

namespace {

/// What the ops of one kernel share.
struct SimulatedKernel {
  const TargetInfo &machine;
  SymbolTable &symbols;
  Value thread;
  int64_t sites = 0;
};

class SimulatorRewriter : public SimtRewriter {
public:
  SimulatorRewriter(Operation *op, SimulatedKernel &kernel)
      : SimtRewriter(op), name(op->getName().stripDialect()), kernel(kernel) {}

  void lower(simt::IndexOp op) {
    name += "." + stringifyEnum(op.getKind()).str();
    replace(compute(i32, kernel.thread));
  }

  void lower(simt::SharedMemoryOp op) {
    replace(compute(op.getType(), kernel.thread));
  }

  void lower(simt::BarrierOp op) {
    name += "." + stringifyEnum(op.getScope()).str();
    meet({}, {});
    replace();
  }

  void lower(simt::PartOp op) { replaceByCall(integer(op.getCopies())); }

  void lower(simt::AnyOp op) {
    name += "." + stringifyEnum(op.getScope()).str();
    Value any = meet(i32, widen(op.getCondition()));
    replace(Value(create<arith::TruncIOp>(op.getType(), any)));
  }

  void lower(simt::BallotOp op) {
    replace(meet(i32, widen(op.getCondition())));
  }

  void lower(simt::ShuffleOp op) {
    name += "." + stringifyEnum(op.getKind()).str();
    replace(bitcast(op.getType(),
                    meet(i32, {bitcast(i32, op.getValue()), op.getSource()})));
  }

  void lower(simt::PinOp) { replaceByCall({}); }
  void lower(simt::KeepOp) { replace(); }
  void lower(simt::PrefetchOp) { replace(); }

  // The simulator checks each access, and the first has the alignment of all.
  void lower(simt::AtomicAddOp op) {
    for (auto [at, value] : llvm::enumerate(op.getValues()))
      create<LLVM::AtomicRMWOp>(
          LLVM::AtomicBinOp::fadd, advance(op.getAddress(), 4 * at), value,
          LLVM::AtomicOrdering::monotonic, StringRef(),
          /*alignment=*/at ? 4 : 4 * op.getValues().size());
    replace();
  }

  void lower(simt::CopyAsyncOp op) {
    replaceByCall({advance(op.getTo(), op.getToOffset()),
                   advance(op.getFrom(), op.getFromOffset()),
                   widen(op.getWanted())});
  }

  void lower(simt::CommitCopiesOp) { replaceByCall({}); }
  void lower(simt::AwaitCopiesOp op) {
    replaceByCall(integer(op.getPending()));
  }

  void lower(simt::PublishOp) { replace(); }
  void lower(simt::InitSignalOp op) {
    replaceByCall({op.getSignal(), integer(op.getArrivals())});
  }
  void lower(simt::ArriveOp op) { replaceByMeeting(op); }
  void lower(simt::AwaitSignalOp op) { replaceByMeeting(op); }
  void lower(simt::LoadBulkOp op) { replaceByMeeting(op); }

  void lower(simt::LoadMatrixOp op) {
    meet({}, {op.getRow(), integer(op.getTransposed())});
    replaceByWords(op, 0);
  }

  void lower(simt::StoreMatrixOp op) {
    storeWords(0, op.getBlocks());
    meet({}, op.getRow());
    replace();
  }

  void lower(simt::MmaOp op) {
    storeWords(target::sim::leftWord, op.getA());
    storeWords(target::sim::rightWord, op.getB());
    storeWords(target::sim::sumsWord, op.getSums());
    meet({}, {integer(op.getDepth()), integer(simt::isBf16(op.getA()[0]))});
    replaceByWords(op, target::sim::sumsWord);
  }

  // One call for each sixteen inputs.
  void lower(simt::GroupMmaOp op) {
    storeWords(target::sim::sumsWord, op.getSums());
    for (int64_t step = 0; step < op.getSteps(); ++step) {
      storeWords(target::sim::leftWord, op.getA().slice(4 * step, 4));
      meet({}, {advance(op.getB(), 2 * step * op.getAlongInputs()),
                integer(op.getTiles()), integer(op.getAlongInputs()),
                integer(op.getAlongOutputs()), integer(op.getTransposed()),
                integer(simt::isBf16(op.getA()[0])),
                integer(step || !op.getSums().empty())});
    }
    replaceByWords(op, target::sim::sumsWord);
  }

  void lower(simt::AwaitMmaOp op) { replace(op.getSums()); }

  void lower(simt::RoundOp op) { replace(roundApart(op)); }

  void lower(simt::PairMulOp op) {
    replace(bitcast(i32,
                    create<arith::MulFOp>(asF16(op.getA()), asF16(op.getB()))));
  }

  void lower(simt::PairMaxOp op) {
    if (kernel.machine.hasIntegerPairs)
      return replace(maxOfIntegers(op));
    replace(bitcast(
        i32, create<arith::MaxNumFOp>(asF16(op.getA()), asF16(op.getB()))));
  }

  void lower(simt::PairPositiveOp op) {
    Value isAbove = create<arith::CmpFOp>(
        arith::CmpFPredicate::OGT, asF16(op.getWord()), asF16(integer(0)));
    replace(
        bitcast(i32, create<arith::ExtSIOp>(
                         VectorType::get(2, builder.getI16Type()), isAbove)));
  }

  void lower(simt::PermuteOp op) {
    replace(
        compute(i32, {op.getLow(), op.getHigh(), integer(op.getSelector())}));
  }

  void lower(simt::ApproximateOp op) {
    name += "." + stringifyEnum(op.getFunction()).str();
    replace(compute(f32, op.getX()));
  }

  void lower(simt::DivideOp op) { replace(compute(f32, op.getOperands())); }

  void lower(simt::ToIntegerOp op) {
    name += op.getIsUnsigned() ? ".unsigned" : ".signed";
    replace(compute(i32, op.getX()));
  }

private:
  Value widen(Value condition) {
    return create<arith::ExtUIOp>(i32, condition);
  }
  Value asF16(Value word) { return halves(word, builder.getF16Type()); }

  void storeWords(unsigned first, ValueRange values) {
    for (auto [at, value] : llvm::enumerate(values))
      create<LLVM::StoreOp>(value, advance(kernel.thread, 4 * (first + at)),
                            /*alignment=*/4);
  }

  void replaceByWords(Operation *op, unsigned first) {
    SmallVector<Value> words;
    for (OpResult result : op->getResults())
      words.push_back(create<LLVM::LoadOp>(
          result.getType(),
          advance(kernel.thread, 4 * (first + result.getResultNumber())),
          /*alignment=*/4));
    replace(words);
  }

  LLVM::LLVMFuncOp declare(Type result, ValueRange arguments, bool isPure) {
    std::string symbol = std::string(target::sim::symbolPrefix) + name;
    if (auto known = kernel.symbols.lookup<LLVM::LLVMFuncOp>(symbol))
      return known;
    MLIRContext *context = builder.getContext();
    OpBuilder detached(context);
    auto function = LLVM::LLVMFuncOp::create(
        detached, detached.getUnknownLoc(), symbol,
        LLVM::LLVMFunctionType::get(result ? result
                                           : LLVM::LLVMVoidType::get(context),
                                    llvm::to_vector(arguments.getTypes())));
    function.setNoUnwind(true);
    function.setWillReturn(isPure);
    // As on a GPU, LLVM must not change which threads reach a call together.
    function.setConvergent(!isPure);
    if (LLVM::ModRefInfo none = LLVM::ModRefInfo::NoModRef; isPure)
      function.setMemoryEffectsAttr(LLVM::MemoryEffectsAttr::get(
          context, none, none, none, none, none, none));
    kernel.symbols.insert(function);
    return function;
  }

  Value call(Type result, ValueRange arguments, bool isPure) {
    return create<LLVM::CallOp>(declare(result, arguments, isPure), arguments)
        .getResult();
  }

  Value compute(Type result, ValueRange operands) {
    return call(result, operands, /*isPure=*/true);
  }

  /// A call that waits for other threads.
  Value meet(Type result, ValueRange operands) {
    SmallVector<Value> arguments{kernel.thread, integer(kernel.sites++)};
    llvm::append_range(arguments, operands);
    return call(result, arguments, /*isPure=*/false);
  }

  void replaceByMeeting(Operation *op) {
    meet({}, op->getOperands());
    replace();
  }

  void replaceByCall(ValueRange operands) {
    SmallVector<Value> arguments{kernel.thread};
    llvm::append_range(arguments, operands);
    call({}, arguments, /*isPure=*/false);
    replace();
  }

  /// Of the function to call, without its prefix.
  std::string name;
  SimulatedKernel &kernel;
};

struct LowerSimtToSimulator
    : conversion::impl::LowerSimtToSimulatorPassBase<LowerSimtToSimulator> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    Type pointer = LLVM::LLVMPointerType::get(&getContext());
    for (auto function : getOperation().getOps<LLVM::LLVMFuncOp>()) {
      if (!function->hasAttr(simt::threadsAttribute))
        continue;
      SimulatedKernel kernel{target, symbols,
                             appendParameter(function, pointer)};
      for (Operation *op : simt::collectOps(function))
        if (failed(dispatchSimt(op, SimulatorRewriter(op, kernel))))
          return signalPassFailure();
    }
  }
};

} // namespace
