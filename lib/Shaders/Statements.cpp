// A function's body as statements. A variable changes only at the end of the
// loop's body that carries it, or by an insert in place, so an expression may
// be computed later than its op stands.

#include "Statements.h"

#include "Bounds.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace phasec::shaders {

/// In ops. A longer expression is hard to read.
static constexpr int longestExpression = 7;

static int64_t elementsIn(Value value) {
  return phase::sizeOf(value.getType());
}

/// Whether an insert may change its array's variable: nothing reads the old
/// value later, and no guard can still discard the new one.
static bool isInPlace(phase::InsertOp op) {
  Value array = op.getArray();
  Block *block = op->getBlock();
  bool isCarried =
      isa<BlockArgument>(array) && isa<phase::ScanOp>(op->getParentOp());
  if (array.getParentBlock() != block ||
      !(isCarried || array.getDefiningOp<phase::InsertOp>()))
    return false;
  for (auto guard : block->getOps<phase::GuardOp>())
    if (op->isBeforeInBlock(guard))
      return false;
  return llvm::all_of(array.getUses(), [&](OpOperand &use) {
    return use == op.getArrayMutable() ||
           (isa<phase::ExtractOp>(use.getOwner()) &&
            block->findAncestorOpInBlock(*use.getOwner())->isBeforeInBlock(op));
  });
}

/// Whether an op reads an array that may then change in place.
static bool readsChangingArray(Operation *op) {
  return isa<phase::ExtractOp>(op) &&
         llvm::any_of(op->getOperand(0).getUsers(),
                      llvm::IsaPred<phase::InsertOp>);
}

/// Whether the user's code has each element of this operand just once.
static bool isReadOnce(OpOperand &use) {
  Operation *user = use.getOwner();
  if (user->hasTrait<OpTrait::IsTerminator>() ||
      isa<phase::SumOp, phase::StackOp, phase::ConcatOp, phase::GuardOp,
          scf::IfOp>(user))
    return true;
  if (isa<phase::LinearOp>(user))
    return use.getOperandNumber() == 1;
  if (isa<phase::GatherOp>(user))
    return !Expressions::isView(user);
  if (isa<phase::ExtractOp>(user))
    return use.getOperandNumber() == 1 && Expressions::isExpression(user) &&
           elementsIn(user->getResult(0)) == 1;
  if (isa<phase::InsertOp>(user))
    return use.getOperandNumber() == 0;
  if (isa<phase::ScanOp>(user))
    return use.getOperandNumber() > 0;
  return user->hasTrait<OpTrait::Elementwise>() && !Expressions::isView(user) &&
         elementsIn(use.get()) == elementsIn(user->getResult(0));
}

/// Whether inlining the op could leave arithmetic on literals alone. WGSL does
/// that as it compiles, and refuses an overflow or a division by zero.
static bool feedsLiterals(Operation *op) {
  auto isLiteral = [](Value value) {
    return matchPattern(value, m_Constant());
  };
  bool isPartlyLiteral = isa<phase::StackOp, phase::ConcatOp>(op) &&
                         llvm::any_of(op->getOperands(), [&](Value part) {
                           return isLiteral(part) ||
                                  part.getDefiningOp<phase::StackOp>() ||
                                  part.getDefiningOp<phase::ConcatOp>();
                         });
  if (!isPartlyLiteral && !isa<arith::ConstantOp>(op))
    return false;
  return llvm::any_of(op->getUsers(), [&](Operation *user) {
    return (user->hasTrait<OpTrait::Elementwise>() ||
            isa<phase::SumOp>(user)) &&
           (isPartlyLiteral || llvm::all_of(user->getOperands(), isLiteral));
  });
}

bool Statements::inlines(Operation *op) {
  if (readsChangingArray(op) || feedsLiterals(op))
    return false;
  if (Expressions::isView(op))
    return true;
  Value result = op->getResult(0);
  if (!result.hasOneUse())
    return false;
  OpOperand &use = *result.use_begin();
  // A vector's reader would be called for each element.
  if (use.getOwner()->getBlock() != op->getBlock() || !isReadOnce(use) ||
      (isa<phase::GatherOp>(op) && elementsIn(result) > 1))
    return false;
  int length = 1;
  for (Value operand : op->getOperands())
    length += lengths.lookup(operand);
  if (!use.getOwner()->hasTrait<OpTrait::IsTerminator>() &&
      (length > longestExpression || !names.variableOf(result).empty()))
    return false;
  lengths[result] = length;
  return true;
}

Variable Statements::name(Value value) {
  return {identifiers.local(names.suggest(value)), formatOf(value.getType())};
}

Variable Statements::declare(Value result) {
  Variable variable = name(result);
  out.line(spelling.mutated(variable) + ";");
  expressions.bind(result, variable);
  return variable;
}

Variable Statements::declareZeros(Value result) {
  if (Format format = formatOf(result.getType()); format.isArray()) {
    Variable array = declare(result);
    forEach(format.size, [&](const Offset &at) {
      return subscript(array, at).text + " = " +
             spelling.zero({format.scalar}).text + ";";
    });
    return array;
  }
  Variable variable = name(result);
  out.line(spelling.mutated(variable) + " = " +
           spelling.zero(variable.format).text + ";");
  expressions.bind(result, variable);
  return variable;
}

/// Declares the variable, with a copy of the value.
void Statements::fill(const Variable &variable, Value value, bool isMutated) {
  if (variable.format.isArray()) {
    out.line(spelling.mutated(variable) + ";");
    return store(variable, {}, value);
  }
  out.line(
      (isMutated ? spelling.mutated(variable) : spelling.immutable(variable)) +
      " = " + expressions.whole(value).text + ";");
}

Variable Statements::declareAs(Value result, Value value, bool isMutated) {
  Variable variable = name(result);
  fill(variable, value, isMutated);
  expressions.bind(result, variable);
  return variable;
}

void Statements::forEach(int64_t count,
                         function_ref<std::string(const Offset &)> statement) {
  if (!Format{.size = count}.isArray()) {
    for (int64_t i = 0; i < count; ++i)
      out.line(statement({"", i}));
    return;
  }
  // Before 2021, HLSL kept a loop's index in scope after the loop.
  std::string index = identifiers.local("k");
  out.openLoop(index, integer(count));
  out.line(statement({index}));
  out.close();
}

void Statements::store(const Variable &target, const Offset &at, Value value,
                       StringRef op) {
  Format format = formatOf(value.getType());
  auto assign = [&](const Twine &place, Expression source, int64_t size) {
    if (target.format.scalar == Scalar::Uint)
      source = spelling.toUnsigned(source, size);
    return (place + " " + op + " " + source.text + ";").str();
  };
  if (format.size == target.format.size && !format.isArray())
    return out.line(assign(target.name, expressions.whole(value), format.size));
  // A vector is computed as one, and then taken apart.
  if (format.size > 1 && !format.isArray() && lengths.contains(value))
    declareAs(value, value, /*isMutated=*/false);
  forEach(format.size, [&](const Offset &k) {
    return assign(subscript(target, at + k).text, expressions.element(value, k),
                  1);
  });
}

Expression Statements::isBelow(Value index, int64_t end) {
  return infix(spelling.toUnsigned(expressions.whole(index)), "<",
               unsignedInteger(end));
}

/// Whether a constant index is out of range. Compilers refuse those, even in
/// code that never runs.
static bool isAlwaysOutside(Value index, Value array) {
  return matchPattern(index, m_Constant()) &&
         !isWithin(index, phase::shapeOf(array.getType())[0]);
}

/// Only for an index that may be out of range.
void Statements::print(phase::ExtractOp op) {
  if (isAlwaysOutside(op.getIndex(), op.getArray())) {
    declareZeros(op);
    return;
  }
  Offset row = expressions.rowAt(op.getIndex(), elementsIn(op));
  Variable result = declareZeros(op);
  out.open("if (" +
           isBelow(op.getIndex(), op.getArray().getType().getDimSize(0)).text +
           ")");
  forEach(result.format.size, [&](const Offset &k) {
    return subscript(result, k).text + " = " +
           expressions.element(op.getArray(), row + k).text + ";";
  });
  out.close();
}

void Statements::print(phase::InsertOp op) {
  Variable array = isInPlace(op)
                       ? *expressions.variableOf(op.getArray())
                       : declareAs(op, op.getArray(), /*isMutated=*/true);
  expressions.bind(op, array);
  if (isAlwaysOutside(op.getIndex(), op.getArray()))
    return;
  bool isChecked = !isWithin(op.getIndex(), op.getType().getDimSize(0));
  if (isChecked)
    out.open("if (" + isBelow(op.getIndex(), op.getType().getDimSize(0)).text +
             ")");
  store(array, expressions.rowAt(op.getIndex(), elementsIn(op.getValue())),
        op.getValue());
  if (isChecked)
    out.close();
}

void Statements::printJoin(Operation *op) {
  Variable array = declare(op->getResult(0));
  Offset at;
  for (Value part : op->getOperands()) {
    store(array, at, part);
    at.constant += elementsIn(part);
  }
}

void Statements::printSum(phase::SumOp op) {
  Variable sum = declareZeros(op);
  forEach(elementsIn(op.getInput()), [&](const Offset &k) {
    return sum.name + " += " + expressions.element(op.getInput(), k).text + ";";
  });
}

void Statements::print(phase::LinearOp op) {
  Value input = op.getInput();
  Expression argument;
  if (!formatOf(input.getType()).isArray()) {
    argument = expressions.whole(input);
  } else if (const Variable *array = expressions.variableOf(input)) {
    argument = {array->name};
  } else {
    Variable copy = name(input);
    fill(copy, input, /*isMutated=*/false);
    argument = {copy.name};
  }
  Variable result = phase::isGrouped(op) ? declareZeros(op) : declare(op);
  Offset group;
  for (auto [index, size] : llvm::zip(
           op.getIndices(), phase::contentsOf(op.getMatrix()).getShape())) {
    out.open("if (" + isBelow(index, size).text + ")");
    group = scaled({group.text(), Precedence::Sum}, size) +
            expressions.rowAt(index, 1);
  }
  out.line(preamble.multiply(op, group, argument, result).text + ";");
  for (size_t i = 0; i < op.getIndices().size(); ++i)
    out.close();
}

void Statements::print(scf::IfOp op) {
  auto results = llvm::map_to_vector(
      op.getResults(), [&](Value result) { return declare(result); });
  out.open("if (" + expressions.whole(op.getCondition()).text + ")");
  for (Block *side : {op.thenBlock(), op.elseBlock()}) {
    if (!side)
      continue;
    if (side == op.elseBlock())
      out.otherwise();
    print(*side);
    for (auto [result, value] :
         llvm::zip_equal(results, side->getTerminator()->getOperands()))
      store(result, {}, value);
  }
  out.close();
}

Expression Statements::openLoop(Operation *loop, bool isReversed) {
  if (auto place = loop->getLoc()->findInstanceOf<FileLineColLoc>())
    out.comment(commentText(llvm::sys::path::filename(place.getFilename())) +
                ":" + Twine(place.getLine()));
  Variable index{identifiers.local(names.indexOf(loop)), {Scalar::Int}};
  expressions.bind(loop->getRegion(0).getArgument(0), index);
  Expression count = expressions.whole(loop->getOperand(0));
  if (isReversed)
    out.open("for (" + spelling.mutated(index) + " = " +
             infix(count, "-", integer(1)).text + "; " + index.name +
             " >= 0; " + index.name + "--)");
  else
    out.openLoop(index.name, count);
  return {index.name};
}

static bool reachesBound(Value count, uint64_t bound) {
  APInt known;
  return matchPattern(count, m_ConstantInt(&known)) && known == bound;
}

void Statements::print(phase::MapOp op) {
  bool fillsAll = reachesBound(op.getCount(), op.getBound());
  SmallVector<Variable> results;
  for (OpResult result : op.getResults())
    results.push_back(fillsAll && result.getResultNumber() < op.getNumStacked()
                          ? declare(result)
                          : declareZeros(result));
  Expression index = openLoop(op, /*isReversed=*/false);
  print(*op.getBody());
  for (auto [i, value] : llvm::enumerate(op.getYield()->getOperands()))
    if (i < op.getNumStacked())
      store(results[i], scaled(index, elementsIn(value)), value);
    else
      store(results[i], {}, value, "+=");
  out.close();
}

/// The carried values change all at once, so one that reads an earlier one is
/// computed before any is assigned.
void Statements::printCarries(phase::ScanOp op) {
  SmallVector<std::pair<Variable, Value>> changes;
  SmallVector<std::string> copies;
  for (auto [carried, next] :
       llvm::zip(op.getCarried(), op.getYield()->getOperands())) {
    Variable target = *expressions.variableOf(carried);
    const Variable *source = expressions.variableOf(next);
    if (source && source->name == target.name)
      continue;
    if (llvm::any_of(changes, [&](const auto &earlier) {
          return expressions.reads(next, earlier.first);
        })) {
      Variable copy{identifiers.local("next"), target.format};
      fill(copy, next, /*isMutated=*/false);
      copies.push_back(target.name + " = " + copy.name + ";");
    } else {
      changes.emplace_back(target, next);
    }
  }
  for (const auto &[target, next] : changes)
    store(target, {}, next);
  for (const std::string &copy : copies)
    out.line(copy);
}

void Statements::print(phase::ScanOp op) {
  for (auto [last, first, carried] :
       llvm::zip_equal(op.getFinals(), op.getInits(), op.getCarried()))
    expressions.bind(carried, declareAs(last, first, /*isMutated=*/true));
  bool fillsAll = reachesBound(op.getCount(), op.getBound()) &&
                  op.getOps<phase::GuardOp>().empty();
  auto stacked = llvm::map_to_vector(op.getStacked(), [&](Value result) {
    return fillsAll ? declare(result) : declareZeros(result);
  });
  bool counts = !op.getTrips().use_empty();
  Variable trips = counts ? declareZeros(op.getTrips()) : Variable();

  Expression index = openLoop(op, op.getReverse());
  print(*op.getBody());
  for (auto [array, row] : llvm::zip_equal(
           stacked,
           op.getYield()->getOperands().drop_front(op.getInits().size())))
    store(array, scaled(index, elementsIn(row)), row);
  printCarries(op);
  if (counts)
    out.line(trips.name + "++;");
  out.close();
}

void Statements::print(Operation *op) {
  if (isa<phase::TableOp, phase::SinkOp>(op))
    return;
  if (Expressions::isExpression(op)) {
    if (!inlines(op))
      declareAs(op->getResult(0), op->getResult(0), /*isMutated=*/false);
    return;
  }
  TypeSwitch<Operation *>(op)
      .Case<phase::ExtractOp, phase::InsertOp, phase::LinearOp, scf::IfOp,
            phase::MapOp, phase::ScanOp>([&](auto known) { print(known); })
      .Case<phase::StackOp, phase::ConcatOp>([&](auto) { printJoin(op); })
      .Case([&](phase::SumOp sum) { printSum(sum); })
      .Case([&](phase::GuardOp guard) {
        Expression holds = expressions.whole(guard.getCondition());
        out.line("if (" + prefix("!", holds).text + ") { break; }");
      })
      .Case([&](arith::ConstantOp constant) {
        Variable array = name(constant);
        out.line(spelling.mutated(array) + ";");
        for (int64_t i = 0; i < array.format.size; ++i)
          out.line(subscript(array, {"", i}).text + " = " +
                   expressions.element(constant, {"", i}).text + ";");
        expressions.bind(constant, array);
      })
      .Default([&](Operation *) {
        expressions.unknown = op;
        for (Value result : op->getResults())
          declare(result);
      });
}

void Statements::print(Block &block) {
  for (Operation &op : block.without_terminator())
    print(&op);
}

std::string Statements::print(const Function &function, StringRef name) {
  auto variableFor = [&](const Port &port) {
    return Variable{identifiers.local(port.label), port.format()};
  };
  auto inputs = llvm::map_to_vector(function.arguments, variableFor);
  for (auto [argument, input] : llvm::zip_equal(function.arguments, inputs))
    expressions.bind(argument.value, input);
  SmallVector<Variable> outputs;
  std::optional<Format> returned;
  if (function.returns())
    returned = function.results[0].format();
  else
    outputs = llvm::map_to_vector(function.results, variableFor);

  out.open(spelling.signature(name, inputs, outputs, returned));
  print(*function.body);
  for (auto [output, result] : llvm::zip(outputs, function.results))
    store(spelling.written(output), {}, result.value);
  if (returned) {
    Expression value = expressions.whole(function.results[0].value);
    if (returned->scalar == Scalar::Uint)
      value = spelling.toUnsigned(value, returned->size);
    out.line("return " + value.text + ";");
  }
  out.close();
  return out.text;
}

} // namespace phasec::shaders
