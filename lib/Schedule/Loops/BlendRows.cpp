// blend-rows: makes each weighted sum of table rows one map. A GPU spreads such
// a map over two lanes, so that neighbouring rows share a request to memory.

#include "phasec/Schedule/Passes.h"

#include "../RayLoops.h"
#include "RollCopies.h"
#include "phasec/Analysis/WrittenTensors.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_BLENDROWS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// Each iteration chooses among all the terms, and a wider row fills a request
/// by itself.
static constexpr size_t fewestTerms = 4, mostTerms = 32;
static constexpr int64_t widestBlendedRow = 8;

/// The loop that reads a map's arrays, each at its own index, if nothing else
/// does.
static Operation *soleReaderOf(MapOp map) {
  Operation *reader = nullptr;
  for (Operation *user : map->getUsers()) {
    auto read = dyn_cast<ExtractOp>(user);
    Loop loop(user->getParentOp());
    if (!read || !loop || read.getIndex() != loop.getIndex() ||
        loop.getLength() != map.getCount() ||
        user->getParentOp()->getBlock() != map->getBlock() ||
        (reader && reader != user->getParentOp()))
      return nullptr;
    reader = user->getParentOp();
  }
  return reader;
}

static bool fuseIntoReader(MapOp map, const DenseSet<TensorOp> &written) {
  if (hasSamples(map).value_or(true) || !workOf(map).table ||
      !map.getSummed().empty() || !isMemoryEffectFree(map))
    return false;
  Operation *reader = soleReaderOf(map);
  // A read may not move past a write to its table.
  bool isFixed = true;
  map.walk([&](GatherOp read) {
    isFixed &= !written.contains(tensorOf(read.getTable()));
  });
  if (!reader || !isFixed || isRayLoop(reader) ||
      !Loop(reader).getStacked().empty())
    return false;
  auto builder = OpBuilder::atBlockBegin(Loop(reader).getBody());
  IRMapping mapping;
  mapping.map(map.getIndex(), Loop(reader).getIndex());
  for (Operation &op : map.getBody()->without_terminator())
    builder.clone(op, mapping);
  for (auto [array, row] :
       llvm::zip_equal(map.getResults(), map.getYield()->getOperands()))
    for (Operation *read : array.getUsers())
      read->getResult(0).replaceAllUsesWith(mapping.lookupOrDefault(row));
  setHasSamples(reader, false);
  return true;
}

namespace {

/// One term of a sum. If `row` is set, it is that times the factors.
struct Addend {
  Value value;
  bool isNegative;
  GatherOp row = {};
  SmallVector<Value> factors = {};
};

} // namespace

static bool isSum(Operation *op) {
  return isa_and_present<arith::AddFOp, arith::SubFOp>(op);
}

static bool isPartOfSum(Operation *op) {
  return op->hasOneUse() && isSum(*op->user_begin()) &&
         op->user_begin()->getBlock() == op->getBlock();
}

/// Looks for a row among the factors of a product, and notes the others.
static bool findRow(Value value, Block *block, Addend &term) {
  Operation *op = value.getDefiningOp();
  if (!op || !value.hasOneUse() || op->getBlock() != block)
    return false;
  if (auto read = dyn_cast<GatherOp>(op)) {
    Role role = tensorOf(read.getTable()).getRole();
    if (!read.getIndices().empty() && !constantOf(read.getIndices()[0]) &&
        llvm::is_contained({Role::Param, Role::State, Role::Extern}, role))
      term.row = read;
    return term.row;
  }
  if (isa<arith::MulFOp>(op) && op->getDiscardableAttrs().empty())
    for (unsigned side : {1, 0})
      if (findRow(op->getOperand(side), block, term)) {
        term.factors.push_back(op->getOperand(1 - side));
        return true;
      }
  return false;
}

static SmallVector<Addend> findAddends(Operation *sum) {
  SmallVector<Addend> terms, pending{{sum->getResult(0), false}};
  while (!pending.empty()) {
    Addend term = pending.pop_back_val();
    Operation *op = term.value.getDefiningOp();
    if (op == sum || (isSum(op) && isPartOfSum(op))) {
      pending.push_back(
          {op->getOperand(1), term.isNegative != isa<arith::SubFOp>(op)});
      pending.push_back({op->getOperand(0), term.isNegative});
      continue;
    }
    findRow(term.value, sum->getBlock(), term);
    terms.push_back(term);
  }
  return terms;
}

/// A scalar, if each factor is one or is a splat of one. Null otherwise.
static Value createWeight(ImplicitLocOpBuilder &builder, const Addend &term) {
  Value weight = arith::ConstantOp::create(
      builder, builder.getF32FloatAttr(term.isNegative ? -1 : 1));
  for (Value factor : term.factors) {
    if (auto splat = factor.getDefiningOp<SplatOp>())
      factor = splat.getInput();
    else if (SplatElementsAttr same; matchPattern(factor, m_Constant(&same)))
      factor =
          arith::ConstantOp::create(builder, same.getSplatValue<FloatAttr>());
    if (factor.getType() != weight.getType())
      return {};
    weight = arith::MulFOp::create(builder, factor, weight);
  }
  return weight;
}

static bool rollSum(Operation *sum, const DenseSet<TensorOp> &written) {
  Type type = sum->getResult(0).getType();
  if (isPartOfSum(sum) || sizeOf(type) > widestBlendedRow ||
      !getElementTypeOrSelf(type).isF32())
    return false;
  SmallVector<Addend> rows, others;
  DenseSet<Value> seen;
  for (Addend &term : findAddends(sum)) {
    bool belongs =
        term.row && !written.contains(tensorOf(term.row.getTable())) &&
        (rows.empty() || rows[0].row.getTable() == term.row.getTable()) &&
        seen.insert(term.row.getIndices()[0]).second;
    (belongs ? rows : others).push_back(term);
  }
  if (rows.size() % 2)
    others.push_back(rows.pop_back_val());
  if (rows.size() < fewestTerms || rows.size() > mostTerms)
    return false;
  ImplicitLocOpBuilder builder(sum->getLoc(), sum);
  auto weights = llvm::map_to_vector(
      rows, [&](const Addend &term) { return createWeight(builder, term); });
  if (llvm::is_contained(weights, Value()))
    return false;

  auto body = std::make_unique<Block>();
  Value index = body->addArgument(builder.getI32Type(), sum->getLoc());
  builder.setInsertionPointToEnd(body.get());
  SmallVector<Value> indices;
  for (size_t axis = 0; axis < rows[0].row.getIndices().size(); ++axis)
    indices.push_back(createChoice(
        builder, index, llvm::map_to_vector(rows, [&](Addend &term) -> Value {
          return term.row.getIndices()[axis];
        })));
  Value weight = createChoice(builder, index, weights);
  if (weight.getType() != type)
    weight = SplatOp::create(builder, type, weight);
  Value row = GatherOp::create(builder, rows[0].row.getTable(), indices);
  YieldOp::create(builder,
                  arith::MulFOp::create(builder, weight, row).getResult());

  builder.setInsertionPoint(sum);
  MapOp map = createMap(builder, sum->getLoc(),
                        createIndex(builder, sum->getLoc(), rows.size()),
                        rows.size(), /*numStacked=*/0, std::move(body));
  setHasSamples(map, false);
  Value total = map.getResult(0);
  for (const Addend &term : others)
    total = term.isNegative
                ? arith::SubFOp::create(builder, total, term.value).getResult()
                : arith::AddFOp::create(builder, total, term.value);
  sum->getResult(0).replaceAllUsesWith(total);
  return true;
}

namespace {

struct BlendRowsPass : schedule::impl::BlendRowsBase<BlendRowsPass> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      DenseSet<TensorOp> written = analysis::writtenTensors(kernel);
      bool changed = false;
      kernel.getBody()->walk([&](Operation *op) {
        if (auto map = dyn_cast<MapOp>(op))
          changed |= fuseIntoReader(map, written);
        else if (isSum(op))
          changed |= rollSum(op, written);
      });
      if (changed)
        simplify(kernel);
    }
  }
};

} // namespace
