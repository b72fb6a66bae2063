// lower-simt-to-nvvm: NVIDIA's instructions, and the only inline PTX.

#include "Rewriter.h"

#include "phasec/Conversion/SimtPasses.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace phasec::conversion {
#define GEN_PASS_DEF_LOWERSIMTTONVVMPASS
#include "Simt/SimtPasses.h.inc"
} // namespace phasec::conversion

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

void conversion::registerSimtDialects(DialectRegistry &registry) {
  registry.insert<simt::SimtDialect, NVVM::NVVMDialect>();
}

namespace {

/// What the ops of one kernel share.
struct NvvmKernel {
  const TargetInfo &machine;
  LLVM::GlobalOp shared;
  /// Null unless a launch may be a part of a larger grid.
  Value firstBlock, blocks;
  /// The workers' threads, if the block has copiers too.
  int64_t workers = 0;
};

class NvvmRewriter : public SimtRewriter {
public:
  NvvmRewriter(Operation *op, const NvvmKernel &kernel)
      : SimtRewriter(op), kernel(kernel) {}

  void lower(simt::IndexOp op) {
    if (op.getKind() == simt::IndexKind::Thread)
      return replace(Value(create<NVVM::ThreadIdXOp>(i32)));
    if (op.getKind() == simt::IndexKind::Blocks)
      return replace(kernel.blocks ? kernel.blocks
                                   : create<NVVM::GridDimXOp>(i32));
    Value block = create<NVVM::BlockIdXOp>(i32);
    replace(kernel.firstBlock ? create<LLVM::AddOp>(block, kernel.firstBlock)
                              : block);
  }

  void lower(simt::SharedMemoryOp) {
    replace(Value(create<LLVM::AddressOfOp>(kernel.shared)));
  }

  void lower(simt::BarrierOp op) {
    if (op.getScope() == simt::Scope::Subgroup)
      create<NVVM::SyncWarpOp>(allLanes());
    else if (kernel.workers)
      assemble({}, "bar.sync 1, $0;", "n,~{memory}", integer(kernel.workers));
    else
      create<NVVM::Barrier0Op>();
    replace();
  }

  // `setmaxnreg` could hand the copiers' registers to the workers, but the
  // driver's linker ignores it.
  void lower(simt::PartOp) {
    replaceByStatement("barrier.sync 0;", "~{memory}", {});
  }

  void lower(simt::AnyOp op) {
    if (op.getScope() == simt::Scope::Block && kernel.workers)
      return replace(
          intrinsic("barrier.cta.red.or.aligned.count", op.getType(),
                    {integer(1), integer(kernel.workers), op.getCondition()}));
    replace(op.getScope() == simt::Scope::Block
                ? intrinsic("barrier.cta.red.or.aligned.all", op.getType(),
                            {integer(0), op.getCondition()})
                : create<NVVM::VoteSyncOp>(op.getType(), allLanes(),
                                           op.getCondition(),
                                           NVVM::VoteSyncKind::any));
  }

  void lower(simt::BallotOp op) {
    replace(Value(create<NVVM::VoteSyncOp>(i32, allLanes(), op.getCondition(),
                                           NVVM::VoteSyncKind::ballot)));
  }

  void lower(simt::ShuffleOp op) {
    using enum NVVM::ShflKind;
    NVVM::ShflKind kind =
        std::array{idx, bfly, up, down}[llvm::to_underlying(op.getKind())];
    Value limit = integer(kind == up ? 0 : kernel.machine.subgroupWidth - 1);
    replace(Value(create<NVVM::ShflOp>(op.getType(), allLanes(), op.getValue(),
                                       op.getSource(), limit, kind, nullptr)));
  }

  void lower(simt::PinOp) { replaceByStatement("// latch", "", {}); }

  void lower(simt::KeepOp op) {
    replaceByStatement("// keep",
                       op.getValue().getType().isInteger(16) ? "h" : "r",
                       op.getValue());
  }

  void lower(simt::PrefetchOp op) {
    replaceByStatement("prefetch.global.L2 [$0];", "l", op.getAddress());
  }

  // LLVM turns an atomic add of a vector into a compare-and-swap loop.
  void lower(simt::AtomicAddOp op) {
    size_t count = op.getValues().size();
    replaceByStatement(
        count == 1   ? "red.global.add.f32 [$0], $1;"
        : count == 2 ? "red.global.add.v2.f32 [$0], {$1, $2};"
                     : "red.global.add.v4.f32 [$0], {$1, $2, $3, $4};",
        StringRef("l,f,f,f,f").take_front(2 * count + 1), op.getOperands());
  }

  void lower(simt::CopyAsyncOp op) {
    Value wanted = create<LLVM::ZExtOp>(i32, op.getWanted());
    replaceByStatement("{ .reg .pred p; setp.ne.u32 p, $2, 0; "
                       "@p cp.async.cg.shared.global [$0+$3], [$1+$4], 16; }",
                       "l,l,r,n,n,~{memory}",
                       {op.getTo(), op.getFrom(), wanted,
                        integer(op.getToOffset()),
                        integer(op.getFromOffset())});
  }

  void lower(simt::CommitCopiesOp) {
    create<NVVM::CpAsyncCommitGroupOp>();
    replace();
  }

  void lower(simt::AwaitCopiesOp op) {
    create<NVVM::CpAsyncWaitGroupOp>(op.getPending());
    replace();
  }

  void lower(simt::PublishOp) {
    replaceByStatement("fence.proxy.async.shared::cta;", "~{memory}", {});
  }

  void lower(simt::InitSignalOp op) {
    replaceByStatement("mbarrier.init.shared::cta.b64 [$0], $1;",
                       "l,n,~{memory}",
                       {op.getSignal(), integer(op.getArrivals())});
  }

  // Only with `elect` does ptxas know that one lane runs an instruction.
  void lower(simt::ArriveOp op) {
    create<NVVM::SyncWarpOp>(allLanes());
    replaceByStatement(
        "{ .reg .pred p; elect.sync _|p, -1; @p "
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1; }",
        "l,r,~{memory}", op.getOperands());
  }

  void lower(simt::AwaitSignalOp op) {
    replaceByStatement("{ .reg .pred p; again: "
                       "mbarrier.try_wait.parity.shared::cta.b64 p, [$0], $1; "
                       "@!p bra again; }",
                       "l,r,~{memory}", op.getOperands());
  }

  void lower(simt::LoadBulkOp op) {
    replaceByStatement("{ .reg .pred p; elect.sync _|p, -1; "
                       "setp.ne.and.u32 p, $2, 0, p; "
                       "@p cp.async.bulk.shared::cluster.global.mbarrier::"
                       "complete_tx::bytes [$0], [$1], $2, [$3]; }",
                       "l,l,r,l,~{memory}", op.getOperands());
  }

  void lower(simt::LoadMatrixOp op) {
    Value words = create<NVVM::LdMatrixOp>(
        structOf(4, i32), op.getRow(), 4,
        op.getTransposed() ? NVVM::MMALayout::col : NVVM::MMALayout::row,
        blockShape(), NVVM::LdStMatrixEltType::B16);
    replaceByMembers(op, words);
  }

  void lower(simt::StoreMatrixOp op) {
    create<NVVM::StMatrixOp>(op.getRow(), wordsOf(op.getBlocks()),
                             NVVM::MMALayout::row, blockShape(),
                             NVVM::LdStMatrixEltType::B16);
    replace();
  }

  void lower(simt::MmaOp op) {
    bool isBf16 = simt::isBf16(op.getA()[0]);
    SmallVector<Value> a = op.getA(), b = op.getB();
    // The instruction for `bf16` takes its pairs as words.
    if (isBf16) {
      a = wordsOf(a);
      b = wordsOf(b);
    }
    NVVM::MMATypes type = isBf16 ? NVVM::MMATypes::bf16 : NVVM::MMATypes::f16;
    replaceByMembers(
        op, create<NVVM::MmaOp>(
                structOf(4, f32), a, b, op.getSums(),
                ArrayRef<int64_t>{16, 8, op.getDepth()}, std::nullopt,
                std::nullopt, std::array{type, type},
                std::array{NVVM::MMALayout::row, NVVM::MMALayout::col}));
  }

  // Upstream's wait has no dependence on the registers.
  void lower(simt::GroupMmaOp op) {
    int64_t sums = op.getNumResults();
    bool adds = !op.getSums().empty();
    std::string text = "wgmma.fence.sync.aligned;", constraints;
    for (int64_t each = 0; each < sums; ++each)
      constraints += "=&f,";

    // A descriptor counts in 16 bytes: the address in bits 0 to 13, the
    // distance between blocks along the inputs from bit 16, and along the
    // outputs from bit 32.
    Type i64 = builder.getI64Type();
    Value address = create<LLVM::PtrToIntOp>(i32, op.getB());
    address = create<LLVM::LShrOp>(address, integer(4));
    address = create<LLVM::ZExtOp>(
        i64, create<LLVM::AndOp>(address, integer((1 << 14) - 1)));
    int64_t inputs = op.getAlongInputs() / 16,
            outputs = op.getAlongOutputs() / 16;

    SmallVector<Value> operands;
    for (int64_t step = 0; step < op.getSteps(); ++step) {
      int64_t first = sums + operands.size();
      text += llvm::formatv(
          "\n\twgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} "
          "{2}, {3}, ${4}, {5}, 1, 1, {6};",
          8 * op.getTiles(), simt::isBf16(op.getA()[0]) ? "bf16" : "f16",
          registers(0, sums), registers(first, 4), first + 4,
          step || adds ? 1 : 0, op.getTransposed() ? 1 : 0);
      llvm::append_range(operands, wordsOf(op.getA().slice(4 * step, 4)));
      operands.push_back(create<LLVM::AddOp>(
          address,
          create<LLVM::ConstantOp>(i64, 2 * step * inputs + (inputs << 16) +
                                            (outputs << 32))));
      constraints += "r,r,r,r,l,";
    }
    for (auto [each, sum] : llvm::enumerate(op.getSums())) {
      operands.push_back(sum);
      constraints += std::to_string(each) + ",";
    }
    text += "\n\twgmma.commit_group.sync.aligned;";
    if (!op.getAsync())
      text += "\n\twgmma.wait_group.sync.aligned 0;";
    replaceByMembers(op, assemble(structOf(sums, f32), text,
                                  constraints + "~{memory}", operands)
                             .getRes());
  }

  void lower(simt::AwaitMmaOp op) {
    std::string outputs, inputs;
    for (size_t each = 0; each < op.getNumResults(); ++each) {
      outputs += "=f,";
      inputs += std::to_string(each) + ",";
    }
    replaceByMembers(op, assemble(structOf(op.getNumResults(), f32),
                                  "wgmma.wait_group.sync.aligned 0;",
                                  outputs + inputs + "~{memory}", op.getSums())
                             .getRes());
  }

  // LLVM cannot see through the intrinsic, so it will not keep the floats alive
  // to spare a later conversion back. That for `bf16` would bring in `bfloat`.
  void lower(simt::RoundOp op) {
    StringRef relu = op.getRelu() ? ".relu" : "";
    Value floats[] = {op.getHigh(), op.getLow()};
    if (!simt::isBf16(op))
      return replace(intrinsic("ff2f16x2.rn" + relu, op.getType(), floats));
    replace(bitcast(op.getType(),
                    compute("cvt.rn" + relu + ".bf16x2.f32 $0, $1, $2;",
                            "=r,f,f", floats)));
  }

  void lower(simt::PairMulOp op) {
    replace(compute("mul.rn.f16x2 $0, $1, $2;", "=r,r,r", op.getOperands()));
  }

  void lower(simt::PairMaxOp op) {
    replace(kernel.machine.hasIntegerPairs
                ? maxOfIntegers(op)
                : compute("max.f16x2 $0, $1, $2;", "=r,r,r", op.getOperands()));
  }

  void lower(simt::PairPositiveOp op) {
    replace(assemble(i32, "set.gt.u32.f16x2 $0, $1, $2;", "=r,r,r",
                     {op.getWord(), integer(0)})
                .getRes());
  }

  void lower(simt::PermuteOp op) {
    replace(intrinsic("prmt", i32,
                      {op.getLow(), op.getHigh(), integer(op.getSelector())}));
  }

  void lower(simt::ApproximateOp op) {
    static constexpr llvm::StringLiteral names[] = {
        "ex2.approx.ftz",   "lg2.approx.ftz.f",  "sin.approx.ftz.f",
        "cos.approx.ftz.f", "sqrt.approx.ftz.f", "rsqrt.approx.ftz.f",
        "rcp.approx.ftz.f"};
    replace(intrinsic(names[llvm::to_underlying(op.getFunction())], f32,
                      op.getX()));
  }

  void lower(simt::DivideOp op) {
    replace(intrinsic("div.approx.ftz.f", f32, op.getOperands()));
  }

  void lower(simt::ToIntegerOp op) {
    replace(
        intrinsic(op.getIsUnsigned() ? "f2ui.rz" : "f2i.rz", i32, op.getX()));
  }

  /// LLVM passes over `nontemporal`. It is only a hint, so this heeds it where
  /// it matters: for the widest loads of what the kernel does not write.
  void stream(LLVM::LoadOp op) {
    if (!op.getInvariant() || op.getType() != VectorType::get(4, f32))
      return;
    Value words = assemble(structOf(4, f32),
                           "ld.global.cs.v4.f32 {$0, $1, $2, $3}, [$4];",
                           "=f,=f,=f,=f,l", op.getAddr(), /*hasEffects=*/false)
                      .getRes();
    Value run = create<LLVM::PoisonOp>(op.getType());
    for (int64_t at = 0; at < 4; ++at) {
      Value word = create<LLVM::ExtractValueOp>(words, at);
      run = create<LLVM::InsertElementOp>(run, word, integer(at));
    }
    replace(run);
  }

private:
  Value allLanes() { return integer(-1); }

  Type structOf(int64_t count, Type member) {
    return LLVM::LLVMStructType::getLiteral(builder.getContext(),
                                            SmallVector<Type>(count, member));
  }

  NVVM::LdStMatrixShapeAttr blockShape() {
    return NVVM::LdStMatrixShapeAttr::get(builder.getContext(), 8, 8);
  }

  SmallVector<Value> wordsOf(ValueRange pairs) {
    return llvm::map_to_vector(pairs,
                               [&](Value pair) { return bitcast(i32, pair); });
  }

  /// Such as "{$4, $5}".
  static std::string registers(int64_t first, int64_t count) {
    return "{$" +
           llvm::join(
               llvm::map_range(llvm::seq(first, first + count), llvm::itostr),
               ", $") +
           "}";
  }

  Value intrinsic(const Twine &name, Type result, ValueRange operands) {
    return create<LLVM::CallIntrinsicOp>(
               result, builder.getStringAttr("llvm.nvvm." + name), operands)
        .getResult(0);
  }

  LLVM::InlineAsmOp assemble(TypeRange results, const Twine &text,
                             StringRef constraints, ValueRange operands,
                             bool hasEffects = true) {
    return create<LLVM::InlineAsmOp>(
        results, operands, text.str(), constraints, hasEffects,
        /*is_align_stack=*/false, LLVM::TailCallKind::None, nullptr, nullptr);
  }

  /// PTX that only gives a word.
  Value compute(const Twine &text, StringRef constraints, ValueRange operands) {
    return assemble(i32, text, constraints, operands, /*hasEffects=*/false)
        .getRes();
  }

  void replaceByStatement(StringRef text, StringRef constraints,
                          ValueRange operands) {
    assemble({}, text, constraints, operands);
    replace();
  }

  void replaceByMembers(Operation *op, Value aggregate) {
    SmallVector<Value> members;
    for (OpResult result : op->getResults())
      members.push_back(bitcast(
          result.getType(),
          create<LLVM::ExtractValueOp>(aggregate, result.getResultNumber())));
    replace(members);
  }

  const NvvmKernel &kernel;
};

struct LowerSimtToNvvm
    : conversion::impl::LowerSimtToNvvmPassBase<LowerSimtToNvvm> {
  using Base::Base;

  static void markKernel(LLVM::LLVMFuncOp function, IntegerAttr threads) {
    Builder builder(function);
    using Names = NVVM::NVVMDialect;
    function->setAttr(Names::getKernelFuncAttrName(), builder.getUnitAttr());
    function->setAttr(Names::getMaxntidAttrName(),
                      builder.getDenseI32ArrayAttr(threads.getInt()));
    if (Attribute blocks = function->getAttr(simt::blocksAttribute))
      function->setAttr(Names::getMinctasmAttrName(), blocks);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (target.kind != TargetInfo::Kind::Nvidia) {
      emitError(module.getLoc()) << target.name() << " has no PTX";
      return signalPassFailure();
    }
    auto builder = OpBuilder::atBlockBegin(module.getBody());
    auto shared = LLVM::GlobalOp::create(
        builder, module.getLoc(),
        LLVM::LLVMArrayType::get(builder.getI8Type(), 0), /*isConstant=*/false,
        LLVM::Linkage::External, "block_memory", Attribute(),
        /*alignment=*/128, simt::sharedSpace);

    for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
      auto threads =
          function->getAttrOfType<IntegerAttr>(simt::threadsAttribute);
      if (!threads)
        continue;
      markKernel(function, threads);
      NvvmKernel kernel{target, shared};
      for (auto part : function.getOps<simt::PartOp>())
        if (!part.getCopies())
          kernel.workers = part.getThreads();
      if (target.hasWatchdog) {
        kernel.firstBlock = appendParameter(function, builder.getI32Type());
        kernel.blocks = appendParameter(function, builder.getI32Type());
      }
      for (Operation *op : simt::collectOps(function))
        if (failed(dispatchSimt(op, NvvmRewriter(op, kernel))))
          return signalPassFailure();
      function.walk([&](LLVM::LoadOp load) {
        if (load.getNontemporal())
          NvvmRewriter(load, kernel).stream(load);
      });
    }
  }
};

} // namespace
