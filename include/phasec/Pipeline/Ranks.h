// A training step that several processes share.

#ifndef PHASEC_PIPELINE_RANKS_H
#define PHASEC_PIPELINE_RANKS_H

#include "phasec/Frontend/Request.h"

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace phasec::pipeline {

struct Ranks {
  int rank = 0, count = 1;
  /// Whether each takes a whole batch, and not its part of the step's items.
  bool ownBatches = false;
};

/// The request's one entry, a step, then stops before its updates, which become
/// `abi::shardProgram` and `abi::finishProgram`.
void setRanks(frontend::Request &request, Ranks ranks);
std::optional<Ranks> ranksOf(const frontend::Request &request);

/// The tensors that ranks must exchange. A shard is one of `count` equal,
/// consecutive parts.
struct Exchanges {
  /// After the step's own program, every rank needs the sums of these.
  std::vector<std::string> summed;
  /// Of these sums, each needs only its own shard.
  std::vector<std::string> scattered;
  /// What `abi::shardProgram` writes a shard of: those that the rest of a step
  /// reads, and those that only a saved model needs whole.
  std::vector<std::string> gathered, kept;
};

/// Rewrites a module as the front end made it. Without ranks, it does nothing.
llvm::Expected<Exchanges> shareStep(mlir::ModuleOp module,
                                    const frontend::Request &request);

/// What that gives for a request.
llvm::Expected<Exchanges> findExchanges(const frontend::Request &request);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_RANKS_H
