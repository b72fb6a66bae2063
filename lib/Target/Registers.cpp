// Gives a GPU kernel more registers where its schedule's limit would make it
// spill much.

#include "Registers.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace phasec;

/// ptxas reorders and repeats work, and so does with fewer registers than there
/// are live words. In the examples, it spills over 500 bytes only past this
/// many words for each register.
static constexpr double mostWordsForRegister = 1.6;

/// What it adds to them by starting loads early. That counts where the limit is
/// low.
static constexpr int64_t wordsOfEarlyLoads = 24;

/// A kernel that is past that gets a register for so many.
static constexpr double wordsForRegister = 1.3;

/// Conditions have registers of their own, and a constant offset becomes part
/// of the instruction that uses it.
static int64_t wordsOf(const Instruction &value) {
  Type *type = value.getType();
  auto *step = dyn_cast<GetElementPtrInst>(&value);
  if (!type->isSized() || type->isIntegerTy(1) || isa<AllocaInst>(value) ||
      (step && step->hasAllConstantIndices()))
    return 0;
  return divideCeil(
      value.getDataLayout().getTypeStoreSize(type).getFixedValue(), 4);
}

using LiveValues = DenseMap<const BasicBlock *, DenseSet<const Instruction *>>;

static LiveValues findLiveAtEnds(const Function &kernel) {
  LiveValues live;
  SmallVector<const BasicBlock *> ends;
  for (const Instruction &value : instructions(kernel)) {
    if (!wordsOf(value))
      continue;
    for (const Use &use : value.uses()) {
      auto *user = cast<Instruction>(use.getUser());
      if (auto *phi = dyn_cast<PHINode>(user))
        ends.push_back(phi->getIncomingBlock(use));
      else if (user->getParent() != value.getParent())
        append_range(ends, predecessors(user->getParent()));
    }
    while (!ends.empty())
      if (const BasicBlock *block = ends.pop_back_val();
          live[block].insert(&value).second && block != value.getParent())
        append_range(ends, predecessors(block));
  }
  return live;
}

static int64_t countMostLiveWords(const Function &kernel) {
  LiveValues atEnds = findLiveAtEnds(kernel);
  int64_t most = 0;
  for (const BasicBlock &block : kernel) {
    DenseSet<const Instruction *> live = std::move(atEnds[&block]);
    int64_t words = 0;
    for (const Instruction *value : live)
      words += wordsOf(*value);
    for (const Instruction &instruction : reverse(block)) {
      most = std::max(most, words);
      if (isa<PHINode>(instruction))
        break;
      if (live.erase(&instruction))
        words -= wordsOf(instruction);
      for (const Value *operand : instruction.operands())
        if (auto *value = dyn_cast<Instruction>(operand);
            value && live.insert(value).second)
          words += wordsOf(*value);
    }
  }
  return most;
}

void target::relaxRegisterLimit(Function &kernel, const TargetInfo &machine) {
  constexpr StringLiteral blocksName = "nvvm.minctasm";
  auto blocks = int64_t(kernel.getFnAttributeAsParsedInteger(blocksName, 1));
  if (blocks == 1)
    return;
  int64_t warps =
      int64_t(kernel.getFnAttributeAsParsedInteger("nvvm.maxntid")) /
      machine.subgroupWidth;
  auto registers = [&] {
    return double(machine.shareOfRegisters(warps * blocks));
  };
  auto words = double(countMostLiveWords(kernel) + wordsOfEarlyLoads);
  if (words <= std::max(mostWordsForRegister * registers(),
                        registers() + wordsOfEarlyLoads))
    return;
  while (blocks > 1 && words > wordsForRegister * registers() &&
         registers() < double(machine.registersPerThread))
    --blocks;
  kernel.addFnAttr(blocksName, std::to_string(blocks));
}
