// The kernels that write tensors: initialisers and update blocks.

#include "Elaborate/Elaborator.h"

#include "llvm/Support/xxhash.h"

using namespace phasec;
using namespace phasec::frontend;

/// A frame in which errors lead back to where the code was instantiated, and
/// whose random numbers are its own.
Frame *Elaborator::resume(const Frame &declaration, const Twine &name) {
  Frame &resumed = frames.emplace_back();
  resumed.caller = declaration.caller;
  resumed.callSite = declaration.callSite;
  resumed.isExact = declaration.isExact;
  resumed.path = llvm::xxh3_64bits(name.str());
  return &resumed;
}

static bool isZero(const ast::Expr &expr) {
  const auto *literal = std::get_if<ast::Literal>(&expr.node);
  const auto *integer =
      literal ? std::get_if<int64_t>(&literal->value) : nullptr;
  return integer && !*integer;
}

std::optional<phase::KernelOp> Elaborator::emitInitializer(Tensor &tensor) {
  const Pending<ast::Tensor> &declared = tensor.declaration;
  const ast::Expr *initializer = declared.node->initializer.get();
  if (!initializer || isZero(*initializer) || isExhausted)
    return std::nullopt;
  StringRef name = tensor.op.getSymName();
  SaveAndRestore inField(frame, resume(*declared.frame, name));
  SaveAndRestore inScope(scope, declared.scope);
  SaveAndRestore at(here, initializer->loc);

  // Each item writes one row: whatever is left after this many axes.
  ArrayRef<int64_t> shape = tensor.shape;
  size_t axes = 0;
  phase::KernelOp kernel = emitKernel(name + ".init", [&](const Numeric &item) {
    Value row = evaluate(*initializer);
    if (const auto *closure = row.get<Closure>()) {
      axes = closure->function->parameters.size();
      if (axes > shape.size()) {
        axes = 0;
        error(Diag::ArgumentCount,
              "the initialiser takes more indices than " +
                  describe(TensorView{&tensor, tensor.shape}) + " has axes");
        return;
      }
      SmallVector<Value> indices(axes);
      Numeric rest = item;
      for (size_t axis = axes; axis-- > 0;) {
        Numeric extent = Numeric::integer(shape[axis]);
        indices[axis] =
            axis ? compute(BinaryOp::Remainder, rest, extent) : rest;
        rest = axis ? compute(BinaryOp::Divide, rest, extent) : rest;
      }
      row = callWith(row, indices);
    } else {
      axes = shape.size() - std::min(shape.size(), shapeOf(row).size());
    }
    Shape layout{sizeOf(shape.take_front(axes))};
    llvm::append_range(layout, shape.drop_front(axes));
    SaveAndRestore writing(mode.mayWrite, true);
    write({&tensor, layout, {item}}, std::nullopt, row);
  });
  int64_t items = sizeOf(shape.take_front(axes));
  emitCount(kernel, items, [&] { return Numeric::integer(items); });
  checkHazards(kernel);
  return kernel;
}

std::optional<phase::KernelOp> Elaborator::emitUpdate(const Update &update,
                                                      bool needsCleanStep) {
  if (isExhausted)
    return std::nullopt;
  const ast::Update &node = *update.node;
  std::string name = pathOf(*update.owner, "update");
  size_t place = isFirstEdition() ? update.loc.line : update.number;
  SaveAndRestore inField(frame,
                         resume(*update.frame, name + ":" + Twine(place)));
  SaveAndRestore inScope(scope, update.scope);
  SaveAndRestore at(here, update.loc);

  Cursor items{Numeric::integer(1), 1, [](const Numeric &) { return None(); }};
  phase::KernelOp kernel = emitKernel(name, [&](const Numeric &item) {
    SaveAndRestore inBlock(scope);
    if (node.range) {
      SaveAndRestore atRange(here, node.range->loc);
      Value range = evaluate(*node.range);
      std::optional<Cursor> cursor;
      if (!range.aggregate(Aggregate::Kind::Range))
        mismatch("a range", range);
      else if (!range.isKnown())
        error(Diag::NotCompileTime,
              "an update's range must be known at compile time");
      else
        cursor = openSource(range, std::nullopt);
      if (!cursor)
        return;
      items = *cursor;
      if (!items.bound)
        return;
      bind(node.index.text, items.next(item));
    }
    SaveAndRestore writing(mode.mayWrite, true);
    Value result = runBody(node.body, nullptr);
    if (result && !result.isNothing())
      error(Diag::UnusedValue, "this update block ends with " +
                                   describe(result) + ", which is not used");
  });
  if (!items.bound) {
    discard(kernel);
    return std::nullopt;
  }

  emitCount(kernel, items.bound, [&] {
    Value runs = node.condition ? evaluateCondition(*node.condition)
                                : Numeric::boolean(true);
    if (needsCleanStep)
      runs = binary(BinaryOp::And, runs,
                    callWith(libraryMember("training", "_is_clean"), {}));
    return select(runs, Numeric::integer(items.bound), Numeric::integer(0));
  });
  checkHazards(kernel);
  gateSweeps(kernel);
  return kernel;
}
