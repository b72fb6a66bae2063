// The times at which a device reaches points in its queue.

#include "Timestamps.h"

namespace phasec::runtime::vulkan {

static constexpr uint32_t stampsInPool = 256;
static constexpr std::string_view readTime = "read a time";

static uint32_t bitsOfTime(const Adapter &adapter) {
  return adapter.families[adapter.queueFamily].timestampValidBits;
}

Status Timestamps::add() {
  if (!bitsOfTime(gpu.adapter))
    return error(gpu.adapter.name(), " has no timestamps on this queue");
  if (count == pools.size() * stampsInPool) {
    auto pool = gpu.make(gpu.vkCreateQueryPool, gpu.vkDestroyQueryPool,
                         {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                          .queryType = VK_QUERY_TYPE_TIMESTAMP,
                          .queryCount = stampsInPool},
                         readTime);
    PHASEC_TRY(pool.status());
    pools.push_back(*pool);
  }
  Result<VkCommandBuffer> commands = queue.next();
  PHASEC_TRY(commands.status());
  VkQueryPool pool = pools[count / stampsInPool].get();
  uint32_t place = count++ % stampsInPool;
  gpu.vkCmdResetQueryPool(*commands, pool, place, 1);
  gpu.vkCmdWriteTimestamp(*commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool,
                          place);
  return {};
}

Result<std::vector<double>> Timestamps::take() {
  std::vector<uint64_t> ticks(std::exchange(count, 0));
  PHASEC_TRY(queue.finish());
  std::vector<double> times;
  for (uint32_t i = 0; i < ticks.size(); ++i) {
    PHASEC_TRY(
        check(gpu.vkGetQueryPoolResults(
                  gpu.device, pools[i / stampsInPool].get(), i % stampsInPool,
                  1, sizeof(uint64_t), &ticks[i], sizeof(uint64_t),
                  VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
              readTime));
    // The counter wraps round.
    uint64_t elapsed =
        (ticks[i] - ticks[0]) & UINT64_MAX >> (64 - bitsOfTime(gpu.adapter));
    times.push_back(1e-6 * static_cast<double>(elapsed) *
                    gpu.adapter.properties.limits.timestampPeriod);
  }
  return times;
}

} // namespace phasec::runtime::vulkan
