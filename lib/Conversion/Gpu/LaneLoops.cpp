// Loops whose iterations are shared out: among an item's lanes, or among passes
// over the items.

#include "GpuEmitter.h"
#include "PackedHalves.h"

#include "phasec/Dialect/Phase/Marks.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

static constexpr int64_t shortestKeptSum = 16;

bool conversion::worksAlone(Operation *op) {
  return !op->walk([](Operation *inner) {
              return isa<tile::MmaOp>(inner) || phase::isGrouped(inner) ||
                             sumsOverBlock(inner)
                         ? WalkResult::interrupt()
                         : WalkResult::advance();
            }).wasInterrupted();
}

bool conversion::spreadsOverLanes(phase::MapOp map) {
  std::optional<int64_t> count = IrBuilder::asInteger(map.getCount());
  if (!count || *count % 2 || *count == 0 || *count > 64 || map.getNumStacked())
    return false;
  bool accesses = false, innermost = true;
  map.getBody()->walk([&](Operation *op) {
    if (!isa<phase::GatherOp, phase::ScatterOp>(op) ||
        phase::contentsOf(op->getOperand(0)).getRank() == 0)
      return;
    accesses = true;
    innermost &= op->getParentOfType<phase::MapOp>() == map;
  });
  return accesses && innermost && worksAlone(map);
}

bool GpuEmitter::sharesIterations(Operation *op) {
  auto map = dyn_cast<phase::MapOp>(op);
  // All of a warp's products wait for the longest of its rays' searches.
  if (lanesPerItem == 2 && pool && isa<phase::ScanOp>(op) &&
      !op->getBlock()->getOps<tile::DealOp>().empty())
    return Filter::match(op).has_value();
  if (lanesPerItem <= 2)
    return lanesPerItem == 2 && map && spreadsOverLanes(map) &&
           unrolledCount(map);
  if (!map)
    return Filter::match(op).has_value();
  return !map.getNumStacked() && !unrolledCount(map) && worksAlone(map);
}

phase::MapOp conversion::divisibleLoop(tile::KernelOp kernel) {
  auto writers = llvm::make_filter_range(*kernel.getBody(), [](Operation &op) {
    return !isMemoryEffectFree(&op);
  });
  auto map = llvm::hasSingleElement(writers)
                 ? dyn_cast<phase::MapOp>(*writers.begin())
                 : nullptr;
  bool multiplies =
      kernel.walk([](tile::MmaOp) { return WalkResult::interrupt(); })
          .wasInterrupted();
  return map && !multiplies && !map.getNumResults() && worksAlone(map) &&
                 IrBuilder::asInteger(map.getCount()).value_or(0) <= 64 &&
                 IrBuilder::isConstant(map.getCount())
             ? map
             : nullptr;
}

void GpuEmitter::emitPass(phase::MapOp map) {
  int64_t count = *IrBuilder::asInteger(map.getCount()),
          passes = schedule.getPasses();
  Value first = code.div(code.mul(pass, count), passes);
  Value end = code.div(code.mul(code.add(pass, 1), count), passes);
  auto emit = [&](Value index) {
    emitBlock(*map.getBody(), {Array::of(index)});
  };
  if (!IrBuilder::isConstant(pass))
    return within(map, Lockstep::Warp,
                  [&] { code.forRange(first, end, code.i32(1), emit); });
  for (int64_t index = *IrBuilder::asInteger(first);
       index < IrBuilder::asInteger(end); ++index)
    emit(code.i32(index));
}

// Two unrolled loops over the cells around one point compute the same
// addresses. LLVM and ptxas would keep them all from one to the other,
// in local memory. So the second adds a zero that neither knows of to the
// point.
void GpuEmitter::hideRepeatedInputs(phase::MapOp map) {
  if (!isa<tile::KernelOp, tile::PoolOp>(map->getParentOp()) ||
      !unrolledCount(map) ||
      !map.getBody()
           ->walk([](phase::MapOp inner) {
             return spreadsOverLanes(inner) ? WalkResult::interrupt()
                                            : WalkResult::advance();
           })
           .wasInterrupted())
    return;
  SetVector<Value> inputs;
  getUsedValuesDefinedAbove(map.getRegion(), inputs);
  Type i32 = code.builder.getI32Type(), f32 = code.builder.getF32Type();
  for (Value input : inputs) {
    if (!phase::isFloat(input.getType()) ||
        phase::sizeOf(input.getType()) >= 8 ||
        input.getParentBlock() != map->getBlock() ||
        matchPattern(input, m_Constant()) || loopInputs.insert(input).second)
      continue;
    Value zero =
        code.rem(code.create<LLVM::PtrToIntOp>(i32, tensorPointer(0)), 2);
    SmallVector<Value> elements = held(input)->elements();
    for (Value &element : elements)
      element = code.convert<arith::BitcastOp>(
          code.add(code.convert<arith::BitcastOp>(element, i32), zero), f32);
    bind(input, Array::of(elements));
  }
}

void GpuEmitter::emitOp(Operation *op) {
  dispatch(op);
  if (ordered.contains(op) && converged && !spread)
    warp.synchronize();
}

void GpuEmitter::dispatch(Operation *op) {
  if ((chunks && chunks->emit(op)) || (pool && pool->emit(op)))
    return;
  if (auto read = dyn_cast<tile::ReadOp>(op))
    prefetchNextBits(read);
  if (fragments.emit(op) || vectors.emit(op))
    return;
  if (emitInTraversal(op) || emitSubgroupProduct(op) || windows.emit(op))
    return;
  if (op->hasAttr(phase::inHalves) && !hasProducts && !machine.isVulkan())
    return bind(
        op->getResult(0),
        Array::of(computeInHalves(code, op, held(op->getOperand(0))->elements(),
                                  held(op->getOperand(1))->elements())));
  if (auto narrow = dyn_cast<tile::NarrowOp>(op))
    return emitNarrow(narrow);
  if (isa<tile::ShrinkOp, tile::ScaleOp>(op))
    return bind(op->getResult(0),
                scaled(held(op->getOperand(0)), held(op->getOperand(1))));
  if (auto map = dyn_cast<phase::MapOp>(op))
    hideRepeatedInputs(map);
  if (schedule.getPasses() > 1 && op->getParentOp() == kernel &&
      !isMemoryEffectFree(op))
    return emitPass(cast<phase::MapOp>(op));
  if (auto sum = dyn_cast<phase::SumOp>(op); sum && hasProducts) {
    Emitter::emitOp(op);
    // Or its terms might wait in registers through all the products after it.
    if (held(sum.getInput())->size >= shortestKeptSum &&
        !IrBuilder::isConstant(scalar(sum)))
      warp.keep(scalar(sum));
    return;
  }
  if (weights && weights->streamsIn(op)) {
    weights->open();
    Emitter::emitOp(op);
    return weights->close();
  }
  if (std::optional<Filter> filter = matchLookahead(op, lanesPerItem))
    return emitLookahead(*filter);
  if (!converged || spread || !sharesIterations(op)) {
    Emitter::emitOp(op);
    if (partlySummed.erase(op))
      finishSums(cast<phase::MapOp>(op),
                 llvm::map_to_vector(op->getResults(),
                                     [&](Value sum) { return held(sum); }));
    return;
  }
  llvm::SaveAndRestore outerSpread(spread, true);
  if (auto map = dyn_cast<phase::MapOp>(op))
    return emitShared(map);
  emitFilter(*Filter::match(op));
}

LazyValue GpuEmitter::sumOverLanes(const LazyValue &array) {
  return piecemeal(array->size, [this, array](Array &, int64_t at) {
    Value total = array->at(at);
    // Not fused, so that all lanes get the same bits.
    for (int64_t reach = 1; reach < lanesPerItem; reach *= 2) {
      Value other = warp.shuffle(ShuffleKind::Xor, total, code.i32(reach));
      total = total.getType().isF32() ? code.binary<arith::AddFOp>(total, other)
                                      : code.add(total, other);
    }
    return total;
  });
}

/// Adds up each lane's part of a map's sums, unless the map around it does
/// nothing with them but add them up too.
void GpuEmitter::finishSums(phase::MapOp map, ArrayRef<LazyValue> sums) {
  auto outer = dyn_cast<phase::MapOp>(map->getParentOp());
  bool passedOn =
      outer && !outer.getNumStacked() && unrolledCount(outer) &&
      llvm::equal(map.getResults(), outer.getYield()->getOperands()) &&
      llvm::all_of(map.getResults(), [](Value sum) { return sum.hasOneUse(); });
  if (passedOn)
    partlySummed.insert(outer);
  for (auto [source, sum] : llvm::zip_equal(map.getSummed(), sums))
    bind(source, passedOn ? sum : sumOverLanes(sum));
}

void GpuEmitter::emitShared(phase::MapOp map) {
  Value side = code.rem(warp.lane, lanesPerItem);
  SmallVector<LazyValue> sums;
  if (std::optional<int64_t> count = unrolledCount(map)) {
    for (int64_t first = 0; first < *count; first += lanesPerItem) {
      Value index = code.binary<arith::OrIOp>(side, code.i32(first));
      addInto(sums, emitBlock(*map.getBody(), {Array::of(index)}));
    }
  } else {
    SmallVector<Local> totals;
    for (Type type : map.getResultTypes())
      totals.push_back(zeros(type));
    Value length = scalar(map.getCount());
    within(map, Lockstep::None, [&] {
      code.forRange(side, length, code.i32(lanesPerItem), [&](Value index) {
        SmallVector<LazyValue> next = views(totals);
        addInto(next, emitBlock(*map.getBody(), {Array::of(index)}));
        for (auto [total, sum] : llvm::zip_equal(totals, next))
          assign(total, code.i32(0), sum->elements());
      });
    });
    sums = views(totals);
  }
  finishSums(map, sums);
}
