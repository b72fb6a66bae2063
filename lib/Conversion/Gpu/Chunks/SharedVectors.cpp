// The vectors that all items of a block-tiled kernel read, such as biases.

#include "SharedVectors.h"

#include "phasec/Analysis/BlockSums.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// A longer one would take a thread too many registers to copy.
static constexpr int64_t longestVector = 2048;

/// Null unless `op` reads words that are the same for all items.
static Attribute keyOfVector(Operation *op) {
  if (auto lookup = dyn_cast<tile::LookupOp>(op))
    return lookup.getValues();
  auto read = dyn_cast<tile::ReadOp>(op);
  if (!read || !read.getIndices().empty() ||
      !phase::contentsOf(read.getTable()).hasStaticShape() ||
      !read.getType().getElementType().isF32() ||
      phase::tensorOf(read.getTable()).getBands())
    return {};
  return phase::tensorOf(read.getTable()).getSymNameAttr();
}

static int64_t sizeOfVector(Operation *op) {
  auto lookup = dyn_cast<tile::LookupOp>(op);
  return lookup ? lookup.getValues().size()
                : phase::contentsOf(op->getOperand(0)).getNumElements();
}

static int64_t bytesOfVector(Operation *op) {
  return 4 * llvm::alignTo(sizeOfVector(op), 8);
}

/// An op that reads each of the vectors that fit.
static llvm::MapVector<Attribute, Operation *>
chooseVectors(tile::KernelOp kernel, int64_t room) {
  llvm::MapVector<Attribute, Operation *> chosen;
  bool sumsOverBlock = false;
  kernel.walk([&](Operation *op) {
    sumsOverBlock |= analysis::isSharedGradient(op);
    Attribute key = keyOfVector(op);
    if (key && !tile::isHalf(op->getResult(0).getType()) &&
        sizeOfVector(op) <= longestVector && bytesOfVector(op) <= room &&
        chosen.insert({key, op}).second)
      room -= bytesOfVector(op);
  });
  // The operands of such a sum take what is left.
  if (sumsOverBlock)
    chosen.clear();
  return chosen;
}

int64_t SharedVectors::bytesFor(tile::KernelOp kernel, int64_t room) {
  int64_t bytes = 0;
  for (auto [key, op] : chooseVectors(kernel, room))
    bytes += bytesOfVector(op);
  return bytes;
}

SharedVectors::SharedVectors(IrBuilder &code, Warp &warp, tile::KernelOp kernel,
                             Constants &constants, Value shared, int64_t bytes,
                             function_ref<Value(Value)> pointerOf)
    : constants(constants) {
  int64_t threads = warpSize * kernel.getScheduleAttr().getWarps();
  // All loads come first, so that they wait for memory together.
  SmallVector<std::pair<Value, Value>> words;
  int64_t offset = 0;
  for (auto [key, op] : chooseVectors(kernel, bytes)) {
    Type word = wordType(getElementTypeOrSelf(op->getResult(0)));
    auto lookup = dyn_cast<tile::LookupOp>(op);
    Value from = lookup ? constants.addressOf(lookup.getValues())
                        : pointerOf(op->getOperand(0));
    Vector &copy = copies[key];
    copy = {code.advance(shared, word, code.i32(offset)),
            bytesOfVector(op) / 4};
    offset += copy.size;
    for (int64_t first = 0; first < sizeOfVector(op); first += threads) {
      Value at = code.binary<arith::MinUIOp>(code.add(warp.thread, first),
                                             code.i32(sizeOfVector(op) - 1));
      words.emplace_back(code.load(word, code.advance(from, word, at)),
                         code.advance(copy.start, word, at));
    }
  }
  for (auto [word, place] : words)
    code.store(word, place);
  if (!words.empty())
    warp.synchronizeBlock();
}

std::optional<SharedVectors::Vector> SharedVectors::of(tile::ReadOp op) const {
  Attribute key = keyOfVector(op);
  if (!key || !copies.contains(key))
    return std::nullopt;
  return copies.at(key);
}

SharedVectors::Vector SharedVectors::of(tile::LookupOp op) {
  if (copies.contains(op.getValues()))
    return copies.at(op.getValues());
  return {constants.addressOf(op.getValues()), op.getValues().size()};
}
