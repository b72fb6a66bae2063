// Appends instructions to one LLVM function.

#include "IrBuilder.h"

#include "phasec/Dialect/Simt/Kinds.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec::conversion;

IrBuilder::IrBuilder(LLVM::LLVMFuncOp function, int64_t simd)
    : builder(function.getContext()), loc(function.getLoc()),
      function(function), simd(simd) {
  resumeAt(function.addEntryBlock(builder));
  Block *start = newBlock();
  jump(start);
  resumeAt(start);
}

void IrBuilder::atEntry(function_ref<void()> body) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(function.front().getTerminator());
  body();
}

Value IrBuilder::intrinsic(StringRef name, Type result, ValueRange operands) {
  return create<LLVM::CallIntrinsicOp>(result, builder.getStringAttr(name),
                                       operands)
      .getResult(0);
}

Value IrBuilder::constant(TypedAttr value) {
  Value &known = constants[value];
  if (!known)
    atEntry([&] { known = create<arith::ConstantOp>(value); });
  return known;
}

Value IrBuilder::i32(int64_t value) {
  return constant(builder.getI32IntegerAttr(static_cast<int32_t>(value)));
}

std::optional<int64_t> IrBuilder::asInteger(Value value) {
  APInt number;
  if (!matchPattern(value, m_ConstantInt(&number)))
    return std::nullopt;
  return number.getZExtValue();
}

bool IrBuilder::isConstant(Value value) {
  return matchPattern(value, m_Constant());
}

bool IrBuilder::isTrue(Value value) { return asInteger(value) == 1; }

bool IrBuilder::varies(Value value) const {
  return simd && isa<VectorType>(value.getType());
}

Type IrBuilder::perItem(Type element) const {
  return simd ? VectorType::get(simd, element) : element;
}

Type IrBuilder::like(Value value, Type element) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? vector.clone(element) : element;
}

Value IrBuilder::broadcast(Value value) {
  if (!simd || varies(value))
    return value;
  auto type = cast<VectorType>(perItem(value.getType()));
  Attribute known;
  if (matchPattern(value, m_Constant(&known)))
    return constant(DenseElementsAttr::get(type, known));
  return create<vector::BroadcastOp>(type, value);
}

void IrBuilder::unify(MutableArrayRef<Value> values) {
  if (llvm::any_of(values, [&](Value value) { return varies(value); }))
    for (Value &value : values)
      value = broadcast(value);
}

static bool isReal(Value value) {
  return isa<FloatType>(getElementTypeOrSelf(value));
}

static arith::MulFOp productIn(Block *block, Value value) {
  auto product = value.getDefiningOp<arith::MulFOp>();
  return product && product->getBlock() == block ? product : nullptr;
}

Value IrBuilder::add(Value a, Value b) {
  if (!isReal(a))
    return binary<arith::AddIOp>(a, b);
  if (auto product = productIn(builder.getBlock(), b))
    return fma(product.getLhs(), product.getRhs(), a);
  if (auto product = productIn(builder.getBlock(), a))
    return fma(product.getLhs(), product.getRhs(), b);
  return binary<arith::AddFOp>(a, b);
}

Value IrBuilder::sub(Value a, Value b) {
  if (!isReal(a))
    return binary<arith::SubIOp>(a, b);
  if (auto product = productIn(builder.getBlock(), b))
    return fma(fold<arith::NegFOp>(product.getLhs()), product.getRhs(), a);
  if (auto product = productIn(builder.getBlock(), a))
    return fma(product.getLhs(), product.getRhs(), fold<arith::NegFOp>(b));
  return binary<arith::SubFOp>(a, b);
}

Value IrBuilder::mul(Value a, Value b) {
  return isReal(a) ? binary<arith::MulFOp>(a, b) : binary<arith::MulIOp>(a, b);
}

Value IrBuilder::fma(Value a, Value b, Value c) {
  Value operands[] = {a, b, c};
  unify(operands);
  return create<math::FmaOp>(operands[0], operands[1], operands[2]);
}

Value IrBuilder::residual(Value a, Value b, Value c) {
  Value sum = fma(a, b, c);
  if (!simd)
    sum.getDefiningOp()->setAttr(phasec::simt::cancelsAttribute,
                                 builder.getUnitAttr());
  return sum;
}

static Value integerLike(IrBuilder &code, Value value, int64_t number) {
  return code.constant(
      code.builder.getIntegerAttr(getElementTypeOrSelf(value), number));
}

Value IrBuilder::add(Value a, int64_t b) {
  return add(a, integerLike(*this, a, b));
}
Value IrBuilder::mul(Value a, int64_t b) {
  return mul(a, integerLike(*this, a, b));
}
Value IrBuilder::div(Value a, int64_t b) {
  return binary<arith::DivUIOp>(a, i32(b));
}
Value IrBuilder::rem(Value a, int64_t b) {
  return binary<arith::RemUIOp>(a, i32(b));
}

Value IrBuilder::compare(arith::CmpIPredicate predicate, Value a, Value b) {
  Value operands[] = {a, b};
  unify(operands);
  return fold<arith::CmpIOp>(predicate, operands[0], operands[1]);
}

Value IrBuilder::compare(arith::CmpFPredicate predicate, Value a, Value b) {
  Value operands[] = {a, b};
  unify(operands);
  return fold<arith::CmpFOp>(predicate, operands[0], operands[1]);
}

Value IrBuilder::less(Value a, Value b) {
  return compare(arith::CmpIPredicate::ult, a, b);
}

Value IrBuilder::equal(Value a, Value b) {
  return compare(arith::CmpIPredicate::eq, a, b);
}

Value IrBuilder::both(Value a, Value b) {
  if (isTrue(a) || isTrue(b))
    return isTrue(a) ? b : a;
  return binary<arith::AndIOp>(a, b);
}

Value IrBuilder::negate(Value condition) {
  return binary<arith::XOrIOp>(condition, boolean(true));
}

Value IrBuilder::select(Value condition, Value a, Value b) {
  if (std::optional<int64_t> known = asInteger(condition))
    return *known ? a : b;
  Value operands[] = {condition, a, b};
  unify(operands);
  return fold<arith::SelectOp>(operands[0], operands[1], operands[2]);
}

Value IrBuilder::orZero(Value condition, Value value) {
  return select(condition, value, zero(value.getType()));
}

Value IrBuilder::pack(ArrayRef<Value> elements) {
  Value vector = create<LLVM::PoisonOp>(VectorType::get(
      static_cast<int64_t>(elements.size()), elements[0].getType()));
  for (auto [position, element] : llvm::enumerate(elements))
    vector = create<LLVM::InsertElementOp>(vector, element, i32(position));
  return vector;
}

Value IrBuilder::unpack(Value vector, int64_t position) {
  return create<LLVM::ExtractElementOp>(vector, i32(position));
}

Value IrBuilder::allocate(Type type, int64_t count) {
  int64_t bytes = llvm::PowerOf2Ceil(DataLayout().getTypeSize(type));
  allocated += bytes * count;
  Value pointer, size = i32(1);
  atEntry([&] {
    pointer = create<LLVM::AllocaOp>(
        LLVM::LLVMPointerType::get(builder.getContext()),
        count == 1 ? type : LLVM::LLVMArrayType::get(type, count), size);
  });
  return pointer;
}

Value IrBuilder::variable(Value initial) {
  Value pointer = allocate(initial.getType());
  store(initial, pointer);
  return pointer;
}

Value IrBuilder::advance(Value pointer, Type element, Value offset) {
  if (asInteger(offset) == 0)
    return pointer;
  if (!offset.getType().isInteger(64))
    offset = convert<arith::ExtUIOp>(offset, builder.getI64Type());
  return create<LLVM::GEPOp>(pointer.getType(), element, pointer, offset);
}

Value IrBuilder::load(Type type, Value pointer, unsigned alignment) {
  return create<LLVM::LoadOp>(type, pointer, alignment);
}

void IrBuilder::store(Value value, Value pointer, unsigned alignment) {
  create<LLVM::StoreOp>(value, pointer, alignment);
}

Block *IrBuilder::newBlock() { return &function.getBody().emplaceBlock(); }

void IrBuilder::jump(Block *target) { create<LLVM::BrOp>(target); }

// Blocks are kept in the order they are filled, so that a value is converted to
// the LLVM dialect before its uses are.
void IrBuilder::resumeAt(Block *block) {
  Region &body = function.getBody();
  body.getBlocks().splice(body.end(), body.getBlocks(), block);
  builder.setInsertionPointToEnd(block);
}

void IrBuilder::exitUnless(Value condition, Block *exit) {
  if (isTrue(condition))
    return;
  Block *next = newBlock();
  create<LLVM::CondBrOp>(condition, next, exit);
  resumeAt(next);
}

void IrBuilder::ifThen(Value condition, function_ref<void()> body) {
  if (isTrue(condition))
    return body();
  Block *after = newBlock();
  exitUnless(condition, after);
  body();
  jump(after);
  resumeAt(after);
}

SmallVector<Value> IrBuilder::unless(Value condition, ArrayRef<Value> usual,
                                     function_ref<SmallVector<Value>()> body) {
  Block *rare = newBlock(), *after = newBlock();
  for (Value value : usual)
    after->addArgument(value.getType(), loc);
  create<LLVM::CondBrOp>(condition, rare, ValueRange(), after, usual,
                         std::pair<uint32_t, uint32_t>(1, 1000));
  resumeAt(rare);
  SmallVector<Value> instead = body();
  create<LLVM::BrOp>(instead, after);
  resumeAt(after);
  return {after->args_begin(), after->args_end()};
}

static LLVM::LoopAnnotationAttr noUnrolling(OpBuilder &builder) {
  MLIRContext *context = builder.getContext();
  auto unroll = LLVM::LoopUnrollAttr::get(context, builder.getBoolAttr(true),
                                          {}, {}, {}, {}, {}, {});
  return LLVM::LoopAnnotationAttr::get(context, {}, {}, {}, unroll, {}, {}, {},
                                       {}, {}, {}, {}, {}, {}, {}, {});
}

SmallVector<Value> IrBuilder::repeat(
    Value trips, ArrayRef<Value> initial,
    function_ref<SmallVector<Value>(Value, SmallVector<Value>)> body) {
  if (asInteger(trips) == 1)
    return body(i32(0), SmallVector<Value>(initial));
  SmallVector<Value> operands{i32(0)};
  operands.append(initial.begin(), initial.end());
  Block *header = newBlock(), *after = newBlock();
  for (Value operand : operands)
    header->addArgument(operand.getType(), loc);
  create<LLVM::BrOp>(operands, header);
  resumeAt(header);
  SmallVector<Value> last = body(
      header->getArgument(0), {header->args_begin() + 1, header->args_end()});
  operands = {add(header->getArgument(0), 1)};
  operands.append(last);
  create<LLVM::CondBrOp>(less(operands[0], trips), header, operands, after,
                         ValueRange())
      .setLoopAnnotationAttr(noUnrolling(builder));
  resumeAt(after);
  return last;
}

void IrBuilder::forRange(Value begin, Value end, Value step,
                         function_ref<void(Value)> body, bool isRolled) {
  Value counter = variable(begin);
  Block *header = newBlock(), *after = newBlock();
  jump(header);
  resumeAt(header);
  Value index = load(begin.getType(), counter);
  exitUnless(less(index, end), after);
  body(index);
  store(add(index, step), counter);
  auto latch = create<LLVM::BrOp>(header);
  if (isRolled)
    latch.setLoopAnnotationAttr(noUnrolling(builder));
  resumeAt(after);
}

void IrBuilder::forRange(int64_t end, function_ref<void(Value)> body) {
  if (end == 1)
    body(i32(0));
  else if (end > 1)
    forRange(i32(0), i32(end), i32(1), body);
}
