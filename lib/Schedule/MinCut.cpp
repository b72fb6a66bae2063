// Chooses which values to store, as a minimum cut of the data flow graph.

#include "MinCut.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::schedule;

static constexpr int64_t unlimited = INT64_MAX / 2;

namespace {

/// Maximum flow by shortest augmenting paths.
class Network {
public:
  static constexpr unsigned source = 0, sink = 1;

  explicit Network(size_t nodes) : edgesFrom(nodes) {}

  void connect(unsigned from, unsigned to, int64_t capacity) {
    edgesFrom[from].push_back(edges.size());
    edges.push_back({to, capacity});
    edgesFrom[to].push_back(edges.size());
    edges.push_back({from, 0});
  }

  void saturate() {
    for (search(); isReached(sink); search()) {
      SmallVector<unsigned> path;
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

  /// Whether more could flow to a node from the source.
  bool isReached(unsigned node) const { return arrivals.contains(node); }

private:
  void search() {
    arrivals = {{source, 0}};
    SmallVector<unsigned> queue{source};
    for (size_t next = 0; next < queue.size(); ++next)
      for (unsigned edge : edgesFrom[queue[next]])
        if (edges[edge].room && arrivals.insert({edges[edge].to, edge}).second)
          queue.push_back(edges[edge].to);
  }

  struct Edge {
    unsigned to;
    int64_t room;
  };
  /// Each edge is next to its reverse.
  SmallVector<Edge> edges;
  SmallVector<SmallVector<unsigned>> edgesFrom;
  /// The edge by which the last search came to each node.
  DenseMap<unsigned, unsigned> arrivals;
};

} // namespace

SmallVector<Value>
schedule::findMinCut(const FlatBlock &flat, ArrayRef<Value> wanted,
                     function_ref<Storage(Value)> storageOf) {
  SetVector<Value> values = flat.findAncestors(
      wanted, [&](Value value) { return storageOf(value) == Storage::Only; });

  // Flow runs from uses to definitions. A value is an edge as wide as it is.
  DenseMap<Value, unsigned> entries;
  for (auto [number, value] : llvm::enumerate(values))
    entries[value] = 2 + 2 * number;
  Network network(2 + 2 * values.size());
  auto connect = [&](unsigned from, ArrayRef<Value> inputs) {
    for (Value input : inputs)
      if (entries.contains(input))
        network.connect(from, entries.at(input), unlimited);
  };
  connect(Network::source, wanted);
  for (Value value : values) {
    unsigned entry = entries.at(value), exit = entry + 1;
    Storage storage = storageOf(value);
    network.connect(entry, exit,
                    storage == Storage::Never ? unlimited
                                              : phase::sizeOf(value.getType()));
    if (storage == Storage::Only)
      network.connect(exit, Network::sink, unlimited);
    else if (Operation *op = value.getDefiningOp())
      connect(exit, flat.getInputs(op));
  }

  network.saturate();
  return llvm::filter_to_vector(values, [&](Value value) {
    unsigned entry = entries.at(value);
    return network.isReached(entry) && !network.isReached(entry + 1);
  });
}
