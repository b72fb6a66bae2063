// Means over all the items of a training step, which each item can use.
//
// A sweep with the step's items computes each one's value again, and adds them
// up. It runs whole before the step's own items, so micro-batches and ranks,
// which divide those, do not change the mean. Its derivative passes back as any
// sweep's does.

#include "Elaborate/Build/BatchMeans.h"

#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Caller.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/Sweeps.h"
#include "Elaborate/Build/TensorOps.h"

using namespace phasec;
using namespace phasec::frontend;

Value BatchMeans::mean(const Value &value, const Value &record) {
  budget.abandonFolding();
  if (!batch)
    return reporter.error(
        Diag::Misplaced,
        "only a step of phasec's own training has a batch to take a mean "
        "over; a kernel, an update and a module that a host trains have none");
  if (builder.getBlock() != batch->item.ir.getParentBlock())
    return reporter.error(
        Diag::Misplaced,
        "every item must reach 'batch_mean' once, so it cannot be in a "
        "run-time loop or branch, a derivative or a table; take it of their "
        "result, or loop over unroll(...)");
  MaybeNumeric number = converter.numeric(value);
  if (!number || !arrayOps.checkArraySize(number->shape))
    return {};
  int64_t size = sizeOf(number->shape);
  const auto *state = record.get<TensorView>();
  if (!record.is<None>() &&
      (!state || state->tensor->role != phase::Role::State ||
       state->tensor->element != Element::F32 || !state->indices.empty() ||
       state->layout != number->shape))
    return reporter.mismatch(
        "a state of type " + spelling(DataType{Element::F32, number->shape}) +
            " to record the mean in",
        record);

  Value limit = Numeric::integer(batch->limit);
  Value count =
      batch->isFixed
          ? limit
          : caller.callWith(caller.libraryMember("training", "_asked"), limit);
  Value terms =
      arrayOps.reshape(converter.convert(*number, Element::F32), size);
  SaveAndRestore ownItems(sweeps.repeatedItem, batch->item.ir);
  Value table = caller.callWith(caller.libraryMember("sweeps", "_batch_mean"),
                                {terms, count, limit});
  if (!table)
    return {};
  if (state)
    records.emplace_back(*table.get<TensorView>(), flatView(*state->tensor));
  MaybeNumeric means = tensorOps.read(*table.get<TensorView>());
  return means ? arrayOps.reshape(*means, number->shape) : Value();
}
