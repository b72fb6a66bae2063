// Compiled kernels, kept on disk between runs.

#ifndef PHASEC_PIPELINE_CACHE_H
#define PHASEC_PIPELINE_CACHE_H

#include "phasec/Frontend/Request.h"
#include "phasec/Runtime/Device.h"

namespace phasec::pipeline {

struct CacheEntry {
  runtime::Plan plan;
  /// One for each of the plan's kernels.
  std::vector<runtime::Binary> binaries;
};

/// Any number of processes can share a cache. Nothing here fails: a damaged
/// entry is a miss, and one that cannot be written is dropped.
class Cache {
public:
  /// An empty directory, or an empty key, keeps nothing.
  explicit Cache(std::string directory, uint64_t maxBytes = 512 << 20)
      : directory(std::move(directory)), maxBytes(maxBytes) {}

  /// A hash of everything that compiled code depends on, this executable
  /// included. It is empty if the executable has no build id.
  static std::string key(const frontend::Request &request,
                         const runtime::Device::Info &device);

  std::optional<CacheEntry> find(const std::string &key) const;
  /// Drops the entries that were used longest ago if it grows too large.
  void insert(const std::string &key, const CacheEntry &entry) const;

private:
  std::string pathOf(const std::string &key) const;
  void evict() const;

  std::string directory;
  uint64_t maxBytes;
};

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_CACHE_H
