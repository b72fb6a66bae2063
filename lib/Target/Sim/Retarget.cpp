// Turning a GPU kernel into host code that the simulator can run. Pointers keep
// their address spaces, which the host's back end treats all alike.

#include "Retarget.h"

#include "../Backend.h"
#include "Intrinsics.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

namespace phasec::target::sim {
namespace {

/// The most local memory that a GPU gives a thread.
constexpr uint64_t maxLocalBytes = 512 << 10;

class Retargeter {
public:
  /// Moves the kernel's body into a function of a Thread.
  explicit Retargeter(Function &kernel)
      : module(*kernel.getParent()), builder(kernel.getContext()) {
    entry = Function::Create(
        FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
        GlobalValue::ExternalLinkage, "", module);
    entry->takeName(&kernel);
    entry->setDoesNotThrow();
    entry->splice(entry->begin(), &kernel);
    thread = entry->getArg(0);

    SmallVector<Constant *> shared;
    for (GlobalVariable &global : module.globals())
      if (global.isDeclaration() &&
          global.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED)
        shared.push_back(&global);
    convertUsersOfConstantsToInstructions(shared);
    original = to_vector(make_pointer_range(instructions(*entry)));

    builder.SetInsertPoint(entry->getEntryBlock().begin());
    Value *parameters = load(builder.getPtrTy(), offsetof(Thread, parameters));
    for (Argument &argument : kernel.args()) {
      Value *slot = builder.CreateConstGEP1_32(builder.getPtrTy(), parameters,
                                               argument.getArgNo());
      bind(argument, builder.CreateLoad(argument.getType(), slot),
           argument.getArgNo());
    }
    for (Constant *global : shared)
      bind(*global, load(global->getType(), offsetof(Thread, shared)),
           sharedOrigin);
    kernel.eraseFromParent();
  }

  Error run() {
    for (Instruction *instruction : original) {
      builder.SetInsertPoint(instruction);
      if (Error error = rewrite(*instruction))
        return error;
    }
    if (localBytes > maxLocalBytes)
      return createStringError("a thread needs " + Twine(localBytes) +
                               " bytes of local memory; a GPU gives it " +
                               Twine(maxLocalBytes));
    splitLongBlocks();
    return Error::success();
  }

private:
  Value *field(size_t offset) {
    return builder.CreatePtrAdd(thread, builder.getInt64(offset));
  }
  Value *null() { return Constant::getNullValue(builder.getPtrTy()); }
  Value *load(Type *type, size_t offset) {
    return builder.CreateAlignedLoad(type, field(offset), Align(4));
  }

  void bind(Value &from, Value *to, int32_t origin) {
    from.replaceUsesWithIf(
        to, [](Use &use) { return isa<Instruction>(use.getUser()); });
    origins[to] = origin;
  }

  void callHook(size_t offset, ArrayRef<Value *> arguments) {
    auto types =
        map_to_vector(arguments, [](Value *v) { return v->getType(); });
    builder.CreateCall(FunctionType::get(builder.getVoidTy(), types, false),
                       load(builder.getPtrTy(), offset), arguments);
  }

  void check(Value *pointer, Value *bytes, Align alignment, Touch touch) {
    const Value *object = getUnderlyingObject(pointer, /*MaxLookup=*/0);
    if (isa<GlobalVariable>(object))
      return;
    auto known = origins.find(object);
    callHook(offsetof(Thread, check),
             {thread, pointer, builder.CreateZExt(bytes, builder.getInt64Ty()),
              builder.getInt32(alignment.value()),
              builder.getInt32(to_underlying(touch)),
              builder.getInt32(known == origins.end() ? unknownOrigin
                                                      : known->second)});
  }
  void check(Value *pointer, Type *type, Align alignment, Touch touch) {
    check(pointer,
          builder.getInt64(module.getDataLayout().getTypeStoreSize(type)),
          alignment, touch);
  }

  /// Only one thread runs at a time, so atomics become plain accesses.
  Error rewrite(Instruction &instruction) {
    if (auto *load = dyn_cast<LoadInst>(&instruction)) {
      check(load->getPointerOperand(), load->getType(), load->getAlign(),
            Touch::Load);
      load->setAtomic(AtomicOrdering::NotAtomic);
    } else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
      check(store->getPointerOperand(), store->getValueOperand()->getType(),
            store->getAlign(), Touch::Store);
      store->setAtomic(AtomicOrdering::NotAtomic);
    } else if (auto *update = dyn_cast<AtomicRMWInst>(&instruction)) {
      check(update->getPointerOperand(), update->getType(), update->getAlign(),
            Touch::Atomic);
      lowerAtomicRMWInst(update);
    } else if (auto *swap = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
      check(swap->getPointerOperand(), swap->getNewValOperand()->getType(),
            swap->getAlign(), Touch::Atomic);
      lowerAtomicCmpXchgInst(swap);
    } else if (auto *fill = dyn_cast<MemIntrinsic>(&instruction)) {
      check(fill->getRawDest(), fill->getLength(),
            fill->getDestAlign().valueOrOne(), Touch::Store);
      if (auto *copy = dyn_cast<MemTransferInst>(fill))
        check(copy->getRawSource(), copy->getLength(),
              copy->getSourceAlign().valueOrOne(), Touch::Load);
    } else if (auto *local = dyn_cast<AllocaInst>(&instruction)) {
      if (auto size = local->getAllocationSize(module.getDataLayout()))
        localBytes += size->getFixedValue();
    } else if (auto *call = dyn_cast<CallInst>(&instruction)) {
      return call->isInlineAsm() ? rewriteAssembly(*call) : rewriteCall(*call);
    }
    return Error::success();
  }

  Error rewriteCall(CallInst &call) {
    auto *intrinsic = dyn_cast<IntrinsicInst>(&call);
    if (intrinsic && !intrinsic->getCalledFunction()->isTargetIntrinsic() &&
        (!call.mayReadOrWriteMemory() || intrinsic->isAssumeLikeIntrinsic()))
      return Error::success();

    Value *result = nullptr;
    if (auto offset = registerOffset(call.getIntrinsicID()))
      result = load(call.getType(), *offset);
    else if (auto collective = collectiveOf(call.getIntrinsicID()))
      result = emitCollective(*collective, call);
    else if (call.getIntrinsicID() == Intrinsic::nvvm_cp_async_commit_group)
      callHook(offsetof(Thread, queueCopy), {thread, null(), null()});
    else if (call.getIntrinsicID() == Intrinsic::nvvm_cp_async_wait_group)
      callHook(offsetof(Thread, awaitCopies), {thread, call.getArgOperand(0)});
    else if (!(result = emitMath(builder, call)))
      return createStringError("cuda-sim does not know the function " +
                               call.getCalledOperand()->getName());
    if (result)
      call.replaceAllUsesWith(result);
    call.eraseFromParent();
    return Error::success();
  }

  void noteOperands(bool isBrain) {
    builder.CreateAlignedStore(builder.getInt32(isBrain),
                               field(offsetof(Thread, isBrain)), Align(4));
  }

  Value *emitCollective(Collective collective, CallInst &call) {
    if (collective == Collective::Mma)
      noteOperands(call.getIntrinsicID() ==
                   Intrinsic::nvvm_mma_m16n8k16_row_col_bf16);
    size_t offset = offsetof(Thread, words);
    for (Value *operand : call.args()) {
      if (operand->getType()->isIntegerTy(1))
        operand = builder.CreateZExt(operand, builder.getInt32Ty());
      builder.CreateAlignedStore(operand, field(offset), Align(4));
      offset += module.getDataLayout().getTypeStoreSize(operand->getType());
    }
    Type *type = call.getType();
    unsigned results =
        type->isStructTy() ? type->getStructNumElements() : !type->isVoidTy();
    callHook(offsetof(Thread, meet),
             {thread, builder.getInt32(to_underlying(collective)),
              builder.getInt32(sites++), builder.getInt32(results)});
    if (type->isIntegerTy(1))
      return builder.CreateIsNotNull(
          load(builder.getInt32Ty(), offsetof(Thread, words)));
    return results ? load(type, offsetof(Thread, words)) : nullptr;
  }

  /// An instruction on two pairs of `f16`.
  void emitPairs(CallInst &call, StringRef text) {
    auto pair = [&](Type *element) { return FixedVectorType::get(element, 2); };
    Type *halves = pair(builder.getHalfTy());
    Value *a = builder.CreateBitCast(call.getArgOperand(0), halves);
    Value *b = builder.CreateBitCast(call.getArgOperand(1), halves);
    Value *result = text.starts_with("mul.") ? builder.CreateFMul(a, b)
                    : text.starts_with("max.")
                        ? builder.CreateMaxNum(a, b)
                        : builder.CreateSExt(builder.CreateFCmpOGT(a, b),
                                             pair(builder.getInt16Ty()));
    call.replaceAllUsesWith(builder.CreateBitCast(result, call.getType()));
  }

  /// A predicated cp.async: target, source, predicate, and their two offsets.
  void emitCopy(CallInst &call) {
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(
        builder.CreateIsNotNull(call.getArgOperand(2)), &call, false));
    callHook(
        offsetof(Thread, queueCopy),
        {thread,
         builder.CreatePtrAdd(call.getArgOperand(0), call.getArgOperand(3)),
         builder.CreatePtrAdd(call.getArgOperand(1), call.getArgOperand(4))});
  }

  /// A fence, wgmma steps of four words and a descriptor each, and a wait.
  void emitGroupMma(CallInst &call, StringRef text) {
    noteOperands(text.contains(".bf16"));
    auto word = [](unsigned index) {
      return offsetof(Thread, words) + 4 * index;
    };
    auto set = [&](unsigned index, Value *value) {
      builder.CreateAlignedStore(value, field(word(index)), Align(4));
    };
    set(groupTiles,
        builder.getInt32(call.getType()->getStructNumElements() / 4));
    for (unsigned first = 0; first < call.arg_size(); first += 5) {
      for (unsigned index = 0; index <= groupDescriptor; ++index)
        set(index, call.getArgOperand(first + index));
      set(groupAdds, builder.getInt32(first != 0));
      callHook(offsetof(Thread, meet),
               {thread, builder.getInt32(to_underlying(Collective::GroupMma)),
                builder.getInt32(sites++), builder.getInt32(0)});
    }
    call.replaceAllUsesWith(load(call.getType(), word(groupSums)));
  }

  Error rewriteAssembly(CallInst &call) {
    StringRef text = cast<InlineAsm>(call.getCalledOperand())->getAsmString();
    if (text.starts_with("wgmma.fence"))
      emitGroupMma(call, text);
    else if (text.starts_with("set.gt.u32.f16x2") ||
             text.starts_with("mul.rn.f16x2") || text.starts_with("max.f16x2"))
      emitPairs(call, text);
    else if (text.contains(".bf16x2.f32"))
      call.replaceAllUsesWith(
          emitBrainPair(builder, call, text.contains(".relu")));
    else if (text.contains("@p cp.async.cg.shared.global"))
      emitCopy(call);
    else if (!text.starts_with("fence.proxy.async") &&
             !text.starts_with("prefetch.") && !text.starts_with("//"))
      return rewriteReduction(call, text);
    call.eraseFromParent();
    return Error::success();
  }

  Error rewriteReduction(CallInst &call, StringRef text) {
    unsigned count =
        StringSwitch<unsigned>(text.trim())
            .Case("red.global.add.f32 [$0], $1;", 1)
            .Case("red.global.add.v2.f32 [$0], {$1, $2};", 2)
            .Case("red.global.add.v4.f32 [$0], {$1, $2, $3, $4};", 4)
            .Default(0);
    if (count == 0 || call.arg_size() != count + 1)
      return createStringError("cuda-sim does not know the inline PTX '" +
                               text + "'");
    Value *pointer = call.getArgOperand(0);
    if (!pointer->getType()->isPointerTy())
      pointer = builder.CreateIntToPtr(pointer, builder.getPtrTy());
    check(pointer, builder.getInt64(4 * count), Align(4 * count),
          Touch::Atomic);
    for (unsigned i = 0; i < count; ++i) {
      Type *type = builder.getFloatTy();
      Value *slot = builder.CreateConstGEP1_32(type, pointer, i);
      builder.CreateStore(builder.CreateFAdd(builder.CreateLoad(type, slot),
                                             call.getArgOperand(i + 1)),
                          slot);
    }
    call.eraseFromParent();
    return Error::success();
  }

  /// When the fast instruction selector meets an instruction that it does not
  /// know, it leaves the block to one that takes more than linear time.
  void splitLongBlocks() {
    constexpr unsigned longest = 128;
    for (BasicBlock *block : to_vector(make_pointer_range(*entry))) {
      SmallVector<Instruction *> cuts;
      unsigned length = 0;
      for (Instruction &instruction : *block) {
        if (isa<PHINode, AllocaInst>(instruction)) {
          cuts.clear();
          length = 0;
        } else if (++length % longest == 0) {
          cuts.push_back(&instruction);
        }
      }
      for (Instruction *cut : reverse(cuts))
        block->splitBasicBlock(cut);
    }
  }

  Module &module;
  IRBuilder<> builder;
  Function *entry;
  Value *thread;
  SmallVector<Instruction *> original;
  DenseMap<const Value *, int32_t> origins;
  uint32_t sites = 0;
  uint64_t localBytes = 0;
};

} // namespace

Expected<std::string> emitForHost(Function &kernel) {
  if (kernel.getCallingConv() != CallingConv::PTX_Kernel)
    return createStringError("its function is not a ptx_kernel");
  Module &module = *kernel.getParent();
  // Simulated runs are short, so compiling takes longer than running.
  Backend host(TargetInfo{}, CodeGenOptLevel::None);
  host.adopt(module);
  StripDebugInfo(module);
  if (Error error = Retargeter(kernel).run())
    return error;
  return host.emit(module);
}

} // namespace phasec::target::sim
