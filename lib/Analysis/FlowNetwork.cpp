// Maximum flow by shortest augmenting paths, for finding minimum cuts.

#include "FlowNetwork.h"

using namespace phasec;

void FlowNetwork::connect(unsigned from, unsigned to, int64_t capacity) {
  edgesFrom[from].push_back(edges.size());
  edges.push_back({to, capacity});
  edgesFrom[to].push_back(edges.size());
  edges.push_back({from, 0});
}

void FlowNetwork::saturate() {
  for (search(); isReached(sink); search()) {
    llvm::SmallVector<unsigned> path;
    int64_t flow = unlimited;
    for (unsigned node = sink; node != source;
         node = edges[path.back() ^ 1].to) {
      path.push_back(arrivals.at(node));
      flow = std::min(flow, edges[path.back()].room);
    }
    for (unsigned edge : path) {
      edges[edge].room -= flow;
      edges[edge ^ 1].room += flow;
    }
  }
}

void FlowNetwork::search() {
  arrivals = {{source, 0}};
  llvm::SmallVector<unsigned> queue{source};
  for (size_t next = 0; next < queue.size(); ++next)
    for (unsigned edge : edgesFrom[queue[next]])
      if (edges[edge].room && arrivals.insert({edges[edge].to, edge}).second)
        queue.push_back(edges[edge].to);
}
