// place-buffers: puts each buffer in registers, in shared memory or on the
// stack.

#include "phasec/Transforms/Passes.h"

#include "StoredRows.h"
#include "phasec/Analysis/BlockSums.h"
#include "phasec/Dialect/Tile/ChunkOps.h"
#include "phasec/Transforms/Tiling.h"

#include "llvm/ADT/MapVector.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_PLACEBUFFERSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::transforms;
using tile::AllocOp;
using tile::Memory;

/// For each item. Registers are for what soon goes on in another layout.
static constexpr int64_t mostBytesInRegisters = 128;

/// What changes of layout take of shared memory, for each item.
static constexpr int64_t stagingBytesPerItem = 40;

/// For fewer reads of a stored row, its copy would take as long as they do.
static constexpr int64_t fewestReadsToCopy = 3;

/// For the weights.
static constexpr int64_t mostSlots = 5, smallestHalvedSlot = 16 * 1024;

namespace {

struct Span {
  Span(AllocOp buffer, int64_t first, int64_t last)
      : buffer(buffer), first(first), last(last), bytes(buffer.getBytes()) {}

  AllocOp buffer;
  /// The numbers of its op and of the one that holds its last use.
  int64_t first, last;
  int64_t start = 0, bytes;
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

  int64_t end() const {
    int64_t end = 0;
    for (const Span &span : placed)
      end = std::max(end, span.start + span.bytes);
    return end;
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

/// How often the products among a buffer's users read all of it.
static int64_t timesMultiplied(const auto &users) {
  int64_t times = 0;
  for (Operation *user : users)
    if (isa<tile::MatmulOp>(user))
      times += tile::tripsOf(cast<scf::ForOp>(user->getParentOp()));
  return times;
}

static bool fitsRegisters(AllocOp buffer) {
  return buffer.getBytes() <= mostBytesInRegisters &&
         llvm::all_of(buffer->getUsers(), [](Operation *user) {
           auto loop = dyn_cast<scf::ForOp>(user->getParentOp());
           return isa<tile::MatmulOp>(user) || !loop ||
                  tile::tripsOf(loop) == 1;
         });
}

/// Leaves the weights no more shared memory than the largest product needs.
static void shrinkSlots(tile::KernelOp kernel) {
  int64_t slot = 0;
  kernel.walk([&](tile::MatmulOp product) {
    slot = std::max(slot, bytesOfWeights(product));
  });
  tile::ScheduleAttr schedule = kernel.getScheduleAttr();
  if (int64_t staged = slot * schedule.getDepth();
      slot && staged < schedule.getStaged())
    kernel.setScheduleAttr(schedule.withStaged(staged));
}

/// What the vectors that all items read take of shared memory.
static int64_t bytesOfVectors(tile::KernelOp kernel) {
  DenseMap<Attribute, int64_t> vectors;
  kernel.walk([&](Operation *op) {
    if (auto lookup = dyn_cast<tile::LookupOp>(op))
      vectors[lookup.getValues()] = lookup.getValues().size();
    if (auto read = dyn_cast<tile::ReadOp>(op);
        read && read.getIndices().empty() &&
        phase::contentsOf(read.getTable()).hasStaticShape())
      vectors[phase::tensorOf(read.getTable()).getSymNameAttr()] =
          phase::sizeOf(phase::contentsOf(read.getTable()));
  });
  return 512 + 4 * llvm::sum_of(vectors.values(), int64_t(0));
}

/// Gives `spare` bytes to the weights. With two slots, a copy has only the time
/// of one slab to arrive, so it is better to halve them.
static void addSlots(tile::KernelOp kernel, int64_t spare) {
  tile::ScheduleAttr old = kernel.getScheduleAttr();
  int64_t slot = old.getStaged() / old.getDepth();
  int64_t room = old.getStaged() + std::max<int64_t>(spare, 0);
  bool multiplies = false, reuses = false;
  kernel.walk([&](tile::MatmulOp product) {
    multiplies = true;
    reuses |= reusesWeights(product);
  });
  if (!multiplies || !old.getWarpgroups())
    return;
  if (room < 3 * slot && slot >= 2 * smallestHalvedSlot && !reuses)
    slot /= 2;
  int64_t depth = std::clamp(room / slot, old.getDepth(),
                             std::max(old.getDepth(), mostSlots));
  kernel.setScheduleAttr(tile::ScheduleAttr::get(
      old.getContext(), old.getWidth(), old.getWarps(), old.getBlocks(),
      old.getUnroll(), old.getMerge(), old.getResident(), depth * slot,
      old.getWarpgroups(), old.getPasses(), depth, old.getColumns(),
      old.getTurned()));
}

namespace {

class BufferPlacer {
public:
  BufferPlacer(tile::KernelOp kernel, const TargetInfo &machine)
      : kernel(kernel), copiesViews(machine.hasAsyncCopies) {
    bool sumsOverBlock = false;
    kernel.walk([&](Operation *op) {
      numbers.try_emplace(op, numbers.size());
      sumsOverBlock |= analysis::isSharedGradient(op);
    });
    tile::ScheduleAttr schedule = kernel.getScheduleAttr();
    if (!sumsOverBlock)
      room = (machine.sharedForEachOf(schedule.getBlocks()) -
              schedule.getStaged()) /
                 (schedule.getWidth() * schedule.getWarps()) -
             stagingBytesPerItem;
  }

  void run() {
    SmallVector<AllocOp> inShared;
    SmallVector<tile::ViewOp> views;
    for (Span &span : findSpans()) {
      SmallVector<RowCopy> copies = findRowCopies(span.buffer);
      // A row that is copied whole needs no room for the rest of a chunk.
      int64_t rowBytes = 2 * llvm::alignTo(span.buffer.getType().getSize(),
                                           tile::narrowestChunk);
      if (llvm::any_of(copies, std::mem_fn(&RowCopy::fillsBuffer)))
        span.bytes = rowBytes;
      // Where only one layer fits, each is copied in when its turn comes. Kept
      // there from the start, it would leave no room for the one before.
      bool takesTurns =
          copiesViews && !copies.empty() && 2 * rowBytes > room &&
          timesMultiplied(span.buffer->getUsers()) >= fewestReadsToCopy;
      if (!takesTurns && shared.place(span, room, Memory::Shared))
        inShared.push_back(span.buffer);
      else if (!copies.empty())
        views.push_back(replaceByView(span.buffer, copies.front()));
      else
        stack.place(span, INT64_MAX, Memory::Stack);
    }
    if (copiesViews)
      for (tile::ViewOp view : views)
        copyForLoops(view);
    for (AllocOp buffer : inShared)
      for (RowCopy copy : findRowCopies(buffer))
        replaceByCopyOp(buffer, copy);
    tile::ScheduleAttr schedule = kernel.getScheduleAttr();
    if (room)
      addSlots(kernel, (room - shared.end()) * schedule.getWidth() *
                               schedule.getWarps() -
                           bytesOfVectors(kernel));
  }

private:
  /// Of the buffers that do not go in registers, the most deserving first.
  SmallVector<Span> findSpans() {
    SmallVector<Span> spans;
    kernel.walk([&](AllocOp buffer) {
      if (fitsRegisters(buffer))
        return Arena::moveTo(buffer, Memory::Registers);
      Span &span = spans.emplace_back(buffer, numbers[buffer], numbers[buffer]);
      for (Operation *user : buffer->getUsers())
        span.last =
            std::max(span.last,
                     numbers[buffer->getBlock()->findAncestorOpInBlock(*user)]);
    });
    // What is read most often comes first, and then what takes room most
    // briefly.
    llvm::stable_sort(spans, [](Span a, Span b) {
      auto key = [](Span span) {
        return std::pair(-timesMultiplied(span.buffer->getUsers()),
                         span.last - span.first);
      };
      return key(a) < key(b);
    });
    return spans;
  }

  /// A row that has no room for all of its life may have some during one loop.
  void copyForLoops(tile::ViewOp view) {
    llvm::MapVector<Operation *, SmallVector<Operation *>> products;
    view->getBlock()->walk([&](tile::MatmulOp product) {
      if (product.getInput() == view)
        products[product->getParentOp()].push_back(product);
    });
    for (auto &[loop, users] : products) {
      if (timesMultiplied(users) < fewestReadsToCopy)
        continue;
      OpBuilder builder(loop);
      auto buffer = AllocOp::create(builder, view.getLoc(), view.getType());
      if (!shared.place({buffer, numbers[loop], numbers[loop]}, room,
                        Memory::Shared)) {
        buffer.erase();
        continue;
      }
      for (Operation *product : users)
        product->replaceUsesOfWith(view, buffer);
      copyIn(builder, view.getHandle(), buffer);
    }
    if (view->use_empty())
      view.erase();
  }

  tile::KernelOp kernel;
  /// In such a copy a lane reads what another has written to global memory.
  /// Only machines with asynchronous copies are known to order that at a
  /// barrier.
  bool copiesViews;
  /// An op's number is above those of the ops inside it.
  DenseMap<Operation *, int64_t> numbers;
  /// The bytes of shared memory for each item.
  int64_t room = 0;
  Arena shared, stack;
};

struct PlaceBuffers : transforms::impl::PlaceBuffersPassBase<PlaceBuffers> {
  using Base::Base;

  void runOnOperation() override {
    for (tile::KernelOp kernel : transforms::tiledKernels(getOperation())) {
      shrinkSlots(kernel);
      BufferPlacer(kernel, target.getValue()).run();
    }
  }
};

} // namespace
