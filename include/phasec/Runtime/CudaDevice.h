// The device that runs kernels on an NVIDIA GPU, through the driver alone.

#ifndef PHASEC_RUNTIME_CUDADEVICE_H
#define PHASEC_RUNTIME_CUDADEVICE_H

#include "phasec/Runtime/Device.h"

#include <deque>

namespace phasec::runtime {

namespace cuda {
struct OpaqueEvent;
struct Session;
} // namespace cuda

class CudaDevice final : public Device {
public:
  /// What this system calls the driver's library.
  static const char *systemDriver();

  /// Opens the first GPU that the driver lists.
  static Result<std::unique_ptr<CudaDevice>>
  open(const std::string &library = systemDriver());
  /// Works in the caller's `CUcontext` and `CUstream`, between `enter` and
  /// `leave`. A null context is the current one, or else the first GPU's.
  static Result<std::unique_ptr<CudaDevice>>
  attach(void *context, void *stream,
         const std::string &library = systemDriver());
  /// Attaches to a GPU's primary context, which CUDA's runtime also uses.
  static Result<std::unique_ptr<CudaDevice>>
  attachPrimary(int ordinal, const std::string &library = systemDriver());

  /// Whether there is a driver, even one that cannot be used.
  static bool isInstalled();
  /// Says on standard error why the CPU is chosen, if a driver is installed.
  static void explainCpu(const std::string &reason,
                         const std::string &library = systemDriver());

  CudaDevice(Info info, std::unique_ptr<cuda::Session> session);
  ~CudaDevice() override;

  /// From now on, code is compiled as for an older architecture.
  Status imitate(TargetInfo older);

  /// Turns PTX into a cubin for this GPU. Any thread may call this.
  Result<std::string> assemble(std::string ptx) const;
  /// Takes a cubin, or PTX, for each kernel.
  Result<std::unique_ptr<Code>> load(const Plan &plan,
                                     std::span<const Binary> binaries);
  /// Whether a block gets the shared memory that the kernel needs.
  Status checkShared(const Kernel &kernel) const;
  void setStream(void *stream);
  /// Whether work can be queued without ending another stream's capture.
  Status checkStream() const;
  /// Tells the capture that the stream is in from all others of this process.
  std::optional<uint64_t> captureId() const;
  /// Lets the work that two functions queue run at the same time. Both come
  /// after all earlier work, and before all later. Not during a capture.
  Status overlap(const std::function<Status()> &first,
                 const std::function<Status()> &second);

  Status enter() override;
  void leave() override;
  bool isCapturing() override;
  bool canReach(const void *address) override;
  Status upload(Region to, const void *from) override;
  Status download(void *to, Region from) override;
  Status copy(Region to, const std::byte *from) override;
  Status clear(Region region) override;
  Status store(std::byte *address, uint32_t word) override;
  Status synchronize() override;
  Status throttle(unsigned depth) override;
  Result<double> time(const std::function<Status()> &work) override;
  Status stamp() override;
  Result<std::vector<double>> takeStamps() override;

private:
  using Mark = std::shared_ptr<cuda::OpaqueEvent>;

  Result<std::byte *> acquire(uint64_t bytes) override;
  void release(std::byte *address, uint64_t bytes) override;
  uint64_t freeBytes() override;
  Result<Mark> mark(unsigned flags);

  std::unique_ptr<cuda::Session> session;
  /// The marks of `throttle` that have not been waited for, oldest first.
  std::deque<Mark> marks;
  std::vector<Mark> stamps;
};

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_CUDADEVICE_H
