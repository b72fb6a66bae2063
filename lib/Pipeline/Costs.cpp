// What each launch must move and compute, estimated from its tile kernel.

#include "phasec/Pipeline/Costs.h"

#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Dialect/Tile/Ops.h"
#include "phasec/Frontend/Lower.h"
#include "phasec/Pipeline/Passes.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using pipeline::Cost;

void Cost::add(const Cost &other, double times) {
  bytes += times * other.bytes;
  reads += times * other.reads;
  writes += times * other.writes;
  flops += times * other.flops;
}

namespace {

/// How a value differs between neighbouring items.
enum class Spread : uint8_t { Shared, Adjacent, Scattered };

class Estimator {
public:
  Cost estimate(tile::KernelOp kernel) {
    spreads[kernel.getIndex()] = Spread::Adjacent;
    return costOf(kernel.getBodyRegion());
  }

private:
  Spread widest(ValueRange values) const {
    Spread spread = Spread::Shared;
    for (Value value : values)
      spread = std::max(spread, spreads.lookup(value));
    return spread;
  }

  /// The compiler's own offsets and owners ascend, as sums of indices do.
  Spread spreadOf(Operation *op) const {
    Spread spread = widest(op->getOperands());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        spread = std::max(spread, widest(block.getTerminator()->getOperands()));
    if (spread != Spread::Adjacent)
      return spread;
    auto gather = dyn_cast<GatherOp>(op);
    bool isData =
        gather && tensorOf(gather.getTable()).getRole() != Role::Scratch;
    return isData || isa<arith::XOrIOp>(op) ||
                   llvm::any_of(op->getOperandTypes(), isFloat)
               ? Spread::Scattered
               : spread;
  }

  Cost access(ValueRange indices, Type row, double Cost::*requests) const {
    int64_t bytes =
        sizeOf(row) *
        llvm::divideCeil(getElementTypeOrSelf(row).getIntOrFloatBitWidth(), 8);
    Cost cost;
    if (Spread spread = widest(indices); spread == Spread::Adjacent)
      cost.bytes = bytes;
    else if (spread == Spread::Scattered)
      cost.*requests = llvm::divideCeil(bytes, 16);
    return cost;
  }

  static Cost product(Value left, Value right) {
    return {.flops = 2.0 * sizeOf(left.getType()) * sizeOf(right.getType())};
  }

  Cost costOf(Operation *op) {
    Cost cost;
    return llvm::TypeSwitch<Operation *, Cost>(op)
        .Case([&](GatherOp gather) {
          return access(gather.getIndices(), gather.getType(), &Cost::reads);
        })
        .Case([&](ScatterOp scatter) {
          return access(scatter.getIndices(), scatter.getValue().getType(),
                        &Cost::writes);
        })
        .Case<LinearOp, tile::MmaOp>([](auto linear) {
          return product(linear.getInput(), linear.getResult());
        })
        .Case([](OuterAddOp outer) {
          return product(outer.getRows(), outer.getColumns());
        })
        .Case<MapOp, ScanOp>([&](auto loop) {
          for (Value carried : loop.getBody()->getArguments().drop_front())
            spreads[carried] = widest(loop->getOperands());
          cost.add(costOf(loop.getRegion()), loop.getBound());
          return cost;
        })
        .Default([&](Operation *other) {
          for (Region &region : other->getRegions())
            cost.add(costOf(region), 1);
          return cost;
        });
  }

  Cost costOf(Region &region) {
    Cost total;
    for (Operation &op : region.getOps()) {
      total.add(costOf(&op), 1);
      for (Value result : op.getResults())
        spreads[result] = spreadOf(&op);
    }
    return total;
  }

  DenseMap<Value, Spread> spreads;
};

} // namespace

static bool isCountedOnDevice(tile::KernelOp kernel) {
  return kernel.getCount()
      .walk([](TableOp table) {
        return tensorOf(table).getRole() == Role::Scratch
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

llvm::Expected<std::vector<pipeline::KernelCost>>
pipeline::estimateCosts(const frontend::Request &request,
                        target::Machine machine) {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  auto module = frontend::lower(request, context);
  if (!module)
    return module.takeError();
  if (llvm::Error error =
          runPasses(**module, request.sources, [&](OpPassManager &passes) {
            addSchedulePasses(passes, machine);
          }))
    return error;
  std::vector<KernelCost> costs;
  for (auto kernel : (*module)->getOps<tile::KernelOp>())
    costs.push_back({Estimator().estimate(kernel), isCountedOnDevice(kernel)});
  return costs;
}
