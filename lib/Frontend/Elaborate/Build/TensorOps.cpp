// Makes the ops of tensors, reads them and writes them.

#include "Elaborate/Build/TensorOps.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Caller.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/SharedMatrices.h"
#include "Elaborate/Build/TypeOps.h"
#include "phasec/Dialect/Phase/Marks.h"
#include "phasec/Frontend/Request.h"

using namespace phasec;
using namespace phasec::frontend;
using phase::Role;

void TensorOps::createTensorOp(Tensor &tensor, const std::string &name) {
  mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(builder.module.getBody());
  auto type = mlir::RankedTensorType::get(tensor.shape,
                                          builder.irType(tensor.element, {}));
  tensor.op = builder.emit<phase::TensorOp>(tensor.role, name, type);
  tensor.op.setIsUnsigned(tensor.element == Element::U32);
  builder.symbols.insert(tensor.op);
}

void TensorOps::createTensorOps() {
  for (Tensor &tensor : tensors) {
    const Pending<ast::Tensor> &declared = tensor.declaration;
    if (tensor.op || budget.isExhausted)
      continue;
    SaveAndRestore inField(calls.frame, declared.frame);
    SaveAndRestore at(calls.here, declared.loc);
    std::string name = pathOf(*declared.owner, declared.node->name.text);
    if (builder.symbols.lookup(name))
      reporter.error(Diag::Duplicate, "two tensors are named '" + name + "'");
    createTensorOp(tensor, name);
    if (calls.frame->precision == AskedPrecision::F32)
      tensor.op->setAttr(phase::exact, builder.getUnitAttr());
  }
}

static mlir::RankedTensorType contentsOf(const TensorView &view) {
  return view.tensor->op.getType().clone(view.layout);
}

mlir::Value TensorOps::tableOf(const TensorView &view) {
  Tensor *source = view.tensor;
  if (mode.readsServed && source->served) {
    source = source->served;
    source->op.setServed(true);
  }
  if (calls.frame->precision == AskedPrecision::F32 ||
      view.tensor->op->hasAttr(phase::exact))
    source->op->setAttr(phase::exact, builder.getUnitAttr());
  return builder.emit<phase::TableOp>(
      phase::TableType::get(builder.getContext(), contentsOf(view)),
      source->op.getSymName());
}

static bool isSeed(const Tensor &tensor) {
  const ast::Name &name = tensor.declaration.node->name;
  return name.text == "seed" && isLibraryFile(*name.loc.file);
}

MaybeNumeric TensorOps::read(const TensorView &view) {
  if (!mode.inKernel && isSeed(*view.tensor)) {
    reporter.error(Diag::NotCompileTime,
                   "a random number has no value at compile time; draw it in a "
                   "kernel, or as the first value of a 'param' or a 'state'");
    return std::nullopt;
  }
  if (!mode.inKernel) {
    reporter.error(
        Diag::NotCompileTime,
        "'" + view.tensor->declaration.node->name.text +
            "' has no value at compile time; to read it later, write a "
            "closure: || ...");
    return std::nullopt;
  }
  if (sizeOf(view.shape()) > maxArraySize &&
      !arrayOps.checkLargeArraySize(view.shape()))
    return std::nullopt;
  mlir::Value table = tableOf(view);
  mlir::Value ir = builder.emit<phase::GatherOp>(
      table, llvm::map_to_vector(view.indices, [&](auto &index) {
        return builder.toIr(index);
      }));
  Element element = view.tensor->element;
  if (element == Element::F16) {
    element = Element::F32;
    ir = builder.emit<arith::ExtFOp>(builder.irType(element, view.shape()), ir);
  }
  Numeric stored = Numeric::runTime(element, ir);
  return view.unscales
             ? converter.numeric(caller.callWith(
                   caller.libraryMember("training", "_unscale"),
                   {stored, Numeric::boolean(request.numerics.deterministic)}))
             : stored;
}

Value TensorOps::readIfSmall(const Value &value) {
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

Value TensorOps::readAll(const Value &value) {
  if (const auto *view = value.get<TensorView>())
    return read(*view);
  if (!value.aggregate())
    return value;
  Aggregate result = *value.aggregate();
  for (Value &item : result.items)
    item = readAll(item);
  return result;
}

Value TensorOps::materialize(const Value &value) {
  return mapNumbers(readAll(value), [&](const Numeric &number) {
    return converter.withType(number);
  });
}

void TensorOps::write(const TensorView &view, std::optional<BinaryOp> op,
                      const Value &value) {
  Element element = view.tensor->element;
  // phase-check-sweeps says where scratch may be written.
  if (Role role = view.tensor->role;
      role != Role::Scratch && (!mode.mayWrite || role == Role::Extern)) {
    reporter.error(Diag::IllegalWrite,
                   mode.mayWrite ? "only the host can write an extern tensor"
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
    reporter.error(Diag::TypeMismatch,
                   "'" + spelling(*op) +
                       "=' cannot combine writes to a tensor of " +
                       spelling(DataType{element}));
    return;
  }

  Value part = op && combine == phase::Combine::Set
                   ? arithmetic.binary(*op, view, value)
                   : value;
  if (!arrayOps.checkArraySize(view.shape()))
    return;
  if (const auto *scalar = part.get<Numeric>())
    part = converter.broadcast(*scalar, view.shape());
  part = typeOps.coerce(part, DataType{element, Shape(view.shape())},
                        "what is written here");
  MaybeNumeric number = converter.numeric(
      op == BinaryOp::Subtract ? arithmetic.unary(UnaryOp::Negate, part)
                               : part);
  if (!number)
    return;
  mlir::Value ir = builder.toIr(*number);
  if (element == Element::F16)
    ir = builder.emit<arith::TruncFOp>(builder.irType(element, number->shape),
                                       ir);
  mlir::Value sink = builder.emit<phase::SinkOp>(
      phase::SinkType::get(builder.getContext(), contentsOf(view)),
      view.tensor->op.getSymName());
  builder.emit<phase::ScatterOp>(
      combine, sink,
      llvm::map_to_vector(view.indices,
                          [&](auto &index) { return builder.toIr(index); }),
      ir);
}

/// Whether items are likely to share the matrices that they pick from a table,
/// or those are too large for code that is written element by element.
static bool suitsGrouping(ArrayRef<int64_t> table) {
  constexpr int64_t large = 512, smallest = 64, mostSmall = 1 << 14;
  int64_t size = sizeOf(table.take_back(2));
  return size >= large ||
         (size >= smallest && sizeOf(table.drop_back(2)) <= mostSmall);
}

Value TensorOps::groupedProduct(const Value &left, const Value &right,
                                bool transposed) {
  mlir::Value table;
  SmallVector<mlir::Value> indices;
  if (const auto *view = left.get<TensorView>()) {
    if (view->tensor->element != Element::F32 || view->unscales)
      return None();
    table = tableOf(*view);
    for (const Numeric &index : view->indices)
      indices.push_back(builder.toIr(index));
  } else if (const auto &matrix = *left.get<Numeric>(); !matrix.known) {
    auto read = matrix.ir.getDefiningOp<phase::GatherOp>();
    // An update may have written the table since it read the matrix.
    if (!read || matrix.element != Element::F32 ||
        (mode.mayWrite &&
         builder.symbols
                 .lookup<phase::TensorOp>(read.getTable()
                                              .getDefiningOp<phase::TableOp>()
                                              .getTensor())
                 .getRole() != Role::Scratch))
      return None();
    table = read.getTable();
    indices = read.getIndices();
  }
  if (indices.empty() || !phase::contentsOf(table).hasStaticShape() ||
      !suitsGrouping(phase::contentsOf(table).getShape()))
    return None();
  return multiply(table, indices, right, transposed);
}

Value TensorOps::multiply(mlir::Value table, mlir::ValueRange indices,
                          const Value &vector, bool transposed) {
  MaybeNumeric input = converter.numeric(vector);
  if (!input || !(input = converter.adapt(*input, Element::F32)) ||
      !arrayOps.checkArraySize(
          phase::contentsOf(table).getDimSize(indices.size() + transposed)))
    return {};
  return Numeric::runTime(
      Element::F32, builder.emit<phase::LinearOp>(table, builder.toIr(*input),
                                                  indices, transposed));
}

Value TensorOps::linear(const Value &matrix, const Value &vector,
                        bool transposed) {
  const auto *view = matrix.get<TensorView>();
  if (!mode.inKernel)
    return None();
  if (view && view->indices.empty() && view->tensor->element == Element::F32)
    return multiply(tableOf(*view), {}, vector, transposed);
  return groupedProduct(matrix, vector, transposed);
}

Value TensorOps::matrixProduct(const Value &left, const Value &right) {
  if (!left.isNumeric() || !right.isNumeric())
    return reporter.error(Diag::TypeMismatch, "cannot apply '@' to " +
                                                  describe(left) + " and " +
                                                  describe(right));
  Shape matrix = shapeOf(left), other = shapeOf(right);
  if (other.empty() || matrix[1] != other[0])
    return reporter.error(Diag::ShapeMismatch,
                          "cannot multiply " + describe(left) + " by " +
                              describe(right) + ": the matrix takes " +
                              Twine(matrix[1]) + " inputs");

  const auto *view = left.get<TensorView>();
  if ((!view || !view->indices.empty()) &&
      sharedMatrices.isSharedMatrix(left, /*mayUnroll=*/true)) {
    Value stored = sharedMatrices.store(left);
    return stored ? matrixProduct(stored, right) : stored;
  }
  if (Value product = linear(left, right, /*transposed=*/false);
      !product.is<None>())
    return product;
  return caller.callWith(caller.libraryMember("prelude", "_multiply"),
                         {left, right});
}
