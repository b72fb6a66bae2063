// What an expression evaluates to, while a program is being specialised.

#ifndef PHASEC_FRONTEND_ELABORATE_VALUE_H
#define PHASEC_FRONTEND_ELABORATE_VALUE_H

#include "Diagnostics.h"
#include "phasec/Syntax/Ast.h"

#include "mlir/IR/Value.h"

namespace phasec::frontend {

struct Builtin;
struct Frame;
struct Instance;
struct Module;
struct StructType;
struct Tensor;
struct Variable;
class Value;

/// `Int` and `Real` are the 64-bit numbers without a type. `F16` occurs only in
/// types.
enum class Element : uint8_t { Bool, Int, I32, U32, Real, F32, F16 };

inline bool isFloat(Element element) { return element >= Element::Real; }
inline bool isInteger(Element element) {
  return element != Element::Bool && !isFloat(element);
}
inline bool isUntyped(Element element) {
  return element == Element::Int || element == Element::Real;
}
/// Whether a number changes its type like this without being asked to.
inline bool canAdapt(Element from, Element to) {
  return from == to || (from == Element::Int && isInteger(to)) ||
         (from != Element::Bool && isFloat(to));
}

/// The type in which two numbers meet, if any.
std::optional<Element> commonElement(Element a, Element b);

using Shape = SmallVector<int64_t, 2>;

/// Saturates, so that absurd shapes can be compared with a limit.
int64_t sizeOf(ArrayRef<int64_t> shape);

/// `real` for floats, and `integer` for the rest.
union Scalar {
  int64_t integer;
  double real;
};

/// A division of known whole numbers that dropped a remainder.
struct Truncation {
  int64_t dividend, divisor;
  SourceLoc loc;
  /// Like `width / 2`, like `m / n` where that is 0, or like `1 / n` and `4 /
  /// 3`.
  enum class Look : uint8_t { Size, Vanished, Literal };
  Look look;
};

/// A scalar or an array, which is either known or computed by an op.
struct Numeric {
  Element element = Element::Int;
  Shape shape;
  std::shared_ptr<const std::vector<Scalar>> known;
  mlir::Value ir;
  /// What an integer has lost, if it follows from such a division.
  const Truncation *truncation = nullptr;
  /// Set on an integer that follows from loops' indices and numbers without a
  /// type. At run time, it is a bound on the magnitude.
  std::optional<double> reach;

  static Numeric constant(Element element, Shape shape,
                          std::vector<Scalar> elements);
  static Numeric integer(int64_t value, Element element = Element::Int);
  static Numeric real(double value);
  static Numeric boolean(bool value) { return integer(value, Element::Bool); }
  static Numeric runTime(Element element, mlir::Value ir);

  bool isScalar() const { return shape.empty(); }
  /// Of a known scalar that is not a float.
  int64_t asInteger() const { return known->front().integer; }
  Numeric zero() const;
  bool operator==(const Numeric &other) const;
};

/// The number's truncation, unless it may well be a size.
inline const Truncation *lastingTruncation(const Numeric &number) {
  return number.truncation && number.truncation->look != Truncation::Look::Size
             ? number.truncation
             : nullptr;
}

/// Stands for whatever an error has made unknown, and causes no further errors.
struct Poison {
  bool operator==(const Poison &) const = default;
};
/// The result on a path that has not returned, or not yielded.
struct Unset {
  bool operator==(const Unset &) const = default;
};
struct None {
  bool operator==(const None &) const = default;
};

/// An array type of numbers, or of a struct.
struct DataType {
  Element element = Element::F32;
  Shape shape;
  const StructType *structure = nullptr;
  bool operator==(const DataType &) const = default;
};

/// The part of a tensor at some leading indices, not yet read.
struct TensorView {
  Tensor *tensor = nullptr;
  /// The tensor's own, or flat.
  Shape layout;
  std::vector<Numeric> indices;
  /// Whether reads undo the loss scale.
  bool unscales = false;

  ArrayRef<int64_t> shape() const {
    return ArrayRef(layout).drop_front(indices.size());
  }
  bool operator==(const TensorView &) const = default;
};

struct Closure {
  const ast::Function *function = nullptr;
  Variable *scope = nullptr;
  bool operator==(const Closure &) const = default;
};

struct FieldType {
  const ast::Field *field = nullptr;
  Variable *scope = nullptr;
  bool operator==(const FieldType &) const = default;
};

/// A call whose arguments are bound, and whose body runs where it is used.
template <typename Declaration>
struct Deferred {
  const Declaration *declaration = nullptr;
  Frame *frame = nullptr;
  Variable *scope = nullptr;
  bool operator==(const Deferred &) const = default;
};
using Generator = Deferred<ast::Function>;
using Optimizer = Deferred<ast::Field>;

/// An array of tuples or structs is one of these, with arrays for members.
struct Aggregate {
  enum class Kind : uint8_t { Tuple, Struct, List, Range };
  Kind kind = Kind::Tuple;
  std::vector<Value> items;
  /// One for each item, or none at all.
  std::vector<StringRef> names;
  const StructType *structure = nullptr;
  /// Of the tree below, to keep walks over it short.
  int64_t nodes = 1;
  int64_t depth = 1;
};

class Value {
  using Shared = std::shared_ptr<const Aggregate>;
  using Storage =
      std::variant<Poison, Unset, None, Numeric, StringRef, DataType,
                   TensorView, Shared, Closure, const Builtin *, FieldType,
                   Instance *, Module *, Generator, Optimizer>;

public:
  Value() = default;
  template <typename T>
    requires(!std::is_same_v<T, Value> && std::is_constructible_v<Storage, T>)
  Value(T alternative) : storage(std::move(alternative)) {}
  Value(std::optional<Numeric> number) {
    if (number)
      storage = std::move(*number);
  }
  Value(Aggregate aggregate);

  /// What a function without a result gives: the empty tuple.
  static Value nothing() { return Aggregate(); }

  /// False for poison.
  explicit operator bool() const { return !is<Poison>(); }
  template <typename T>
  bool is() const {
    return std::holds_alternative<T>(storage);
  }
  template <typename T>
  const T *get() const {
    return std::get_if<T>(&storage);
  }
  const Aggregate *aggregate() const {
    return is<Shared>() ? get<Shared>()->get() : nullptr;
  }
  const Aggregate *aggregate(Aggregate::Kind kind) const {
    return aggregate() && aggregate()->kind == kind ? aggregate() : nullptr;
  }
  /// A tuple or a struct.
  const Aggregate *record() const {
    return aggregate() && aggregate()->kind <= Aggregate::Kind::Struct
               ? aggregate()
               : nullptr;
  }

  bool isNothing() const { return record() && record()->items.empty(); }
  bool isNumeric() const { return is<Numeric>() || is<TensorView>(); }
  /// Whether it is numbers, alone or in tuples and structs.
  bool isData() const;
  /// Whether it holds nothing that is computed or read at run time.
  bool isKnown() const;
  /// Whether it is the known bool `truth`.
  bool isAlways(bool truth) const { return *this == Numeric::boolean(truth); }

  /// Whether two values are the same, as far as the compiler can tell.
  bool operator==(const Value &other) const;

private:
  Storage storage;
};

/// The value with each `Numeric` in it replaced, from left to right.
Value mapNumbers(const Value &value,
                 llvm::function_ref<Value(const Numeric &)> replace);
std::vector<Numeric> numbersIn(const Value &value);

/// What stands for `value` on a path that has none. Known numbers stay known.
Value placeholderFor(const Value &value);

/// Whether two aggregates have members that correspond one to one.
bool haveSameForm(const Aggregate &a, const Aggregate &b);

/// The axes of an array, a tensor, an array of structs or one of their types.
Shape shapeOf(const Value &value);

/// A value's type, or what kind of thing it is, for a message.
std::string describe(const Value &value);
std::string spelling(const DataType &type);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_VALUE_H
