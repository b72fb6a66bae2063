// Translates the ops of the simt dialect.

#include "../Simt/Rewriter.h"
#include "Floats.h"
#include "Translate.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

namespace {

class SimtTranslator {
public:
  SimtTranslator(ShaderBuilder &code, ShaderMemory &memory,
                 const TargetInfo &machine)
      : code(code), memory(memory), width(machine.subgroupWidth) {}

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
    Value condition = code.scalar(op.getCondition());
    if (op.getScope() == simt::Scope::Block)
      return give(op, anyInBlock(condition));
    code.require(spirv::Capability::GroupNonUniformVote);
    give(op, code.create<spirv::GroupNonUniformAnyOp>(
                 code.boolean, spirv::Scope::Subgroup, condition));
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
  void lower(simt::PrefetchOp) {}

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
  void lower(simt::LoadMatrixOp op) { refused = op; }
  void lower(simt::StoreMatrixOp op) { refused = op; }
  void lower(simt::MmaOp op) { refused = op; }
  void lower(simt::GroupMmaOp op) { refused = op; }
  void lower(simt::AwaitMmaOp op) { refused = op; }
  void lower(simt::RoundOp op) { refused = op; }
  void lower(simt::PairMaxOp op) { refused = op; }

  void lower(simt::PairMulOp op) {
    Scalars products = widenPair(op.getA());
    for (auto [product, factor] :
         llvm::zip_equal(products, widenPair(op.getB())))
      product =
          floats::narrow(code, code.apply<spirv::FMulOp>(product, factor));
    give(op, code.repack(code.i32, products)[0]);
  }

  void lower(simt::PairPositiveOp op) {
    Value mask = code.word(0);
    for (auto [side, x] : llvm::enumerate(widenPair(op.getWord())))
      mask = code.select(
          code.test<spirv::FOrdGreaterThanOp>(x, 0.0),
          code.apply<spirv::BitwiseOrOp>(mask, 0xffffU << 16 * side), mask);
    give(op, mask);
  }

  void lower(simt::PermuteOp op) {
    Value word = code.word(0);
    for (int place = 0; place < 4; ++place) {
      int digit = static_cast<int>(op.getSelector() >> 4 * place);
      Value top = code.apply<spirv::ShiftLeftLogicalOp>(
          code.scalar(digit & 4 ? op.getHigh() : op.getLow()),
          24 - 8 * (digit & 3));
      if (digit & 8)
        top = code.apply<spirv::ShiftRightArithmeticOp>(top, 31);
      Value byte = code.apply<spirv::ShiftRightLogicalOp>(top, 24);
      word = code.apply<spirv::BitwiseOrOp>(
          word, code.apply<spirv::ShiftLeftLogicalOp>(byte, 8 * place));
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

  Value anyInBlock(Value condition) {
    constexpr auto block = spirv::Scope::Workgroup;
    constexpr auto relaxed = spirv::MemorySemantics::None;
    Value flag = memory.sharedFlag();
    // Other threads may still be reading the last answer.
    memory.barrier(block);
    code.create<spirv::AtomicAndOp>(flag, block, relaxed, code.word(0));
    memory.barrier(block);
    code.create<spirv::AtomicOrOp>(flag, block, relaxed,
                                   code.resize(code.i32, condition));
    memory.barrier(block);
    return code.resize(code.boolean, memory.loadShared(flag));
  }

  ShaderBuilder &code;
  ShaderMemory &memory;
  int64_t width;
};

} // namespace

LogicalResult conversion::translateSimt(ShaderBuilder &code,
                                        ShaderMemory &memory,
                                        const TargetInfo &machine,
                                        Operation *op) {
  if (auto product = dyn_cast<simt::ProductOp>(op);
      product && machine.opaqueMatrix.m) {
    translateProduct(code, memory, machine, product);
    return success();
  }
  SimtTranslator translator(code, memory, machine);
  if (failed(dispatchSimt<SimtTranslator &>(op, translator)))
    return failure();
  return translator.refused ? op->emitOpError("needs expand-simt first")
                            : success();
}
