// One rank's part in the steps of a team.

#ifndef PHASEC_LIB_TRAIN_RANKSTEP_H
#define PHASEC_LIB_TRAIN_RANKSTEP_H

#include "phasec/Train/Session.h"

namespace phasec::train {

class RankStep {
public:
  explicit RankStep(Session &session)
      : session(session), team(*session.context().team) {}

  /// The session has been started, and has taken no step.
  Status start();
  /// Queues a step.
  Status run();
  /// Makes whole the states of which each rank keeps only a shard.
  Status gatherAll();

private:
  struct Transfer {
    Team::Exchange kind;
    runtime::Region region;
    runtime::DataType type;
  };
  using Transfers = std::vector<Transfer>;

  Transfer transferOf(Team::Exchange kind, const std::string &tensor);
  Status pack(std::span<const std::string> tensors, runtime::DataType type);
  Status exchange(const Transfers &transfers);

  Session &session;
  Team &team;
  Transfers sums, gathers, finalGathers, broadcasts;
  std::vector<runtime::Memory> packs;
  int64_t steps = 0;
};

} // namespace phasec::train

#endif // PHASEC_LIB_TRAIN_RANKSTEP_H
