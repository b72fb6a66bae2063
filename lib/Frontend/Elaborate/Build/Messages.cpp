// `print` and `assert`: a kernel appends a message's number and its values to a
// list, from which the host makes the text.

#include "Elaborate/Build/Messages.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Branches.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/TensorOps.h"
#include "Elaborate/Build/TypeOps.h"
#include "phasec/Runtime/Plan.h"

using namespace phasec;
using namespace phasec::frontend;

static constexpr int64_t maxMessageValues = 1024;
/// What the host can be told between two times that it waits for the device.
static constexpr int64_t messageListWords = 1 << 18;

namespace {

/// A message's texts, and the numbers between them.
struct Wording {
  /// False for what has no text, such as a function.
  bool add(const Value &value) {
    if (const auto *text = value.get<StringRef>()) {
      texts.back() += *text;
      return true;
    }
    if (const auto *number = value.get<Numeric>()) {
      numbers.push_back(*number);
      texts.emplace_back();
      return true;
    }
    const Aggregate *whole = value.aggregate();
    if (!whole || whole->kind == Aggregate::Kind::Range)
      return false;
    texts.back() += value.record() ? "(" : "[";
    for (auto [i, item] : llvm::enumerate(whole->items)) {
      texts.back() += i ? ", " : "";
      if (!whole->names.empty())
        texts.back() += (whole->names[i] + ": ").str();
      if (!add(item))
        return false;
    }
    texts.back() += value.record() ? ")" : "]";
    return true;
  }

  std::vector<std::string> texts{1};
  std::vector<Numeric> numbers;
};

} // namespace

Value Messages::print(ArrayRef<Value> parts) {
  return emitMessage(phase::Occasion::Print, Numeric::boolean(true), parts);
}

Value Messages::assertThat(const Value &condition, ArrayRef<Value> parts) {
  Value holds =
      typeOps.coerce(condition, DataType{Element::Bool}, "an assertion");
  if (!holds || holds.isAlways(true))
    return holds ? Value::nothing() : holds;
  return emitMessage(phase::Occasion::Assert,
                     arithmetic.unary(UnaryOp::Not, holds), parts);
}

Value Messages::emitMessage(phase::Occasion occasion, const Value &condition,
                            ArrayRef<Value> parts) {
  bool prints = occasion == phase::Occasion::Print;
  if (!mode.inKernel)
    return reporter.error(
        Diag::NotCompileTime,
        "'print' and 'assert' run only in a kernel; 'require' checks "
        "at compile time");
  if (!mode.mayPrint || calls.frame->counters.empty())
    return reporter.error(
        Diag::Misplaced,
        "'print' and 'assert' cannot be in a function with a tangent "
        "rule, in its rule, or in the condition of an update");

  Wording wording;
  for (auto [i, part] : llvm::enumerate(parts)) {
    wording.texts.back() += i ? " " : "";
    if (Value shown = tensorOps.materialize(part); !wording.add(shown))
      return reporter.mismatch("a string or numbers to show", shown);
  }
  int64_t values = 0;
  SmallVector<mlir::Attribute> phrases{builder.getStringAttr(wording.texts[0])};
  for (auto [i, number] : llvm::enumerate(wording.numbers)) {
    values += sizeOf(number.shape);
    mlir::Type element = number.element == Element::U32
                             ? builder.getIntegerType(32, /*isSigned=*/false)
                             : builder.irType(number.element, {});
    phrases.append(
        {mlir::TypeAttr::get(phase::valueType(number.shape, element)),
         builder.getStringAttr(wording.texts[i + 1])});
  }
  if (values > maxMessageValues)
    return reporter.error(Diag::TooLarge, "a message shows at most " +
                                              Twine(maxMessageValues) +
                                              " numbers, not " + Twine(values));

  MaybeNumeric shows = converter.numeric(
      arithmetic.binary(BinaryOp::And, condition,
                        arithmetic.unary(UnaryOp::Not, mode.isSpeculated)));
  if (!shows)
    return {};
  return appendRecord(prints ? runtime::printedTensor : runtime::failedTensor,
                      *shows,
                      declareMessage(occasion, builder.location(), phrases),
                      calls.frame->counters.front(), wording.numbers);
}

Numeric Messages::declareMessage(phase::Occasion occasion, mlir::Location loc,
                                 ArrayRef<mlir::Attribute> phrases) {
  mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(builder.module.getBody());
  builder.emit<phase::MessageOp>(occasion, builder.getArrayAttr(phrases))
      ->setLoc(loc);
  return Numeric::integer(++numMessages, Element::I32);
}

Value Messages::appendRecord(StringRef name, const Numeric &condition,
                             const Numeric &message, const Numeric &item,
                             ArrayRef<Numeric> values) {
  auto list = builder.symbols.lookup<phase::TensorOp>(name);
  if (!list) {
    mlir::OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(builder.module.getBody());
    list = builder.emit<phase::TensorOp>(
        phase::Role::Derived, name,
        phase::stackedType(builder.getI32Type(), messageListWords));
    builder.symbols.insert(list);
  }
  auto appendWords = [&]() -> Value {
    SmallVector<Value> words{message, item};
    for (const Numeric &value : values) {
      Numeric bits =
          isFloat(value.element)
              ? Numeric::runTime(Element::I32,
                                 builder.emit<arith::BitcastOp>(
                                     builder.irType(Element::I32, value.shape),
                                     builder.toIr(value)))
              : converter.convert(value, Element::I32);
      words.push_back(
          bits.isScalar() ? bits : arrayOps.reshape(bits, sizeOf(value.shape)));
    }
    MaybeNumeric record = converter.numeric(arrayOps.concat(words));
    if (!record)
      return {};
    mlir::Value sink = builder.emit<phase::SinkOp>(list);
    builder.emit<phase::ScatterOp>(phase::Combine::Append, sink,
                                   mlir::ValueRange(), builder.toIr(*record));
    return Value::nothing();
  };
  return branches.branch(condition, appendWords, Value::nothing);
}
