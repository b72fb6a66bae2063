// Adds up the terms of a cotangent with few and narrow ops.

#include "Cotangent.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

#include <map>

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

using Kind = Place::Kind;
using Term = Cotangent::Term;

Place Place::row(Value index) {
  APInt constant;
  if (matchPattern(index, m_ConstantInt(&constant)))
    return {.kind = Kind::Row, .offset = constant.getSExtValue(), .length = 1};
  return {.kind = Kind::DynamicRow, .dynamic = index};
}

Type Place::typeIn(Type whole) const {
  if (kind == Kind::Whole || kind == Kind::Stacked)
    return whole;
  return kind == Kind::Run ? stackedType(rowType(whole), length)
                           : rowType(whole);
}

Type autodiff::widened(Type type) {
  return valueType(shapeOf(type), Float32Type::get(type.getContext()));
}

static bool isConstant(const Place &place) {
  return place.kind == Kind::Row || place.kind == Kind::Run;
}

static int64_t lengthOf(Type array) { return shapeOf(array)[0]; }

/// `value`, with the elements of `like`.
static Value convert(ImplicitLocOpBuilder &builder, Value value, Type like) {
  Type type = valueType(shapeOf(value.getType()), getElementTypeOrSelf(like));
  if (type == value.getType())
    return value;
  if (getElementTypeOrSelf(type).isF32())
    return arith::ExtFOp::create(builder, type, value);
  return arith::TruncFOp::create(builder, type, value);
}

static void accumulate(ImplicitLocOpBuilder &builder, Value &sum, Value term) {
  sum = sum ? arith::AddFOp::create(builder, sum, term) : term;
}

/// An array of `type` that is zero but for `terms`, which are at constant
/// places, in order, and do not overlap.
static Value layOut(ImplicitLocOpBuilder &builder, ArrayRef<Term> terms,
                    Type type) {
  SmallVector<Value> pieces;
  int64_t end = 0;
  auto padTo = [&](int64_t offset) {
    if (offset > end)
      pieces.push_back(createZero(builder, builder.getLoc(),
                                  stackedType(rowType(type), offset - end)));
    end = offset;
  };
  while (!terms.empty()) {
    padTo(terms[0].place.offset);
    SmallVector<Value> rows;
    for (; !terms.empty() && terms[0].place.kind == Kind::Row &&
           terms[0].place.offset == end;
         ++end)
      rows.push_back(terms.consume_front().value);
    if (rows.empty()) {
      end += terms[0].place.length;
      pieces.push_back(terms.consume_front().value);
    } else {
      pieces.push_back(StackOp::create(builder, rows));
    }
  }
  padTo(lengthOf(type));
  return pieces.size() == 1 ? pieces[0] : ConcatOp::create(builder, pieces);
}

/// Adds terms at one place to each other, and then lays the places side by
/// side. Only places that overlap cost an addition of whole arrays.
static Value totalAtConstantPlaces(ImplicitLocOpBuilder &builder,
                                   ArrayRef<Term> terms, Type type) {
  std::map<std::tuple<int64_t, int64_t, Kind>, Term> places;
  for (auto [value, place] : terms)
    if (isConstant(place) && place.offset >= 0 &&
        place.offset < lengthOf(type)) {
      Term &term = places[{place.offset, place.length, place.kind}];
      term.place = place;
      accumulate(builder, term.value, convert(builder, value, type));
    }
  SmallVector<SmallVector<Term>> layers;
  for (const Term &term : llvm::make_second_range(places)) {
    auto *layer = llvm::find_if(layers, [&](ArrayRef<Term> placed) {
      const Place &last = placed.back().place;
      return last.offset + last.length <= term.place.offset;
    });
    (layer == layers.end() ? layers.emplace_back() : *layer).push_back(term);
  }
  Value sum;
  for (ArrayRef<Term> layer : layers)
    accumulate(builder, sum, layOut(builder, layer, type));
  return sum;
}

/// A stacked term, cut or padded to the rows of `type`.
static Value fit(ImplicitLocOpBuilder &builder, Value rows, Type type) {
  int64_t length = lengthOf(rows.getType());
  if (length > lengthOf(type))
    return SliceOp::create(builder, rows, 0, lengthOf(type));
  return layOut(builder, Term{rows, {.kind = Kind::Run, .length = length}},
                type);
}

bool Cotangent::isZero(int64_t offset, int64_t length) const {
  return llvm::all_of(list, [&](const Term &term) {
    const Place &place = term.place;
    return isConstant(place) && (place.offset >= offset + length ||
                                 place.offset + place.length <= offset);
  });
}

Value Cotangent::total(ImplicitLocOpBuilder &builder, Type type) const {
  Type work = list.size() > 1 ? widened(type) : type;
  Value sum = totalAtConstantPlaces(builder, list, work);
  for (auto [value, place] : list)
    if (place.kind == Kind::Whole)
      accumulate(builder, sum, convert(builder, value, work));
    else if (place.kind == Kind::Stacked)
      accumulate(builder, sum,
                 fit(builder, convert(builder, value, work), work));

  for (auto [value, place] : list)
    if (place.kind == Kind::DynamicRow) {
      Value row = convert(builder, value, work);
      if (sum)
        accumulate(builder, row,
                   ExtractOp::create(builder, sum, place.dynamic));
      else
        sum = createZero(builder, builder.getLoc(), work);
      sum = InsertOp::create(builder, work, row, sum, place.dynamic);
    }
  return sum ? convert(builder, sum, type)
             : createZero(builder, builder.getLoc(), type);
}

void Cotangent::mergeConstantPlaces(ImplicitLocOpBuilder &builder, Type type) {
  Value merged = totalAtConstantPlaces(builder, list, widened(type));
  llvm::erase_if(list, [](const Term &term) { return isConstant(term.place); });
  if (merged)
    add(merged);
}

Cotangent Cotangent::row(ImplicitLocOpBuilder &builder, Value index) const {
  Cotangent row;
  for (auto [value, place] : list) {
    assert(!isConstant(place) && "constant places were not merged");
    if (place.kind != Kind::DynamicRow) {
      row.add(ExtractOp::create(builder, value, index));
      continue;
    }
    Value here = arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, index,
                                       place.dynamic);
    row.add(arith::SelectOp::create(
        builder, here, value,
        createZero(builder, builder.getLoc(), value.getType())));
  }
  return row;
}
