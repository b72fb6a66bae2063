// An open `VkDevice`, and handles that destroy its objects.

#ifndef PHASEC_LIB_RUNTIME_VULKAN_CONNECTION_H
#define PHASEC_LIB_RUNTIME_VULKAN_CONNECTION_H

#include "Adapter.h"

namespace phasec::runtime::vulkan {

/// Must not outlive its connection.
template <typename Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

struct Connection : Loader {
  /// Calls a function such as `vkCreateFence`, and later its opposite.
  template <typename Info, typename Handle, typename Destroy>
  Result<Owned<Handle>>
  make(VkResult(VKAPI_PTR *create)(VkDevice, const Info *,
                                   const VkAllocationCallbacks *, Handle *),
       Destroy destroy, const std::type_identity_t<Info> &info,
       std::string_view action) const {
    Handle handle = nullptr;
    PHASEC_TRY(check(create(device, &info, nullptr, &handle), action));
    return own(handle, destroy);
  }

  template <typename Handle, typename Destroy>
  Owned<Handle> own(Handle handle, Destroy destroy) const {
    return {handle, [device = device, destroy](Handle owned) {
              destroy(device, owned, nullptr);
            }};
  }

  Adapter adapter;
  /// Null for the caller's instance and device. The device is destroyed first.
  Owned<VkInstance> ownInstance;
  Owned<VkDevice> ownDevice;
  VkDevice device = nullptr;
  VkQueue queue = nullptr;
};

} // namespace phasec::runtime::vulkan

#endif // PHASEC_LIB_RUNTIME_VULKAN_CONNECTION_H
