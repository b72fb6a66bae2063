// A compiled program's buffers and launches, as the runtime sees them.

#ifndef PHASEC_RUNTIME_PLAN_H
#define PHASEC_RUNTIME_PLAN_H

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace phasec::runtime {

/// A Bool takes one byte.
enum class ElementType : uint8_t { F32, F16, I32, U32, Bool };

/// See `phase.tensor`.
enum class Role : uint8_t {
  Param,
  State,
  Extern,
  Derived,
  Scratch,
  Argument,
  Result
};

struct Buffer {
  /// Unique in the plan, but for arguments and results, which have their label.
  std::string name;
  Role role = Role::State;
  ElementType type = ElementType::F32;
  /// For an argument or a result, the shape of one item's row.
  std::vector<int64_t> shape;
  /// For an argument or a result, the size of one item's row.
  uint64_t bytes = 0;
  /// Where a scratch buffer lies in the arena that all programs share.
  uint64_t offset = 0;
};

/// Whether a model holds the tensor: a param or a state.
inline bool isSaved(const Buffer &buffer) { return buffer.role <= Role::State; }

enum class Access : uint8_t {
  Read,
  /// Written, and perhaps read.
  Write,
  /// Only added to, as f32. CPU code does that without atomics, so each worker
  /// is given a copy of its own, and the copies are added up afterwards.
  Accumulate
};

struct Parameter {
  uint32_t buffer = 0;
  Access access = Access::Read;
};

/// Kernels find their own number of items and stride over them, so any number
/// of blocks or workers is correct.
///
/// A GPU kernel takes a pointer for each parameter. A CPU kernel is
/// `void(void *const *pointers, int32_t worker, int32_t workers)`.
struct Kernel {
  std::string symbol;
  std::vector<Parameter> parameters;
  /// Absent if it is the call's number of items.
  std::optional<int64_t> maxItems;
  /// Items that a block or a worker takes at a time.
  uint32_t blockItems = 1;
  /// Threads in a GPU block.
  uint32_t threads = 1;
  /// Dynamic shared memory of a GPU block, or the stack that CPU arrays need.
  uint32_t localBytes = 0;
  /// Whether some blocks' items take far longer than others'.
  bool uneven = false;
  /// Blocks that can share the work on one block's items.
  uint32_t team = 1;
};

struct Step {
  enum class Kind : uint8_t { Launch, Clear };
  Kind kind = Kind::Launch;
  /// A kernel to launch, or a buffer to clear.
  uint32_t index = 0;
};

/// Steps that are taken again, each time on the next items, until all of a
/// training step's items have run. See `plan.repeat`.
struct MicroBatches {
  /// Their place among the program's steps.
  uint32_t first = 0, count = 0;
  /// A micro-batch runs at least this many items, or all that are left.
  int64_t leastItems = 1;
  /// If it may run more: the buffer whose first word counts those that ran.
  std::optional<uint32_t> progress;
};

/// See `plan.program`.
struct Program {
  std::string name;
  std::vector<Step> steps;
  std::vector<uint32_t> arguments, results;
  std::optional<uint32_t> call;
  bool chunked = false;
  /// The most items of a training step whose items are given; else zero.
  int64_t maxItems = 0;
  std::optional<MicroBatches> microBatches;
  /// The items of a chunk, if they do not depend on the data; else zero.
  int64_t chunkItems = 0;
};

/// A text, and the type of the value that follows it, if one does.
struct Phrase {
  std::string text;
  std::optional<ElementType> type;
  std::vector<int64_t> shape;
};

/// See `phase.message`.
struct Message {
  enum class Occasion : uint8_t { Print, Assert, NonFinite };
  Occasion occasion = Occasion::Print;
  /// `file:line:column`, and the lines that show that place.
  std::string place, excerpt;
  std::vector<Phrase> phrases;
};

/// The tensors through which kernels ask for messages.
inline constexpr const char *printedTensor = "@printed",
                            *failedTensor = "@failed",
                            *lapsesTensor = "@lapses",
                            *nonFiniteTensor = "@non_finite";

struct Plan {
  std::vector<Buffer> buffers;
  std::vector<Kernel> kernels;
  std::vector<Program> programs;
  uint64_t arenaBytes = 0;
  std::vector<Message> messages;
};

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_PLAN_H
