// A block with some of its branches opened, so that their ops can be dealt out
// one by one.

#include "FlatBlock.h"

#include "RayLoops.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

FlatBlock::FlatBlock(Block &block, function_ref<bool(scf::IfOp)> shouldOpen)
    : block(block) {
  open(block, Value(), shouldOpen);
}

/// Opens the branches of `source` in place, and gives its ops `predicate`.
void FlatBlock::open(Block &source, Value predicate,
                     function_ref<bool(scf::IfOp)> shouldOpen) {
  for (Operation &op :
       llvm::make_early_inc_range(source.without_terminator())) {
    auto branch = dyn_cast<scf::IfOp>(op);
    if (!branch || !branch.elseBlock() || !isMemoryEffectFree(branch) ||
        !shouldOpen(branch)) {
      // Constants and handles need no predicate, and no branch may yield one.
      if (predicate && op.getNumOperands())
        predicates[&op] = predicate;
      continue;
    }

    ImplicitLocOpBuilder builder(branch.getLoc(), branch);
    Value taken = branch.getCondition();
    Value skipped = arith::XOrIOp::create(
        builder, taken,
        arith::ConstantOp::create(builder, builder.getBoolAttr(true)));
    for (auto [side, condition] : {std::pair(branch.thenBlock(), taken),
                                   std::pair(branch.elseBlock(), skipped)}) {
      if (predicate) {
        condition = arith::AndIOp::create(builder, predicate, condition);
        enclosing[condition] = predicate;
      }
      open(*side, condition, shouldOpen);
      source.getOperations().splice(branch->getIterator(),
                                    side->getOperations(), side->begin(),
                                    side->getTerminator()->getIterator());
    }
    for (auto [result, ifTaken, ifSkipped] :
         llvm::zip_equal(branch.getResults(), branch.thenYield().getOperands(),
                         branch.elseYield().getOperands()))
      result.replaceAllUsesWith(
          arith::SelectOp::create(builder, taken, ifTaken, ifSkipped));
    branch.erase();
  }
}

void FlatBlock::speculate(Operation *op, function_ref<bool(Value)> canKeep) {
  Value predicate = getPredicate(op);
  while (predicate && !canKeep(predicate))
    predicate = enclosing.lookup(predicate);
  predicates[op] = predicate;
}

SmallVector<Value> FlatBlock::getInputs(Operation *op) const {
  SmallVector<Value> inputs = inputsOf(op);
  if (Value predicate = getPredicate(op))
    inputs.push_back(predicate);
  return inputs;
}

SetVector<Value>
FlatBlock::findAncestors(ArrayRef<Value> values,
                         function_ref<bool(Value)> isGiven) const {
  SetVector<Value> found;
  auto add = [&](ArrayRef<Value> more) {
    for (Value value : more)
      if (value.getParentBlock() == &block)
        found.insert(value);
  };
  add(values);
  for (size_t next = 0; next < found.size(); ++next)
    if (Operation *op = found[next].getDefiningOp();
        op && !isGiven(found[next]))
      add(getInputs(op));
  return found;
}

/// Moves ops into a branch that stands where the last of them did.
static scf::IfOp wrap(const SetVector<Operation *> &ops, Value predicate) {
  Block *block = ops.back()->getBlock();
  auto isOutside = [&](OpOperand &use) {
    return !ops.contains(block->findAncestorOpInBlock(*use.getOwner()));
  };
  SmallVector<Value> results;
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUses(), isOutside))
        results.push_back(result);

  ImplicitLocOpBuilder builder(ops.back()->getLoc(), ops.back());
  auto branch =
      scf::IfOp::create(builder, ValueRange(results).getTypes(), predicate,
                        /*addThenBlock=*/true, /*addElseBlock=*/true);
  for (auto [inner, outer] : llvm::zip_equal(results, branch.getResults()))
    inner.replaceUsesWithIf(outer, isOutside);
  for (Operation *op : ops)
    op->moveBefore(branch.thenBlock(), branch.thenBlock()->end());
  builder.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(builder, results);
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, llvm::map_to_vector(results, [&](Value result) {
                         return createZero(builder, builder.getLoc(),
                                           result.getType());
                       }));
  return branch;
}

/// Wraps each run of ops that have one predicate. An op between them that has
/// none, and does not need them, does not end the run.
static void closeBranches(Block &block,
                          DenseMap<Operation *, Value> predicates) {
  SetVector<Operation *> run;
  auto isInRun = [&](Value value) {
    return run.contains(value.getDefiningOp());
  };
  for (Operation &op : llvm::make_early_inc_range(block)) {
    Value predicate = predicates.lookup(&op);
    if (!run.empty() && predicate != predicates.lookup(run.back()) &&
        (predicate || &op == &block.back() || !isMemoryEffectFree(&op) ||
         llvm::any_of(inputsOf(&op), isInRun))) {
      wrap(run, predicates.lookup(run.back()));
      run.clear();
    }
    if (predicate)
      run.insert(&op);
  }
}

void FlatBlock::close() { closeBranches(block, std::move(predicates)); }

SmallVector<Value> FlatBlock::getWanted(const Part &part) const {
  SmallVector<Value> wanted = part.yields;
  for (Operation *effect : part.effects)
    llvm::append_range(wanted, getInputs(effect));
  return wanted;
}

std::unique_ptr<Block> FlatBlock::copy(const Part &part,
                                       const IRMapping &stacks) const {
  auto body = std::make_unique<Block>();
  Location loc = block.getParentOp()->getLoc();
  ImplicitLocOpBuilder builder(loc, loc.getContext());
  builder.setInsertionPointToEnd(body.get());
  IRMapping mapping;
  Value index = body->addArgument(builder.getI32Type(), loc);
  mapping.map(block.getArgument(0), index);
  for (Value carried : part.carried)
    mapping.map(carried, body->addArgument(carried.getType(), loc));

  DenseSet<Operation *> needed(llvm::from_range, part.effects);
  for (Value value : findAncestors(getWanted(part), [&](Value value) {
         return stacks.contains(value);
       })) {
    if (Value array = stacks.lookupOrNull(value)) {
      Value row = ExtractOp::create(builder, array, index);
      if (row.getType() != value.getType())
        row = arith::ExtFOp::create(builder, value.getType(), row);
      mapping.map(value, row);
    } else {
      needed.insert(value.getDefiningOp());
    }
  }

  DenseMap<Operation *, Value> copiedPredicates;
  for (Operation &op : block.without_terminator())
    if (needed.contains(&op))
      copiedPredicates[builder.clone(op, mapping)] =
          mapping.lookupOrDefault(getPredicate(&op));
  YieldOp::create(builder, llvm::map_to_vector(part.yields, [&](Value value) {
                    return mapping.lookupOrDefault(value);
                  }));
  closeBranches(*body, std::move(copiedPredicates));
  return body;
}
