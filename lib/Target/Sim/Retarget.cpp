// Turning a GPU kernel into host code that checks its accesses. Pointers keep
// their address spaces, which the host's back end treats all alike.

#include "Retarget.h"

#include "../Backend.h"
#include "Thread.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

namespace phasec::target::sim {
namespace {

class Retargeter {
public:
  /// Moves the kernel's body into a function of its last parameter alone.
  explicit Retargeter(Function &kernel)
      : module(*kernel.getParent()), builder(kernel.getContext()) {
    entry = Function::Create(
        FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
        GlobalValue::ExternalLinkage, "", module);
    entry->takeName(&kernel);
    entry->setDoesNotThrow();
    entry->splice(entry->begin(), &kernel);
    thread = entry->getArg(0);
    kernel.getArg(kernel.arg_size() - 1)->replaceAllUsesWith(thread);
    original = to_vector(make_pointer_range(instructions(*entry)));

    builder.SetInsertPoint(entry->getEntryBlock().begin());
    Value *parameters = builder.CreateLoad(
        builder.getPtrTy(),
        builder.CreatePtrAdd(thread,
                             builder.getInt64(offsetof(Thread, parameters))));
    for (Argument &argument : drop_end(kernel.args())) {
      Value *slot = builder.CreateConstGEP1_32(builder.getPtrTy(), parameters,
                                               argument.getArgNo());
      Value *pointer = builder.CreateLoad(argument.getType(), slot);
      argument.replaceAllUsesWith(pointer);
      origins[pointer] = static_cast<int32_t>(argument.getArgNo());
    }
    if (Function *shared = module.getFunction(symbolOf("shared_memory")))
      for (User *call : shared->users())
        origins[call] = sharedOrigin;
    kernel.eraseFromParent();
  }

  /// Gives the bytes of a thread's arrays.
  uint64_t run() {
    for (Instruction *instruction : original) {
      builder.SetInsertPoint(instruction);
      rewrite(*instruction);
    }
    splitLongBlocks();
    return localBytes;
  }

private:
  static std::string symbolOf(const char *name) {
    return std::string(symbolPrefix) + name;
  }

  /// Goes on only if an access lies outside a constant array.
  void skipIfWithin(GlobalVariable *array, Value *pointer, Value *bytes) {
    Type *i64 = builder.getInt64Ty();
    Value *offset = builder.CreateSub(builder.CreatePtrToInt(pointer, i64),
                                      builder.CreatePtrToInt(array, i64));
    Value *last = builder.CreateSub(
        builder.getInt64(
            module.getDataLayout().getTypeAllocSize(array->getValueType())),
        builder.CreateZExt(bytes, i64));
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(
        builder.CreateICmpUGT(offset, last), builder.GetInsertPoint(),
        /*Unreachable=*/false));
  }

  void check(Value *pointer, Value *bytes, Align alignment, Touch touch) {
    // A row that is out of range is read from constant zeros.
    SmallVector<const Value *> objects, others;
    getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
    llvm::copy_if(objects, std::back_inserter(others),
                  [&](const Value *object) {
                    return !isa<GlobalVariable>(object) && object != thread;
                  });
    if (others.empty())
      return;
    for (GlobalVariable &array : module.globals())
      if (is_contained(objects, &array))
        skipIfWithin(&array, pointer, bytes);
    auto known = origins.find(others.size() == 1 ? others[0] : nullptr);
    Value *arguments[] = {thread,
                          pointer,
                          builder.CreateZExt(bytes, builder.getInt64Ty()),
                          builder.getInt32(alignment.value()),
                          builder.getInt32(to_underlying(touch)),
                          builder.getInt32(known == origins.end()
                                               ? unknownOrigin
                                               : known->second)};
    auto types =
        map_to_vector(arguments, [](Value *v) { return v->getType(); });
    builder.CreateCall(
        module.getOrInsertFunction(
            symbolOf("check"),
            FunctionType::get(builder.getVoidTy(), types, false)),
        arguments);
  }
  void check(Value *pointer, Type *type, Align alignment, Touch touch) {
    check(pointer,
          builder.getInt64(module.getDataLayout().getTypeStoreSize(type)),
          alignment, touch);
  }

  /// Only one thread runs at a time, so atomics become plain accesses.
  void rewrite(Instruction &instruction) {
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
    }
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
  uint64_t localBytes = 0;
};

} // namespace

Expected<std::string> emitForHost(Function &kernel, const TargetInfo &machine) {
  Module &module = *kernel.getParent();
  // Simulated runs are short, so compiling takes longer than running.
  Backend host(TargetInfo{}, CodeGenOptLevel::None);
  host.adopt(module);
  auto bytes = static_cast<int64_t>(Retargeter(kernel).run());
  if (bytes > machine.localPerThread)
    return createStringError("a thread needs " + Twine(bytes) +
                             " bytes of local memory; a GPU gives it " +
                             Twine(machine.localPerThread));
  return host.emit(module);
}

} // namespace phasec::target::sim
