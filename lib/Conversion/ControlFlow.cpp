// Emits branches, and the regions that they and loops have.
//
// Where items must stay in step (always with SIMD, and on a GPU around anything
// that a warp or a block does together) a region runs while any of them needs
// it, under a mask. Elsewhere each thread simply branches.

#include "Nested.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

Emitter::Nested::Nested(Emitter &emitter, Operation *op, Lockstep needed)
    : emitter(emitter), mask(emitter.mask), converged(emitter.converged),
      lockstep(emitter.lockstep) {
  // An element first made inside would not dominate its uses after the op.
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  for (Value source : captured) {
    LazyValue array = emitter.arrays.lookup(source);
    if (!array)
      continue;
    bool indexed = llvm::any_of(source.getUsers(), [&](Operation *user) {
      auto extract = dyn_cast<phase::ExtractOp>(user);
      return extract && op->isAncestor(user) && source == extract.getArray() &&
             phase::shapeOf(source.getType())[0] > 4 &&
             !matchPattern(extract.getIndex(), m_Constant());
    });
    LazyValue inside = array->window ? array : Array::of(array->elements());
    if (indexed && !array->window) {
      LazyValue stored = emitter.spill(inside);
      stored->known = inside->known;
      inside = stored;
    }
    captures.push_back({source, array, inside});
  }
  emitter.lockstep = needed;
  if (emitter.lockstep == Lockstep::None) {
    after = emitter.code.newBlock();
    emitter.code.exitUnless(emitter.mask, after);
    emitter.mask = emitter.code.boolean(true);
    emitter.converged = false;
  }
  entryMask = emitter.mask;
}

void Emitter::Nested::enter() {
  emitter.mask = entryMask;
  for (const Capture &capture : captures)
    emitter.arrays[capture.source] = std::make_shared<Array>(*capture.inside);
}

Emitter::Nested::~Nested() {
  if (after) {
    emitter.code.jump(after);
    emitter.code.resumeAt(after);
  }
  for (const Capture &capture : captures)
    emitter.arrays[capture.source] = capture.outside;
  emitter.mask = mask;
  emitter.converged = converged;
  emitter.lockstep = lockstep;
}

void Emitter::within(Operation *op, Lockstep needed,
                     function_ref<void()> body) {
  Nested nested(*this, op, needed);
  nested.enter();
  body();
}

/// Narrows the running items to those for which `condition` holds, and leaves
/// to `exit` when none remains.
void Emitter::require(Value condition, Block *exit) {
  if (lockstep == Lockstep::None || code.isShared(condition))
    return code.exitUnless(condition, exit);
  mask = code.both(mask, condition);
  code.exitUnless(any(mask, lockstep), exit);
}

void Emitter::emitGuard(phase::GuardOp op) {
  if (lockstep != Lockstep::None && exitsAtStart(op->getParentOp()))
    mask = code.both(mask, scalar(op.getCondition()));
  else
    require(scalar(op.getCondition()), loopExit);
}

void Emitter::forEachMatrix(Operation *product,
                            function_ref<void(Value, Value)> body) {
  Address place = placeOf(product->getOperand(0), phase::groupOf(product));
  Value wanted = code.broadcast(code.both(mask, place.valid));
  Value waiting = code.variable(wanted);
  Block *header = code.newBlock(), *exit = code.newBlock();
  code.jump(header);
  code.resumeAt(header);
  Value waits = code.load(wanted.getType(), waiting);
  code.exitUnless(any(waits, Lockstep::Warp), exit);
  Value start = ofOneItem(place.start, waits);
  Value isMember = code.both(waits, code.equal(place.start, start));
  code.store(code.binary<arith::XOrIOp>(waits, isMember), waiting);
  body(code.advance(place.base, place.storage, start), isMember);
  code.jump(header);
  code.resumeAt(exit);
}

void Emitter::emitIf(scf::IfOp op) {
  Value condition = scalar(op.getCondition());
  if (std::optional<int64_t> known = IrBuilder::asInteger(condition)) {
    Region &taken = *known ? op.getThenRegion() : op.getElseRegion();
    if (!taken.empty())
      for (auto [source, array] :
           llvm::zip_equal(op.getResults(), emitBlock(taken.front(), {})))
        bind(source, array);
    return;
  }

  SmallVector<Local> results;
  for (Type type : op.getResultTypes())
    results.push_back(zeros(type));
  {
    Nested nested(*this, op, lockstepOf(op));
    for (Region &region : op->getRegions()) {
      if (region.empty())
        continue;
      nested.enter();
      Block *skip = code.newBlock();
      require(&region == &op.getThenRegion() ? condition
                                             : code.negate(condition),
              skip);
      for (auto [local, array] :
           llvm::zip_equal(results, emitBlock(region.front(), {})))
        assign(local, code.i32(0), *array, mask);
      code.jump(skip);
      code.resumeAt(skip);
    }
  }
  for (auto [source, local] : llvm::zip_equal(op.getResults(), results))
    bind(source, view(local));
}
