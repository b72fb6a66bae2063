// The transpose rules of branches and loops.

#include "Linear.h"
#include "Rules.h"
#include "Transposer.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

namespace {

/// What a transposed region adds to one place of a value that it captures. Each
/// becomes a result.
struct Outflow {
  Value captured;
  Place place;
  /// For each of the op's regions, terms that cover the place.
  std::array<Cotangent, 2> terms;

  Type type() const { return place.typeIn(captured.getType()); }
};

} // namespace

/// Sorts what is left in `region` by place. A place that only has a meaning
/// inside the region widens to the whole value.
static void collectOutflows(Transposer &region, unsigned regionNumber,
                            SmallVectorImpl<Outflow> &outflows) {
  Block *body = region.builder.getBlock();
  auto isKnownOutside = [&](const Place &place) {
    if (place.kind != Place::Kind::DynamicRow)
      return place.kind != Place::Kind::Stacked;
    Value index = place.dynamic;
    return index.getParentBlock() != body ||
           (body->getNumArguments() && index == body->getArgument(0));
  };
  for (auto &[captured, cotangent] : region.takeRest())
    for (auto [term, place] : cotangent.terms()) {
      bool narrow = isKnownOutside(place);
      Place outer = narrow ? place : Place();
      auto *outflow = llvm::find_if(outflows, [&](const Outflow &known) {
        return known.captured == captured && known.place == outer;
      });
      if (outflow == outflows.end())
        outflow = &outflows.emplace_back(Outflow{captured, outer});
      outflow->terms[regionNumber].add(term, narrow ? Place() : place);
    }
}

static void transpose(scf::IfOp branch, Transposer &t) {
  SmallVector<Cotangent> cotangents;
  for (Value result : branch.getResults())
    cotangents.push_back(t.take(result));

  std::array<Region, 2> sides;
  SmallVector<Outflow> outflows;
  for (auto [number, side] : llvm::enumerate(sides)) {
    Block &source = branch->getRegion(number).front();
    Transposer inner = t.enter(source, side.emplaceBlock());
    for (auto [yielded, cotangent] :
         llvm::zip_equal(source.back().getOperands(), cotangents))
      inner.add(yielded, cotangent);
    inner.run();
    collectOutflows(inner, number, outflows);
  }

  auto types = llvm::map_to_vector(outflows, std::mem_fn(&Outflow::type));
  auto transposed =
      scf::IfOp::create(t.builder, types, t.primal(branch.getCondition()),
                        /*addThenBlock=*/false,
                        /*addElseBlock=*/false);
  for (auto [number, side] : llvm::enumerate(sides)) {
    auto builder = t.builder;
    builder.setInsertionPointToEnd(&side.front());
    SmallVector<Value> yielded;
    for (const Outflow &outflow : outflows)
      yielded.push_back(outflow.terms[number].total(builder, outflow.type()));
    scf::YieldOp::create(builder, yielded);
    transposed->getRegion(number).takeBody(side);
  }
  for (auto [outflow, result] :
       llvm::zip_equal(outflows, transposed.getResults()))
    t.add(outflow.captured, result, outflow.place);
}

namespace {

/// What the transposes of maps and scans share.
class LoopTransposer {
public:
  LoopTransposer(Block &source, ValueRange stacked, Transposer &outer)
      : body(std::make_unique<Block>()), inner(outer.enter(source, *body)),
        outer(outer) {
    for (Value result : stacked) {
      arrays.push_back(outer.take(result));
      arrays.back().mergeConstantPlaces(outer.builder, result.getType());
    }
  }

  /// Transposes the body, given that it stacks `yielded`.
  void run(ValueRange yielded) {
    for (auto [array, row] : llvm::zip(arrays, yielded))
      inner.add(row, array.row(inner.builder, body->getArgument(0)));
    inner.run();
  }

  /// Divides what flows out of the body into `rows` and `sums`.
  void collect() {
    SmallVector<Outflow> outflows;
    collectOutflows(inner, 0, outflows);
    for (Outflow &outflow : outflows)
      (outflow.place.dynamic == body->getArgument(0) ? rows : sums)
          .push_back(std::move(outflow));
  }

  void appendRows(SmallVectorImpl<Value> &yielded) {
    for (const Outflow &row : rows)
      yielded.push_back(row.terms[0].total(inner.builder, row.type()));
  }

  void appendSums(SmallVectorImpl<Value> &yielded) {
    for (const Outflow &sum : sums)
      yielded.push_back(sum.terms[0].total(inner.builder, widened(sum.type())));
  }

  /// Passes the transposed loop's results on to the captured values.
  void distribute(Value count, ValueRange stacked, ValueRange summed) {
    for (auto [row, array] : llvm::zip_equal(rows, stacked))
      outer.add(row.captured, array, {Place::Kind::Stacked, count});
    for (auto [sum, result] : llvm::zip_equal(sums, summed))
      outer.add(sum.captured, result, sum.place);
  }

  std::unique_ptr<Block> body;
  Transposer inner;
  /// The cotangents of the source's stacked results.
  SmallVector<Cotangent> arrays;
  SmallVector<Outflow> rows, sums;

private:
  Transposer &outer;
};

} // namespace

bool autodiff::isAtMost(Value count, Value limit) {
  APInt low, high;
  if (matchPattern(count, m_ConstantInt(&low)) &&
      matchPattern(limit, m_ConstantInt(&high)))
    return low.sle(high);
  if (count == limit)
    return true;
  if (auto least = count.getDefiningOp<arith::MinSIOp>())
    return isAtMost(least.getLhs(), limit) || isAtMost(least.getRhs(), limit);
  auto scan = count.getDefiningOp<ScanOp>();
  return scan && count == scan.getTrips() && isAtMost(scan.getCount(), limit);
}

/// A count of at most `limit` from which on all `arrays` are zero.
static Value shortestCount(ArrayRef<Cotangent> arrays, Value limit) {
  Value longest;
  for (const Cotangent &array : arrays)
    for (auto [term, place] : array.terms()) {
      if (place.kind != Place::Kind::Stacked)
        return limit;
      if (!longest || isAtMost(longest, place.dynamic))
        longest = place.dynamic;
      else if (!isAtMost(place.dynamic, longest))
        return limit;
    }
  return longest && isAtMost(longest, limit) ? longest : limit;
}

static void transpose(MapOp map, Transposer &t) {
  LoopTransposer loop(*map.getBody(), map.getStacked(), t);
  Value limit = t.primal(map.getCount());
  Value count = shortestCount(loop.arrays, limit);
  ValueRange yielded = map.getYield()->getOperands();
  for (OpResult sum : map.getSummed())
    if (Cotangent cotangent = t.take(sum); !cotangent.isZero()) {
      count = limit;
      loop.inner.add(yielded[sum.getResultNumber()],
                     cotangent.total(t.builder, sum.getType()));
    }
  loop.run(yielded);
  loop.collect();

  SmallVector<Value> results;
  loop.appendRows(results);
  loop.appendSums(results);
  YieldOp::create(loop.inner.builder, results);
  MapOp transposed = createMap(t.builder, map.getLoc(), count, map.getBound(),
                               loop.rows.size(), std::move(loop.body));
  transposed->setDiscardableAttrs(map->getDiscardableAttrDictionary());
  loop.distribute(count, transposed.getStacked(), transposed.getSummed());
}

static void transpose(ScanOp scan, Transposer &t) {
  LoopTransposer loop(*scan.getBody(), scan.getStacked(), t);
  SmallVector<Value> inits, results;
  auto carry = [&](Value init) {
    inits.push_back(init);
    return loop.body->addArgument(init.getType(), scan.getLoc());
  };
  ValueRange yielded = scan.getYield()->getOperands();
  for (auto [last, next] : llvm::zip(scan.getFinals(), yielded))
    loop.inner.add(next, carry(t.takeTotal(last)));
  size_t numCarried = inits.size();
  loop.run(yielded.drop_front(numCarried));
  for (Value carried : scan.getCarried())
    results.push_back(loop.inner.takeTotal(carried));
  loop.collect();

  for (Outflow &sum : loop.sums)
    sum.terms[0].add(
        carry(createZero(t.builder, scan.getLoc(), widened(sum.type()))));
  loop.appendSums(results);
  loop.appendRows(results);
  YieldOp::create(loop.inner.builder, results);
  Value count = t.primal(scan.getCount());
  ScanOp transposed =
      createScan(t.builder, scan.getLoc(), count, scan.getBound(), inits,
                 !scan.getReverse(), std::move(loop.body));
  transposed->setDiscardableAttrs(scan->getDiscardableAttrDictionary());
  for (auto [init, first] : llvm::zip(scan.getInits(), transposed.getFinals()))
    t.add(init, first);
  loop.distribute(count, transposed.getStacked(),
                  transposed.getFinals().drop_front(numCarried));
}

namespace {
template <typename Op>
struct RegionModel : TransposeRule::ExternalModel<RegionModel<Op>, Op> {
  /// The ops inside answer for themselves.
  bool isLinearIn(Operation *, const Dependence &) const { return true; }

  SmallVector<Value> getTerms(Operation *op, const Dependence &linear) const {
    SmallVector<Value> terms;
    for (auto [number, result] : llvm::enumerate(op->getResults())) {
      if (!linear.contains(result))
        continue;
      // Only a scan has operands after the first: its inits.
      if (number + 1 < op->getNumOperands())
        terms.push_back(op->getOperand(number + 1));
      for (Region &region : op->getRegions())
        terms.push_back(region.front().back().getOperand(number));
    }
    return terms;
  }

  void transpose(Operation *op, Transposer &transposer) const {
    ::transpose(cast<Op>(op), transposer);
  }
};
} // namespace

void autodiff::attachRegionTransposeRules(MLIRContext &context) {
  scf::IfOp::attachInterface<RegionModel<scf::IfOp>>(context);
  MapOp::attachInterface<RegionModel<MapOp>>(context);
  ScanOp::attachInterface<RegionModel<ScanOp>>(context);
}
