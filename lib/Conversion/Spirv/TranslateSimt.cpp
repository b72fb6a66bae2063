// Translates the ops of the simt dialect.

#include "../Simt/Rewriter.h"
#include "Floats.h"
#include "StandIns.h"
#include "Translate.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

namespace {

class SimtTranslator {
public:
  SimtTranslator(ShaderBuilder &code, ShaderMemory &memory)
      : code(code), memory(memory), width(code.machine.subgroupWidth) {}

  /// The op that `lower` could not translate, if there was one.
  Operation *refused = nullptr;

  // Vulkan does not say which of a block's threads form a subgroup, so a
  // thread's number is made from its place in one.
  void lower(simt::IndexOp op) {
    using spirv::BuiltIn;
    if (op.getKind() == simt::IndexKind::Block)
      return give(op, code.builtIn(BuiltIn::WorkgroupId, 0));
    if (op.getKind() == simt::IndexKind::Blocks)
      return give(op, code.builtIn(BuiltIn::NumWorkgroups, 0));
    Value first =
        code.apply<spirv::IMulOp>(code.builtIn(BuiltIn::SubgroupId), width);
    give(op, code.apply<spirv::IAddOp>(first, lane()));
  }

  void lower(simt::SharedMemoryOp op) { give(op, code.word(0)); }

  void lower(simt::BarrierOp op) {
    memory.barrier(op.getScope() == simt::Scope::Block
                       ? spirv::Scope::Workgroup
                       : spirv::Scope::Subgroup);
  }

  void lower(simt::AnyOp op) {
    code.require(spirv::Capability::GroupNonUniformVote);
    Value vote = code.create<spirv::GroupNonUniformAnyOp>(
        code.boolean, spirv::Scope::Subgroup, code.scalar(op.getCondition()));
    give(op,
         op.getScope() == simt::Scope::Block ? memory.anySubgroup(vote) : vote);
  }

  void lower(simt::BallotOp op) {
    code.require(spirv::Capability::GroupNonUniformBallot);
    Value words = code.create<spirv::GroupNonUniformBallotOp>(
        VectorType::get(4, code.i32), spirv::Scope::Subgroup,
        code.scalar(op.getCondition()));
    give(op, code.create<spirv::CompositeExtractOp>(words, ArrayRef{0}));
  }

  // SPIR-V's shuffles are undefined where there is no such lane.
  void lower(simt::ShuffleOp op) {
    code.require(spirv::Capability::GroupNonUniformShuffle);
    Value value = code.scalar(op.getValue());
    Value source =
        code.apply<spirv::BitwiseAndOp>(code.scalar(op.getSource()), width - 1);
    if (op.getKind() == simt::ShuffleKind::Xor)
      return give(op, code.create<spirv::GroupNonUniformShuffleXorOp>(
                          spirv::Scope::Subgroup, value, source));
    if (op.getKind() != simt::ShuffleKind::Index) {
      Value own = lane();
      source = op.getKind() == simt::ShuffleKind::Up
                   ? code.apply<spirv::ISubOp>(own, source)
                   : code.apply<spirv::IAddOp>(own, source);
      source = code.select(code.test<spirv::ULessThanOp>(source, width), source,
                           own);
    }
    give(op, code.create<spirv::GroupNonUniformShuffleOp>(
                 spirv::Scope::Subgroup, value, source));
  }

  // These are hints for LLVM and ptxas.
  void lower(simt::PinOp) {}
  void lower(simt::KeepOp) {}

  void lower(simt::PrefetchOp op) {
    memory.prefetch(code.scalar(op.getAddress()));
  }

  void lower(simt::AtomicAddOp op) {
    for (auto [at, value] : llvm::enumerate(op.getValues()))
      memory.addFloat(
          code.apply<spirv::IAddOp>(code.scalar(op.getAddress()), 4 * at),
          code.scalar(value));
  }

  // `expand-simt` rewrites or rejects these.
  void lower(simt::CopyAsyncOp op) { refused = op; }
  void lower(simt::CommitCopiesOp op) { refused = op; }
  void lower(simt::AwaitCopiesOp op) { refused = op; }
  void lower(simt::PublishOp op) { refused = op; }
  void lower(simt::PartOp op) { refused = op; }
  void lower(simt::InitSignalOp op) { refused = op; }
  void lower(simt::ArriveOp op) { refused = op; }
  void lower(simt::AwaitSignalOp op) { refused = op; }
  void lower(simt::LoadBulkOp op) { refused = op; }
  void lower(simt::LoadMatrixOp op) { refused = op; }
  void lower(simt::StoreMatrixOp op) { refused = op; }
  void lower(simt::GroupMmaOp op) { refused = op; }
  void lower(simt::AwaitMmaOp op) { refused = op; }

  // The runtime has tried these same instructions on the device.
  void lower(simt::MmaOp op) {
    using enum spirv::CooperativeMatrixUseKHR;
    auto [m, n, k] = code.machine.matrix;
    if (op.getDepth() != k || simt::isBf16(op.getA()[0])) {
      refused = op;
      return;
    }
    code.require(spirv::Capability::CooperativeMatrixKHR);
    // Its blocks are row by row.
    ValueRange left = op.getA();
    Value a = matrixOf({left[0], left[2], left[1], left[3]}, m, k, MatrixA);
    Value b = matrixOf(op.getB(), k, n, MatrixB);
    auto last = op.getSums()[0].getDefiningOp<simt::MmaOp>();
    Value sums =
        last && llvm::equal(last.getResults(), op.getSums())
            ? code.scalar(last.getFirst()).getDefiningOp()->getOperand(0)
            : matrixOf(op.getSums(), m, n, MatrixAcc);
    sums = code.create<spirv::KHRCooperativeMatrixMulAddOp>(a, b, sums);
    for (auto [at, result] : llvm::enumerate(op.getResults()))
      give(result, code.create<spirv::CompositeExtractOp>(
                       sums, ArrayRef(static_cast<int32_t>(at))));
  }

  void lower(simt::RoundOp op) {
    if (!code.machine.hasPairOps || simt::isBf16(op)) {
      refused = op;
      return;
    }
    Value pair = code.compute<spirv::FConvertOp>(
        pairType(),
        code.join({code.scalar(op.getLow()), code.scalar(op.getHigh())}));
    if (op.getRelu())
      pair = code.apply<NMaxOp>(pair, code.zero(pairType()));
    give(op, code.bitcast(code.i32, pair));
  }

  void lower(simt::PairMaxOp op) {
    if (!code.machine.hasPairOps)
      refused = op;
    else
      combinePairs<NMaxOp>(op);
  }

  void lower(simt::PairMulOp op) {
    if (code.machine.hasHalves)
      return combinePairs<spirv::FMulOp>(op);
    Scalars products = widenPair(op.getA());
    for (auto [product, factor] :
         llvm::zip_equal(products, widenPair(op.getB())))
      product =
          floats::narrow(code, code.apply<spirv::FMulOp>(product, factor));
    give(op, code.repack(code.i32, products)[0]);
  }

  void lower(simt::PairPositiveOp op) {
    Value mask = code.word(0);
    Scalars pair = code.machine.hasHalves ? code.split(pairOf(op.getWord()))
                                          : widenPair(op.getWord());
    for (auto [side, x] : llvm::enumerate(pair))
      mask = code.select(
          code.test<spirv::FOrdGreaterThanOp>(x, 0.0),
          code.apply<spirv::BitwiseOrOp>(mask, 0xffffU << 16 * side), mask);
    give(op, mask);
  }

  // Bytes that stay neighbours, or have the same sign, move together.
  void lower(simt::PermuteOp op) {
    auto digitAt = [&](int place) {
      return static_cast<int>(op.getSelector() >> 4 * place & 15);
    };
    Value word = code.word(0);
    for (int place = 0, count = 1; place < 4;
         place += std::exchange(count, 1)) {
      int digit = digitAt(place), byte = digit & 3;
      bool isSign = digit & 8;
      while (place + count < 4 && (isSign || byte + count < 4) &&
             digitAt(place + count) == digit + (isSign ? 0 : count))
        ++count;
      Value part = code.scalar(digit & 4 ? op.getHigh() : op.getLow());
      if (isSign)
        part = code.apply<spirv::ShiftRightArithmeticOp>(
            code.apply<spirv::ShiftLeftLogicalOp>(part, 24 - 8 * byte), 31);
      else if (byte > place)
        part = code.apply<spirv::ShiftRightLogicalOp>(part, 8 * (byte - place));
      else
        part = code.apply<spirv::ShiftLeftLogicalOp>(part, 8 * (place - byte));
      word = code.apply<spirv::BitwiseOrOp>(
          word, code.apply<spirv::BitwiseAndOp>(
                    part, UINT32_MAX >> (32 - 8 * count) << 8 * place));
    }
    give(op, word);
  }

  void lower(simt::ApproximateOp op) {
    give(op,
         floats::approximate(code, op.getFunction(), code.scalar(op.getX())));
  }

  void lower(simt::DivideOp op) {
    give(op, code.apply<spirv::FDivOp>(code.scalar(op.getX()),
                                       code.scalar(op.getY())));
  }

  void lower(simt::ToIntegerOp op) {
    give(op,
         floats::toInteger(code, code.scalar(op.getX()), op.getIsUnsigned()));
  }

private:
  void give(Value source, Value result) { code.values[source] = {result}; }

  Value lane() {
    return code.builtIn(spirv::BuiltIn::SubgroupLocalInvocationId);
  }

  Scalars widenPair(Value word) {
    Scalars pair = code.repack(code.scalarType(code.builder.getF16Type()),
                               code.scalar(word));
    for (Value &half : pair)
      half = floats::widen(code, half);
    return pair;
  }

  Type pairType() {
    return VectorType::get(2, code.elementType(code.builder.getF16Type()));
  }
  Value pairOf(Value word) {
    return code.bitcast(pairType(), code.scalar(word));
  }

  template <typename Op, typename PairOp>
  void combinePairs(PairOp op) {
    Value a = pairOf(op.getA());
    give(op, code.bitcast(code.i32, code.apply<Op>(a, pairOf(op.getB()))));
  }

  /// A cooperative matrix with this lane's elements.
  Value matrixOf(ValueRange parts, int rows, int columns,
                 spirv::CooperativeMatrixUseKHR use) {
    Scalars elements;
    for (Value part : parts)
      elements.append(code.elementsOf(part));
    Type element = elements[0].getType();
    Type type = spirv::CooperativeMatrixType::get(element, rows, columns,
                                                  spirv::Scope::Subgroup, use);
    Value matrix =
        code.compute<spirv::CompositeConstructOp>(type, code.zero(element));
    for (auto [at, each] : llvm::enumerate(elements))
      if (each != code.zero(element))
        matrix = code.create<spirv::CompositeInsertOp>(
            each, matrix, ArrayRef(static_cast<int32_t>(at)));
    return matrix;
  }

  ShaderBuilder &code;
  ShaderMemory &memory;
  int64_t width;
};

} // namespace

LogicalResult conversion::translateSimt(ShaderBuilder &code,
                                        ShaderMemory &memory, Operation *op) {
  if (auto product = dyn_cast<simt::ProductOp>(op);
      product && code.machine.opaqueMatrix.m) {
    translateProduct(code, memory, product);
    return success();
  }
  SimtTranslator translator(code, memory);
  if (failed(dispatchSimt<SimtTranslator &>(op, translator)))
    return failure();
  return translator.refused ? op->emitOpError("needs expand-simt first")
                            : success();
}
