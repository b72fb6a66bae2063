// A device whose memory is the host's, and whose work is done at once.

#ifndef PHASEC_RUNTIME_HOSTDEVICE_H
#define PHASEC_RUNTIME_HOSTDEVICE_H

#include "phasec/Runtime/Device.h"

namespace phasec::runtime {

class HostDevice : public Device {
public:
  using Device::Device;
  ~HostDevice() override { trim(); }

  Status upload(Region to, const void *from) final;
  Status download(void *to, Region from) final;
  Status clear(Region region) override;
  Status store(std::byte *address, uint32_t word) final;

private:
  Result<std::byte *> acquire(uint64_t bytes) final;
  void release(std::byte *address, uint64_t bytes) final;
  uint64_t freeBytes() final;
};

} // namespace phasec::runtime

#endif // PHASEC_RUNTIME_HOSTDEVICE_H
