// What can be chosen for a kernel, and the facts that the choice depends on.
// All are plain numbers, so that they can be stored and learned from.

#ifndef PHASEC_COSTMODEL_SPACE_H
#define PHASEC_COSTMODEL_SPACE_H

#include "phasec/TargetInfo/TargetInfo.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <string>
#include <vector>

namespace phasec::costmodel {

template <typename Record>
struct Member {
  llvm::StringRef name;
  int64_t Record::*value;
  bool isFlag = false;
};

/// The limits on unrolling that candidates take, in operations. The first is
/// enough for the levels and corners of a grid, and the second for its corners.
inline constexpr int64_t unrollAll = 40'000, unrollInner = 1'500,
                         unrollFew = 64;

/// Stored timings hold facts, and are of no use once one has changed its
/// name or its meaning. This then goes up.
inline constexpr int64_t factsVersion = 2;

/// Of a `tile.kernel`. Amounts are for one item, and a loop of unknown length
/// counts as running for the square root of its bound.
struct LaunchFacts {
  /// The most items; zero if a call gives their number.
  int64_t items = 0;
  /// Whether earlier launches decide how many there are.
  int64_t counted = 0;
  /// Whether neighbouring items read the same row, as the samples of a ray do.
  int64_t coherent = 0;

  /// Scalar operations, and among them divisions and special functions.
  int64_t operations = 0, special = 0;
  /// The bytes at addresses that ascend with the item.
  int64_t streamed = 0;
  /// Requests at any other address.
  int64_t reads = 0, writes = 0;
  /// The bytes of the largest tensor so read, and of the largest added to.
  int64_t gathered = 0, scattered = 0;

  /// Products with a matrix, and those of them in a loop or a branch.
  int64_t products = 0, nestedProducts = 0;
  /// Of products and weight gradients.
  int64_t flops = 0;
  /// Inputs and outputs of the widest product.
  int64_t widestProduct = 0;
  /// The bytes of all packed matrices.
  int64_t weights = 0;
  /// The writes that a block sums, and the elements of all weight gradients.
  int64_t sums = 0, summed = 0;
  /// The most shared memory that one such write needs.
  int64_t operandTile = 0;

  /// The most scalars that are live at once, in arrays of up to 8 and in longer
  /// ones.
  int64_t liveNarrow = 0, liveWide = 0;
  /// The operations in its code, under each limit on unrolling.
  int64_t codeAll = 0, codeInner = 0, codeFew = 0;
  /// Scans, and the largest bound of a loop of unknown length.
  int64_t loops = 0, openBound = 0;
  /// The iterations of a loop that `passes` can divide.
  int64_t divisible = 0;
  /// Whether it has a loop for a pair of lanes, and one for many lanes.
  int64_t spreads = 0, filters = 0;
  /// Whether a loop goes through rows of scratch, as one along a ray does.
  int64_t traverses = 0;

  /// Whether all its work is the weight gradients of stored layers.
  int64_t stored = 0;
  /// The most elements of wide arrays that wait in registers during a product.
  int64_t waiting = 0;
  /// The longest array that it sums or writes outside loops.
  int64_t widestRow = 0;
  /// The instructions of its wide arrays, if each element has its own.
  int64_t codeWide = 0;
  /// The products and weight gradients whose items pick their matrices.
  int64_t grouped = 0;

  /// If it is counted: the samples that its kernel's buffers are sized for.
  int64_t batch = 0;
  /// Whether it is a call whose items take very different times.
  int64_t uneven = 0;
  /// The scalars that it reads, that it writes, and that it adds to memory.
  int64_t loaded = 0, written = 0, added = 0;
  /// Its tensors, the places in its code that read one, and the longest row.
  int64_t tensors = 0, readSites = 0, widestRead = 0;
  /// Its branches, the depth of its loops, and the longest of known length.
  int64_t branches = 0, nesting = 0, longestLoop = 0;
  /// The most scalars that loops carry at once, and the longest array that a
  /// loop builds or a variable indexes.
  int64_t carried = 0, indexed = 0;
  /// The most bytes that are live at once in arrays with several uses.
  int64_t liveShared = 0;
  /// The sums of wide arrays.
  int64_t reductions = 0;
  /// The most inputs and outputs of a product.
  int64_t mostInputs = 0, mostOutputs = 0;
  /// The most rows and columns of a weight gradient.
  int64_t sumRows = 0, sumColumns = 0;
  /// In one iteration of a loop along a list: the words of the rows that it
  /// names, the scalars that are added to such rows, and all operations.
  int64_t listWords = 0, listAdds = 0, listOperations = 0;

  static llvm::ArrayRef<Member<LaunchFacts>> members();
};

/// `#tile.schedule`, which describes the members.
struct Schedule {
  using Facts = LaunchFacts;
  static constexpr llvm::StringLiteral keyword = "launch";

  int64_t width = 32, warps = 8, blocks = 1, unroll = unrollAll, merge = 0;
  int64_t resident = 0, staged = 0, warpgroups = 0, passes = 1, depth = 3;
  int64_t columns = 0, turned = 0;

  static llvm::ArrayRef<Member<Schedule>> members();
  bool operator==(const Schedule &) const = default;
};

/// Of a `phase.kernel` with a gradient, before autodiff.
struct KernelFacts {
  /// The samples that its buffers are sized for.
  int64_t batch = 0;
  /// Whether it may drop items when they are full.
  int64_t dynamicBatch = 0;
  /// Ray loops, their largest bound, and whether rays differ in length.
  int64_t rayLoops = 0, bound = 1, varies = 0;
  /// Whether a ray loop stops on its field, and whether all such loops are long
  /// and search for their samples.
  int64_t stops = 0, searches = 0;
  /// Products, their summed input widths and weights, and the most in one.
  int64_t products = 0, productInputs = 0, weights = 0, largestMatrix = 0;
  /// The most inputs or outputs of a product.
  int64_t widest = 0;
  /// The table reads of one sample, and the bytes of the largest table.
  int64_t reads = 0, gathered = 0;
  /// The scalar operations of one sample.
  int64_t operations = 0;
  /// The matrices of its products; a derivative uses one several times.
  int64_t matrices = 0;
  /// The scalars of one sample's sines, exponentials and such.
  int64_t special = 0;
  /// The largest bound of a scan that can run back or keep checkpoints.
  int64_t reversible = 0;

  static llvm::ArrayRef<Member<KernelFacts>> members();
};

/// The part of `#tile.partition` that is chosen. Its capacities follow.
struct Partition {
  using Facts = KernelFacts;
  static constexpr llvm::StringLiteral keyword = "partition";

  int64_t split = 1, cutTables = 1, activations = 0, weights = 0, layered = 0;
  int64_t half = 0;
  /// The iteration at which a second round begins; zero for one round.
  int64_t round = 0;
  int64_t checkpoints = 0;

  static llvm::ArrayRef<Member<Partition>> members();
  bool operator==(const Partition &) const = default;
};

/// Such as "width=32 warps=8 merge=false".
template <typename Record>
std::string toText(const Record &record) {
  std::string text;
  for (auto [name, value, isFlag] : Record::members())
    text += (text.empty() ? "" : " ") + name.str() + "=" +
            (!isFlag         ? std::to_string(record.*value)
             : record.*value ? "true"
                             : "false");
  return text;
}

/// The analytic choice, which needs no measurements.
Schedule heuristic(const LaunchFacts &facts, const TargetInfo &target);
Partition heuristic(const KernelFacts &facts, const TargetInfo &target);

/// The legal choices that are worth trying, each once. The heuristic's is
/// first.
std::vector<Schedule> candidates(const LaunchFacts &facts,
                                 const TargetInfo &target);
std::vector<Partition> candidates(const KernelFacts &facts,
                                  const TargetInfo &target);

/// The shared memory that a block of so many items has left for weights;
/// negative if none.
int64_t spareShared(const LaunchFacts &facts, int64_t items,
                    const TargetInfo &target);

/// The same, under a schedule that may be block-tiled.
int64_t spareShared(const LaunchFacts &facts, const Schedule &schedule,
                    const TargetInfo &target);

/// Whether the launch can have a schedule with `columns`.
bool canTile(const LaunchFacts &facts, const TargetInfo &target);
/// What such a schedule must stage.
int64_t leastStaged(const LaunchFacts &facts, const Schedule &schedule);
/// The part of that in which a weight gradient keeps its items' units.
inline constexpr int64_t outerSumOverhead = 1024;

/// The heuristic's schedule of one kind, if the launch can have that kind.
Schedule heuristic(const LaunchFacts &facts, const TargetInfo &target,
                   bool isTiled);

/// The rays of a shorter loop differ by too little to share out.
inline constexpr int64_t shortestUneven = 16;

/// The most shared memory for what a pooled sample passes on.
inline constexpr int64_t mostSlotBytes = 96;

/// Most rays that meet a surface stop within this many samples.
inline constexpr int64_t firstRound = 24;

} // namespace phasec::costmodel

#endif // PHASEC_COSTMODEL_SPACE_H
