// A plan with its code and its buffers, ready to run on a device.

#ifndef PHASEC_RUNTIME_INSTANCE_H
#define PHASEC_RUNTIME_INSTANCE_H

#include "phasec/Runtime/Array.h"
#include "phasec/Runtime/Device.h"

#include <array>
#include <bit>

namespace phasec::runtime {

/// Leaves room for a kernel's 32-bit index to stride past the end.
inline constexpr int64_t maxCallItems = (1LL << 31) - (1 << 24);

/// A program's arguments and results for a number of items, on the device.
/// It can be run any number of times. Rows are zero until they are written.
class Call {
public:
  int64_t items() const { return count; }

  /// All of an argument's rows, by label.
  Status write(std::string_view label, std::span<const std::byte> rows);
  /// All of a result's rows, by label. Waits for the device.
  Status read(std::string_view label, std::span<std::byte> rows) const;
  Result<Array> read(std::string_view label) const;

private:
  friend class Instance;
  struct Rows {
    uint32_t index;
    Buffer buffer;
    Memory memory;
  };
  Result<const Rows *> find(Role role, std::string_view label) const;

  Device *device = nullptr;
  const Program *program = nullptr;
  int64_t count = 0;
  std::vector<Rows> rows;
};

struct StepProfile {
  /// The kernel's symbol, or "clear " and the buffer's name.
  std::string name;
  /// Summed over a call's chunks, or a step's micro-batches.
  double milliseconds = 0;
  KernelUsage usage;
};

/// Work is queued in order; only reading waits for it. The program "@refresh"
/// is run when it is due: after "@init", or after a param or state is written.
class Instance {
public:
  /// Allocates every buffer, zeroed, but for the tensors that the caller will
  /// `lend`. It runs nothing, not even "@init".
  static Result<Instance> create(Device &device, Plan plan,
                                 std::unique_ptr<Code> code,
                                 bool (*isLent)(const Buffer &) = nullptr);

  /// Says where a lent tensor is now: dense, and aligned as an array of one row
  /// is. If it ever moves, run programs only by `refresh` or on arrays.
  void lend(const Buffer &buffer, void *address) {
    regions[&buffer - layout.buffers.data()].address =
        static_cast<std::byte *>(address);
  }

  /// Takes over the memory of the tensors that it was lent from `lender`, which
  /// may then end first.
  void inherit(Instance &lender);

  Device &device() const { return *owner; }
  const Plan &plan() const { return layout; }
  /// A param, state, extern or derived tensor, or null.
  const Buffer *findTensor(std::string_view name) const;
  const Program *findProgram(std::string_view name) const;

  /// Takes one of the plan's own buffers.
  Region regionOf(const Buffer &buffer) const {
    return regions[&buffer - layout.buffers.data()];
  }

  /// A whole tensor; the sizes must agree.
  Status write(std::string_view name, std::span<const std::byte> bytes);
  Status read(std::string_view name, std::span<std::byte> bytes);
  Result<Array> read(std::string_view name);

  /// Sets a 32-bit scalar without waiting for the device.
  template <typename T>
  Status set(std::string_view name, T value) {
    return setWord(name, std::bit_cast<uint32_t>(value));
  }
  template <typename T>
  Result<T> get(std::string_view name) {
    T value;
    PHASEC_TRY(read(name, std::as_writable_bytes(std::span(&value, 1))));
    return value;
  }

  /// Every param and state.
  Result<Arrays> save();

  /// Queues a program that takes no items. A training step waits for each
  /// micro-batch that may not be its last.
  Status run(std::string_view program);

  Result<Call> prepare(std::string_view program, int64_t items);
  /// Queues a call that this instance prepared. It waits for each chunk whose
  /// size depends on the data.
  Status run(const Call &call);
  /// Prepares, writes, runs and reads. Arguments and results go by label and
  /// have the shape `[items, row...]`; arguments are converted to their types.
  Result<Arrays> call(std::string_view program, int64_t items,
                      const Arrays &arguments);

  /// `arrays` are the rows of each argument and then each result, in the
  /// device's memory.
  Status checkArrays(const Program &program, int64_t items,
                     std::span<const void *const> arrays) const;
  /// Queues one of the plan's programs on arrays that `checkArrays` accepts. It
  /// allocates nothing for arrays that it has run on a few times. A call leaves
  /// out the items before `first`.
  Status run(const Program &program, int64_t items,
             std::span<const void *const> arrays, int64_t first = 0);
  /// Queues "@refresh" now, if there is one.
  Status refresh();

  Status synchronize() { return owner->synchronize(); }

  /// Runs a program once, a step at a time, and times each.
  Result<std::vector<StepProfile>> profile(std::string_view program);
  Result<std::vector<StepProfile>> profile(const Call &call);

  KernelUsage usage(uint32_t kernel) const { return code->usage(kernel); }

  /// A program's steps with their memory. `call` is null if it takes no items.
  std::vector<Command> bind(const Program &program, const Call *call) const;
  /// Queues one of them, and nothing that running the program would add.
  Status execute(const Command &command);

private:
  /// What is queued at once. A step of several micro-batches has an opening,
  /// which ends with the first, then the other micro-batches, and a closing.
  enum Part : uint8_t { Whole, Opening, MicroBatch, Closing, Parts };
  struct Range {
    size_t first, count;
  };
  /// A program's commands for some of the caller's arrays.
  struct Binding {
    std::vector<const void *> arrays;
    std::vector<Command> commands;
    int64_t items = -1;
    unsigned uses = 0;
    std::array<Code::Replay, Parts> replays;
  };
  /// What is remembered of a program's calls.
  struct Caller {
    static constexpr size_t maxBindings = 4;
    std::vector<Binding> bindings;
    /// For running it by name; recorded when that is first done.
    Binding plain;
    size_t next = 0;
    /// The items that its `call` tensor holds, or zero.
    int64_t stored = 0;
  };

  Instance() = default;
  Binding &bindArrays(const Program &program, int64_t items,
                      std::span<const void *const> arrays);
  Status setWord(std::string_view name, uint32_t word);
  Result<uint32_t> tensorIndex(std::string_view name) const;
  Result<const Program *> programWithoutItems(std::string_view name) const;
  Status refreshBefore(const Program &program);
  /// If the plan has messages, waits for the device and shows those that were
  /// asked for. A failed assertion is an error, as is a result that is NaN.
  Status showMessages();
  Result<std::vector<uint32_t>> takeWords(std::string_view tensor);
  bool isCurrent(const Binding &binding) const;
  Status forEachChunk(const Program &program, int64_t items,
                      const std::function<Status()> &steps, int64_t first = 0);
  static Range rangeOf(const Program &program, Part part);
  Status record(const Program &program, Binding &binding);
  Status queue(const Program &program, const Binding &binding, Part part,
               bool mayReplay);
  Status forEachPart(const Program &program, int64_t items,
                     const std::function<Status(Part)> &take);
  std::vector<StepProfile> nameSteps(const Program &program) const;
  Status timeSteps(std::span<const Command> commands,
                   std::span<StepProfile> profiles);

  Device *owner = nullptr;
  Plan layout;
  std::vector<Memory> memory;
  /// By buffer; empty for arguments and results.
  std::vector<Region> regions;
  std::unique_ptr<Code> code;
  /// By program.
  std::vector<Caller> callers;
  /// The numbers of the messages that have been shown as warnings.
  std::vector<uint32_t> warned;
  bool stale = false;
  /// Whether the caller has a graph that may write tensors at any time.
  bool captured = false;
};

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_INSTANCE_H
