// Maximum flow by shortest augmenting paths, for finding minimum cuts.

#ifndef PHASEC_LIB_ANALYSIS_FLOWNETWORK_H
#define PHASEC_LIB_ANALYSIS_FLOWNETWORK_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallVector.h"

namespace phasec {

class FlowNetwork {
public:
  static constexpr unsigned source = 0, sink = 1;
  static constexpr int64_t unlimited = INT64_MAX / 2;

  explicit FlowNetwork(size_t nodes) : edgesFrom(nodes) {}

  void connect(unsigned from, unsigned to, int64_t capacity);
  void saturate();

  /// Whether more could flow to a node from the source.
  bool isReached(unsigned node) const { return arrivals.contains(node); }

private:
  void search();

  struct Edge {
    unsigned to;
    int64_t room;
  };
  /// Each edge is next to its reverse.
  llvm::SmallVector<Edge> edges;
  llvm::SmallVector<llvm::SmallVector<unsigned>> edgesFrom;
  /// The edge by which the last search came to each node.
  llvm::DenseMap<unsigned, unsigned> arrivals;
};

} // namespace phasec

#endif // PHASEC_LIB_ANALYSIS_FLOWNETWORK_H
