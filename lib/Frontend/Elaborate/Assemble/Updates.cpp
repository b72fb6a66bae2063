// The kernels that write tensors: initialisers and update blocks.

#include "Elaborate/Assemble/Updates.h"

#include "Elaborate/Assemble/Hazards.h"
#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/KernelBuilder.h"
#include "Elaborate/Build/Sweeps.h"
#include "Elaborate/Build/TensorOps.h"
#include "Elaborate/Evaluate/Cursors.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Inliner.h"
#include "Elaborate/Evaluate/Modules.h"

using namespace phasec;
using namespace phasec::frontend;

static bool isZero(const ast::Expr &expr) {
  const auto *literal = std::get_if<ast::Literal>(&expr.node);
  const auto *integer =
      literal ? std::get_if<int64_t>(&literal->value) : nullptr;
  return integer && !*integer;
}

std::optional<phase::KernelOp> Updates::emitInitializer(Tensor &tensor) {
  const Pending<ast::Tensor> &declared = tensor.declaration;
  const ast::Expr *initializer = declared.node->initializer.get();
  if (!initializer || isZero(*initializer) || budget.isExhausted)
    return std::nullopt;
  StringRef name = tensor.op.getSymName();
  SaveAndRestore inField(calls.frame, calls.resume(*declared.frame, name));
  SaveAndRestore inScope(scopes.innermost, declared.scope);
  SaveAndRestore at(calls.here, initializer->loc);

  // Each item writes one row: whatever is left after this many axes.
  ArrayRef<int64_t> shape = tensor.shape;
  size_t axes = 0;
  phase::KernelOp kernel =
      kernelBuilder.emitKernel(name + ".init", [&](const Numeric &item) {
        Value row = expressions.evaluate(*initializer);
        if (const auto *closure = row.get<Closure>()) {
          axes = closure->function->parameters.size();
          if (axes > shape.size()) {
            axes = 0;
            reporter.error(Diag::ArgumentCount,
                           "the initialiser takes more indices than " +
                               describe(TensorView{&tensor, tensor.shape}) +
                               " has axes");
            return;
          }
          SmallVector<Value> indices(axes);
          Numeric rest = item;
          for (size_t axis = axes; axis-- > 0;) {
            Numeric extent = Numeric::integer(shape[axis]);
            indices[axis] =
                axis ? arithmetic.compute(BinaryOp::Remainder, rest, extent)
                     : rest;
            rest = axis ? arithmetic.compute(BinaryOp::Divide, rest, extent)
                        : rest;
          }
          row = inliner.callWith(row, indices);
        } else {
          axes = shape.size() - std::min(shape.size(), shapeOf(row).size());
        }
        Shape layout{sizeOf(shape.take_front(axes))};
        llvm::append_range(layout, shape.drop_front(axes));
        SaveAndRestore writing(mode.mayWrite, true);
        tensorOps.write({&tensor, layout, {item}}, std::nullopt, row);
      });
  int64_t items = sizeOf(shape.take_front(axes));
  kernelBuilder.emitCount(kernel, items,
                          [&] { return Numeric::integer(items); });
  hazards.checkHazards(kernel);
  return kernel;
}

std::optional<phase::KernelOp> Updates::emitUpdate(const Update &update,
                                                   bool needsCleanStep) {
  if (budget.isExhausted)
    return std::nullopt;
  const ast::Update &node = *update.node;
  std::string name = pathOf(*update.owner, "update");
  size_t place = isFirstEdition() ? update.loc.line : update.number;
  SaveAndRestore inField(
      calls.frame, calls.resume(*update.frame, name + ":" + Twine(place)));
  SaveAndRestore inScope(scopes.innermost, update.scope);
  SaveAndRestore at(calls.here, update.loc);

  Cursor items{Numeric::integer(1), 1, [](const Numeric &) { return None(); }};
  phase::KernelOp kernel =
      kernelBuilder.emitKernel(name, [&](const Numeric &item) {
        SaveAndRestore inBlock(scopes.innermost);
        if (node.range) {
          SaveAndRestore atRange(calls.here, node.range->loc);
          Value range = expressions.evaluate(*node.range);
          std::optional<Cursor> cursor;
          if (!range.aggregate(Aggregate::Kind::Range))
            reporter.mismatch("a range", range);
          else if (!range.isKnown())
            reporter.error(Diag::NotCompileTime,
                           "an update's range must be known at compile time");
          else
            cursor = cursors.openSource(range, std::nullopt);
          if (!cursor)
            return;
          items = *cursor;
          if (!items.bound)
            return;
          scopes.bind(node.index.text, items.next(item));
        }
        SaveAndRestore writing(mode.mayWrite, true);
        Value result = inliner.runBody(node.body, nullptr);
        if (result && !result.isNothing())
          reporter.error(Diag::UnusedValue, "this update block ends with " +
                                                describe(result) +
                                                ", which is not used");
      });
  if (!items.bound) {
    kernelBuilder.discard(kernel);
    return std::nullopt;
  }

  kernelBuilder.emitCount(kernel, items.bound, [&] {
    Value runs = node.condition ? expressions.evaluateCondition(*node.condition)
                                : Numeric::boolean(true);
    if (needsCleanStep)
      runs = arithmetic.binary(
          BinaryOp::And, runs,
          inliner.callWith(modules.libraryMember("training", "_is_clean"), {}));
    return arithmetic.select(runs, Numeric::integer(items.bound),
                             Numeric::integer(0));
  });
  hazards.checkHazards(kernel);
  sweeps.gateSweeps(kernel);
  return kernel;
}

void Updates::emitInitializers() {
  std::vector<phase::KernelOp> initializers;
  for (Tensor &tensor : tensorOps.tensors)
    if (!tensor.op || !request.loaded.contains(tensor.op.getSymName().str()))
      if (std::optional<phase::KernelOp> kernel = emitInitializer(tensor))
        initializers.push_back(*kernel);
  kernelBuilder.emitProgram(initProgram, initializers);
}
