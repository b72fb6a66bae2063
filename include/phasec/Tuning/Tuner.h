// Times candidates on a device, in the midst of the program that they are for.

#ifndef PHASEC_TUNING_TUNER_H
#define PHASEC_TUNING_TUNER_H

#include "phasec/CostModel/Chooser.h"
#include "phasec/CostModel/Timings.h"
#include "phasec/Frontend/Request.h"
#include "phasec/Runtime/Instance.h"

#include <set>

namespace phasec::tuning {

/// One entry of a program, with tensors that are typical of its work.
struct Subject {
  /// What the instance was compiled from. It has one entry.
  frontend::Request request;
  runtime::Instance *instance = nullptr;
  /// Null for a step. Otherwise it has been run.
  const runtime::Call *call = nullptr;
};

struct Search {
  /// The most to time for each choice, with the present one.
  size_t candidates = 0;
  /// No candidate is begun after this long.
  double seconds = 0;
  /// If given, candidates are drawn at random and the model is not asked.
  std::optional<uint32_t> seed;
  /// Any thread may ask this.
  bool (*isInterrupted)() = nullptr;
  /// A file that is locked while timing; empty for none.
  std::string lock;
  /// Where compiled candidates are kept; empty for nowhere.
  std::string cacheDirectory;
  /// When exploring: the facts that have been timed before, by `toText`.
  std::set<std::string> known;
};

struct Findings {
  /// In each, the first row is the choice that the search began with.
  std::vector<costmodel::Timings<costmodel::Partition>> partitions;
  std::vector<costmodel::Timings<costmodel::Schedule>> launches;
  /// A line for each candidate that did not compile, launch or agree.
  std::vector<std::string> dropped;
  /// All of the entry's choices, with the winners among them.
  costmodel::ScheduleFile::Section best;
  TargetInfo target;
  /// What ended the search early, such as a fault that the device does not
  /// recover from. The rest still holds.
  runtime::Status status;
};

/// The subject's tensors are as before afterwards, but for at most a few steps.
runtime::Result<Findings> tune(const Subject &subject, const Search &search);

/// The fastest row, or the first unless that is clearly slower.
template <typename Choice>
const auto &winnerOf(const costmodel::Timings<Choice> &timings) {
  using Row = costmodel::Timings<Choice>::Row;
  const Row &first = timings.rows.front();
  const Row &best =
      *std::ranges::min_element(timings.rows, {}, &Row::microseconds);
  return best.microseconds < 0.99 * first.microseconds ? best : first;
}

/// Keeps other processes that tune off the device while it lives.
class DeviceLock {
public:
  explicit DeviceLock(const std::string &path);
  DeviceLock(const DeviceLock &) = delete;
  ~DeviceLock();

private:
  int descriptor;
};

} // namespace phasec::tuning

#endif // PHASEC_TUNING_TUNER_H
