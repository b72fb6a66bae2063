// place-buffers: puts each buffer in registers, in shared memory or on the
// stack.

#include "phasec/Transforms/Passes.h"

#include "phasec/Analysis/BlockSums.h"
#include "phasec/Dialect/Tile/ChunkOps.h"
#include "phasec/Transforms/Tiling.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_PLACEBUFFERSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using tile::AllocOp;
using tile::Memory;

/// For each item. Registers are for what soon goes on in another layout.
static constexpr int64_t mostBytesInRegisters = 128;

/// What changes of layout take of shared memory, for each item.
static constexpr int64_t stagingBytesPerItem = 40;

namespace {

struct Span {
  AllocOp buffer;
  /// The numbers of its op and of the one that holds its last use.
  int64_t first, last;
  int64_t start = 0, bytes = buffer.getBytes();
};

/// One kind of memory.
class Arena {
public:
  /// Takes the lowest gap that is free for all of the span, if it ends by
  /// `limit`.
  bool place(Span span, int64_t limit, Memory memory) {
    for (const Span &other : placed)
      if (other.first <= span.last && span.first <= other.last &&
          other.start < span.start + span.bytes)
        span.start = std::max(span.start, other.start + other.bytes);
    if (span.start + span.bytes > limit)
      return false;
    placed.insert(llvm::partition_point(placed,
                                        [&](const Span &other) {
                                          return other.start < span.start;
                                        }),
                  span);
    span.buffer.setStart(span.start);
    moveTo(span.buffer, memory);
    return true;
  }

  static void moveTo(AllocOp buffer, Memory memory) {
    tile::BufferType type = buffer.getType();
    buffer.getResult().setType(tile::BufferType::get(
        type.getContext(), type.getSize(), type.getElementType(), memory));
  }

private:
  SmallVector<Span> placed;
};

} // namespace

/// How often products read all of it.
static int64_t timesMultiplied(AllocOp buffer) {
  int64_t times = 0;
  for (Operation *user : buffer->getUsers())
    if (auto loop = dyn_cast<scf::ForOp>(user->getParentOp());
        isa<tile::MatmulOp>(user))
      times +=
          llvm::divideCeilSigned(*getConstantIntValue(loop.getUpperBound()),
                                 *getConstantIntValue(loop.getStep()));
  return times;
}

static bool fitsRegisters(AllocOp buffer) {
  return buffer.getBytes() <= mostBytesInRegisters &&
         llvm::all_of(buffer->getUsers(), [](Operation *user) {
           auto loop = dyn_cast<scf::ForOp>(user->getParentOp());
           return isa<tile::MatmulOp>(user) || !loop ||
                  getConstantIntValue(loop.getUpperBound()) <=
                      getConstantIntValue(loop.getStep());
         });
}

/// The op that gives a chunk, before any change of precision.
static Operation *sourceOf(Value chunk) {
  while (isa<arith::ExtFOp, arith::TruncFOp>(chunk.getDefiningOp()))
    chunk = chunk.getDefiningOp()->getOperand(0);
  return chunk.getDefiningOp();
}

/// If all that the loop does is to copy between the buffer and the item's row
/// in a tensor, that read or write.
static Operation *findCopy(scf::ForOp loop, AllocOp buffer) {
  auto ends = llvm::make_filter_range(
      loop.getBody()->without_terminator(),
      [](Operation &op) { return !op.getNumResults(); });
  if (loop.getNumResults() || !llvm::hasSingleElement(ends) ||
      loop->getBlock() != buffer->getBlock())
    return nullptr;
  Operation *access = nullptr;
  ValueRange indices;
  if (auto store = dyn_cast<tile::StoreOp>(*ends.begin())) {
    auto read = dyn_cast<tile::ReadOp>(sourceOf(store.getValue()));
    if (read && !read.getOffset() && store.getBuffer() == buffer)
      std::tie(access, indices) = std::pair(read, read.getIndices());
  } else if (auto write = dyn_cast<tile::WriteOp>(*ends.begin())) {
    auto load = dyn_cast<tile::LoadOp>(sourceOf(write.getValue()));
    if (load && !load.getOffset() && load.getBuffer() == buffer &&
        write.getCombine() == phase::Combine::Set)
      std::tie(access, indices) = std::pair(write, write.getIndices());
  }
  auto kernel = loop->getParentOfType<tile::KernelOp>();
  if (!access || !llvm::equal(indices, ValueRange(kernel.getIndex())))
    return nullptr;
  phase::TensorOp tensor = phase::tensorOf(access->getOperand(0));
  RankedTensorType contents = phase::contentsOf(access->getOperand(0));
  tile::BufferType type = buffer.getType();
  bool isSame = tensor.getColumnar() && tile::isHalf(contents) &&
                contents.getElementType() == type.getElementType() &&
                phase::sizeOf(phase::rowType(contents)) == type.getSize() &&
                type.getSize() % 8 == 0 &&
                std::cmp_less_equal(kernel.getMaxItems().value_or(INT64_MAX),
                                    contents.getDimSize(0));
  return isSame ? access : nullptr;
}

/// Replaces a buffer by the row that it is a copy of, or is copied to. Gives
/// the loop that made the copy, or null if there is none.
static scf::ForOp replaceByView(AllocOp buffer) {
  for (Operation *user : buffer->getUsers()) {
    auto loop = dyn_cast<scf::ForOp>(user->getParentOp());
    Operation *access = loop ? findCopy(loop, buffer) : nullptr;
    // A guard might end the item between the buffer and its write.
    if (!access || !buffer->getBlock()->getOps<phase::GuardOp>().empty())
      continue;
    OpBuilder builder(buffer);
    Arena::moveTo(buffer, Memory::Tensor);
    Operation *handle = builder.clone(*access->getOperand(0).getDefiningOp());
    buffer.replaceAllUsesWith(
        tile::ViewOp::create(builder, buffer.getLoc(), buffer.getType(),
                             handle->getResult(0), access->getOperand(1))
            .getResult());
    buffer.erase();
    return loop;
  }
  return nullptr;
}

static void placeBuffers(tile::KernelOp kernel, int64_t sharedBytes) {
  // An op's number is above those of the ops inside it.
  DenseMap<Operation *, int64_t> numbers;
  bool sumsOverBlock = false;
  kernel.walk([&](Operation *op) {
    numbers.try_emplace(op, numbers.size());
    sumsOverBlock |= analysis::isSharedGradient(op);
  });
  SmallVector<Span> spans;
  kernel.walk([&](AllocOp buffer) {
    if (fitsRegisters(buffer))
      return Arena::moveTo(buffer, Memory::Registers);
    int64_t last = numbers[buffer];
    for (Operation *user : buffer->getUsers())
      last = std::max(
          last, numbers[buffer->getBlock()->findAncestorOpInBlock(*user)]);
    spans.push_back({buffer, numbers[buffer], last});
  });
  // What is read most often comes first, and then what takes room most briefly.
  llvm::stable_sort(spans, [](Span a, Span b) {
    auto key = [](Span span) {
      return std::pair(-timesMultiplied(span.buffer), span.last - span.first);
    };
    return key(a) < key(b);
  });

  tile::ScheduleAttr schedule = kernel.getScheduleAttr();
  int64_t room = (sharedBytes - schedule.getStaged()) /
                     (schedule.getWidth() * schedule.getWarps()) -
                 stagingBytesPerItem;
  Arena shared, stack;
  for (const Span &span : spans) {
    if (!sumsOverBlock && shared.place(span, room, Memory::Shared))
      continue;
    if (scf::ForOp copy = replaceByView(span.buffer))
      copy.erase();
    else
      stack.place(span, INT64_MAX, Memory::Stack);
  }
}

namespace {

struct PlaceBuffers : transforms::impl::PlaceBuffersPassBase<PlaceBuffers> {
  using Base::Base;

  void runOnOperation() override {
    for (tile::KernelOp kernel : transforms::tiledKernels(getOperation()))
      placeBuffers(kernel, target.getValue().sharedForEachOf(
                               kernel.getScheduleAttr().getBlocks()));
  }
};

} // namespace
