// A place to keep buffers and run kernels, in the order that they are asked
// for.

#ifndef PHASEC_RUNTIME_DEVICE_H
#define PHASEC_RUNTIME_DEVICE_H

#include "phasec/Runtime/Plan.h"
#include "phasec/Runtime/Status.h"
#include "phasec/TargetInfo/TargetInfo.h"

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>

namespace phasec::runtime {

class Device;

/// A range of a device's memory.
struct Region {
  std::byte *address = nullptr;
  uint64_t bytes = 0;
};

/// Owns a region, and returns it to its device's pool.
class Memory {
public:
  Memory() = default;
  Region region() const { return {block.get(), bytes}; }

private:
  friend class Device;
  struct Return {
    Device *device;
    uint64_t capacity;
    void operator()(std::byte *address) const;
  };
  std::unique_ptr<std::byte, Return> block;
  uint64_t bytes = 0;
};

/// A step with its memory.
struct Command {
  Step step;
  /// One for each of a kernel's parameters, or the one to clear.
  std::vector<Region> regions;
  /// The most items that a kernel may find.
  int64_t items = 0;
};

/// What the driver says that a thread of a kernel uses; zero where unknown.
struct KernelUsage {
  int registers = 0;
  int localBytes = 0;
  /// Blocks that fit on a multiprocessor at once.
  int residentBlocks = 0;
};

/// One kernel's machine code: a cubin, PTX, SPIR-V, or an object file.
struct Binary {
  /// The kernel's name in the image.
  std::string entry;
  std::string image;
};

/// A plan's kernels, loaded on a device.
class Code {
public:
  virtual ~Code() = default;

  virtual Status launch(const Command &command) = 0;
  virtual KernelUsage usage(uint32_t kernel) const { return {}; }

  using Replay = std::function<Status()>;
  /// Prepares commands that will be run many times. The function must not
  /// outlive this object. It is empty if launching them one by one is as good.
  virtual Result<Replay> record(std::span<const Command> commands) {
    return Replay();
  }
};

/// A device outlives its memory, its code and its instances, and is used from
/// one thread: the one that opened it, or any between `enter` and `leave`.
class Device {
public:
  enum class Kind : uint8_t { Cpu, Cuda, CudaSim, Vulkan };
  struct Info {
    Kind kind = Kind::Cpu;
    /// As `--device` spells it.
    std::string name;
    /// Such as "NVIDIA H100 (sm_90, 79.1 GiB)".
    std::string description;
    /// What its code is compiled for.
    TargetInfo target;
    /// Such as 12040 for CUDA 12.4; zero where there is no driver.
    int driverVersion = 0;
    /// Whether it is a real GPU, and not a CPU that stands in for one.
    bool isCard = kind == Kind::Cuda;
    /// The most that `allocate` gives in one piece.
    uint64_t largestAllocation = INT64_MAX;
  };

  explicit Device(Info info) : facts(std::move(info)) {}
  Device(const Device &) = delete;
  virtual ~Device() = default;

  const Info &info() const { return facts; }

  /// Lets this thread use the device, until `leave` restores what it had.
  virtual Status enter() { return {}; }
  virtual void leave() {}
  /// Whether work is going into the caller's graph instead of being done.
  virtual bool isCapturing() { return false; }
  /// Whether kernels can use memory that the caller allocated.
  virtual bool canReach(const void *address) { return true; }

  /// Zeroed, aligned to 64 bytes, and followed by 64 that may be read.
  Result<Memory> allocate(uint64_t bytes);
  /// What could still be allocated.
  uint64_t availableBytes();
  /// The most that the pool has held.
  uint64_t peakBytes() const { return peak; }
  /// Releases the pool's idle blocks. A subclass's destructor calls this.
  void trim();

  /// The host's bytes may be reused as soon as this returns.
  virtual Status upload(Region to, const void *from) = 0;
  /// Waits for earlier work.
  virtual Status download(void *to, Region from) = 0;
  virtual Status copy(Region to, const std::byte *from) = 0;
  virtual Status clear(Region region) = 0;
  /// Sets 32 bits without waiting for earlier work.
  virtual Status store(std::byte *address, uint32_t word) = 0;

  virtual Status synchronize() { return {}; }
  /// Marks the work so far, and waits until at most `depth` marks are ahead of
  /// the device. Called after each step, it keeps a loop that close.
  virtual Status throttle(unsigned depth) { return {}; }
  /// The milliseconds that the device spends on what `work` gives it.
  virtual Result<double> time(const std::function<Status()> &work);
  /// Notes when the device reaches this point, and does not wait for that.
  virtual Status stamp() = 0;
  /// Waits, and gives each stamp's milliseconds since the first. The next stamp
  /// is a first one again.
  virtual Result<std::vector<double>> takeStamps() = 0;

protected:
  /// Zeroed memory from the system, or null if it has too little.
  virtual Result<std::byte *> acquire(uint64_t bytes) = 0;
  virtual void release(std::byte *address, uint64_t bytes) = 0;
  /// What `acquire` could still give.
  virtual uint64_t freeBytes() = 0;

  uint64_t heldBytes() const { return held; }
  void setInfo(Info info) { facts = std::move(info); }

private:
  friend class Memory;
  Info facts;
  std::multimap<uint64_t, std::byte *> idle;
  uint64_t held = 0, peak = 0;
};

/// The blocks or workers that a kernel has work for: from 1 to `limit`.
uint32_t countBlocks(const Kernel &kernel, int64_t items, uint32_t limit);

/// Such as "1.5 GiB".
std::string formatBytes(uint64_t bytes);

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_DEVICE_H
