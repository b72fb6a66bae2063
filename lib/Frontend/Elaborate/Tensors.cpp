// Declares tensors, reads them and writes them.

#include "Elaborate/Elaborator.h"

#include "phasec/Dialect/Phase/Marks.h"

using namespace phasec;
using namespace phasec::frontend;
using phase::Role;

Value Elaborator::declareTensor(const ast::Tensor &declaration,
                                Namespace &owner) {
  using Kind = ast::Tensor::Kind;
  Value value = evaluateType(*declaration.type);
  const auto *type = value.get<DataType>();
  SaveAndRestore at(here, declaration.name.loc);
  if (!type || type->structure)
    return mismatch("an array type of numbers for a tensor", value);
  if (declaration.kind == Kind::Param && type->element != Element::F32)
    return error(Diag::TypeMismatch, "a param must hold f32, not " +
                                         spelling(DataType{type->element}));
  Tensor &tensor = tensors.emplace_back();
  tensor.role = declaration.kind == Kind::Param   ? Role::Param
                : declaration.kind == Kind::State ? Role::State
                                                  : Role::Extern;
  tensor.element = type->element;
  tensor.shape = type->shape;
  tensor.declaration = {&declaration, here, frame, scope, &owner};
  return TensorView{&tensor, tensor.shape};
}

void Elaborator::createTensorOp(Tensor &tensor, const std::string &name) {
  mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(module.getBody());
  auto type =
      mlir::RankedTensorType::get(tensor.shape, irType(tensor.element, {}));
  tensor.op = create<phase::TensorOp>(tensor.role, name, type);
  tensor.op.setIsUnsigned(tensor.element == Element::U32);
  symbols.insert(tensor.op);
}

void Elaborator::createTensorOps() {
  for (Tensor &tensor : tensors) {
    const Pending<ast::Tensor> &declared = tensor.declaration;
    if (tensor.op || isExhausted)
      continue;
    SaveAndRestore inField(frame, declared.frame);
    SaveAndRestore at(here, declared.loc);
    std::string name = pathOf(*declared.owner, declared.node->name.text);
    if (symbols.lookup(name))
      error(Diag::Duplicate, "two tensors are named '" + name + "'");
    createTensorOp(tensor, name);
    if (frame->isExact)
      tensor.op->setAttr(phase::exact, builder.getUnitAttr());
  }
}

static mlir::RankedTensorType contentsOf(const TensorView &view) {
  return view.tensor->op.getType().clone(view.layout);
}

mlir::Value Elaborator::tableOf(const TensorView &view) {
  Tensor *source = view.tensor;
  if (mode.readsServed && source->served) {
    source = source->served;
    source->op.setServed(true);
  }
  if (frame->isExact || view.tensor->op->hasAttr(phase::exact))
    source->op->setAttr(phase::exact, builder.getUnitAttr());
  return create<phase::TableOp>(
      phase::TableType::get(builder.getContext(), contentsOf(view)),
      source->op.getSymName());
}

MaybeNumeric Elaborator::read(const TensorView &view) {
  if (!mode.inKernel) {
    error(Diag::NotCompileTime,
          "'" + view.tensor->declaration.node->name.text +
              "' has no value at compile time; to read it later, write a "
              "closure: || ...");
    return std::nullopt;
  }
  // A sweep may yet take a large array apart; `checkKernel` sees whether it
  // has.
  if (!(mode.sweepsFor && isFloat(view.tensor->element)) &&
      !checkArraySize(view.shape()))
    return std::nullopt;
  mlir::Value table = tableOf(view);
  mlir::Value ir = create<phase::GatherOp>(
      table, llvm::map_to_vector(view.indices,
                                 [&](auto &index) { return toIr(index); }));
  Element element = view.tensor->element;
  if (element == Element::F16) {
    element = Element::F32;
    ir = create<arith::ExtFOp>(irType(element, view.shape()), ir);
  }
  Numeric stored = Numeric::runTime(element, ir);
  return view.unscales
             ? numeric(callWith(
                   libraryMember("training", "_unscale"),
                   {stored, Numeric::boolean(request.numerics.deterministic)}))
             : stored;
}

Value Elaborator::readIfSmall(const Value &value) {
  // A longer row stays a view, so that a further index reads one element.
  constexpr int64_t maxEagerRow = 256;
  const auto *view = value.get<TensorView>();
  if (!view || !mode.inKernel)
    return value;
  ArrayRef<int64_t> shape = view->shape();
  bool isShortRow =
      !view->indices.empty() && shape.size() == 1 && shape[0] <= maxEagerRow;
  return shape.empty() || isShortRow ? read(*view) : value;
}

Value Elaborator::readAll(const Value &value) {
  if (const auto *view = value.get<TensorView>())
    return read(*view);
  if (!value.aggregate())
    return value;
  Aggregate result = *value.aggregate();
  for (Value &item : result.items)
    item = readAll(item);
  return result;
}

Value Elaborator::materialize(const Value &value) {
  return mapNumbers(readAll(value),
                    [&](const Numeric &number) { return withType(number); });
}

void Elaborator::write(const TensorView &view, std::optional<BinaryOp> op,
                       const Value &value) {
  Element element = view.tensor->element;
  // Only the library's sweeps can name scratch.
  if (Role role = view.tensor->role;
      role != Role::Scratch && (!mode.mayWrite || role == Role::Extern)) {
    error(Diag::IllegalWrite, mode.mayWrite
                                  ? "only the host can write an extern tensor"
                                  : "only an update block can write a tensor");
    return;
  }
  bool adds = op == BinaryOp::Add || op == BinaryOp::Subtract;
  phase::Combine combine = adds                  ? phase::Combine::Add
                           : op == BinaryOp::Max ? phase::Combine::Max
                                                 : phase::Combine::Set;
  if (combine != phase::Combine::Set &&
      (element == Element::F16 || element == Element::Bool ||
       (element == Element::U32 && !adds))) {
    error(Diag::TypeMismatch, "'" + spelling(*op) +
                                  "=' cannot combine writes to a tensor of " +
                                  spelling(DataType{element}));
    return;
  }

  Value part =
      op && combine == phase::Combine::Set ? binary(*op, view, value) : value;
  if (!checkArraySize(view.shape()))
    return;
  if (const auto *scalar = part.get<Numeric>())
    part = broadcast(*scalar, view.shape());
  part = coerce(part, DataType{element, Shape(view.shape())},
                "what is written here");
  MaybeNumeric number =
      numeric(op == BinaryOp::Subtract ? unary(UnaryOp::Negate, part) : part);
  if (!number)
    return;
  mlir::Value ir = toIr(*number);
  if (element == Element::F16)
    ir = create<arith::TruncFOp>(irType(element, number->shape), ir);
  mlir::Value sink = create<phase::SinkOp>(
      phase::SinkType::get(builder.getContext(), contentsOf(view)),
      view.tensor->op.getSymName());
  create<phase::ScatterOp>(
      combine, sink,
      llvm::map_to_vector(view.indices,
                          [&](auto &index) { return toIr(index); }),
      ir);
}

Value Elaborator::matrixProduct(const Value &left, const Value &right) {
  if (!left.isNumeric() || !right.isNumeric())
    return error(Diag::TypeMismatch, "cannot apply '@' to " + describe(left) +
                                         " and " + describe(right));
  Shape matrix = shapeOf(left), other = shapeOf(right);
  if (matrix.size() != 2 || other.empty() || other.size() > 2 ||
      matrix[1] != other[0])
    return error(Diag::ShapeMismatch,
                 "cannot multiply " + describe(left) + " by " +
                     describe(right) +
                     (matrix.size() == 2
                          ? ": the matrix takes " + Twine(matrix[1]) + " inputs"
                          : Twine(": the left side must be a matrix")));

  const auto *view = left.get<TensorView>();
  if ((!view || !view->indices.empty()) && other.size() == 1 &&
      isSharedMatrix(left, /*mayUnroll=*/true)) {
    Value stored = callWith(libraryMember("sweeps", "_stored"), left);
    return stored ? matrixProduct(stored, right) : stored;
  }
  if (!view || !view->indices.empty() || other.size() != 1 || !mode.inKernel ||
      view->tensor->element != Element::F32)
    return callWith(libraryMember("prelude", "_multiply"), {left, right});
  MaybeNumeric input = numeric(right);
  if (!input || !(input = adapt(*input, Element::F32)) ||
      !checkArraySize(matrix[0]))
    return {};
  mlir::Value table = tableOf(*view);
  return Numeric::runTime(
      Element::F32,
      create<phase::LinearOp>(table, toIr(*input), /*transposed=*/false));
}
