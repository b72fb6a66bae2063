// Emits the ops on arrays whose type has the layout of tensor cores.

#include "FragmentEmitter.h"

#include "../GpuEmitter.h"
#include "GroupedProducts.h"
#include "Narrowing.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using phase::sizeOf;

static bool isAllZeros(Value array) {
  auto broadcast = array.getDefiningOp<tile::BroadcastOp>();
  return matchPattern(broadcast ? broadcast.getInput() : array,
                      m_AnyZeroFloat());
}

Value conversion::inputOfRelu(Value array) {
  auto most = array.getDefiningOp<arith::MaxNumFOp>();
  return most && isAllZeros(most.getRhs()) ? most.getLhs() : Value();
}

Value conversion::withoutConversions(Value array) {
  while (isa_and_present<arith::ExtFOp, arith::TruncFOp>(array.getDefiningOp()))
    array = array.getDefiningOp()->getOperand(0);
  return array;
}

static bool passesArraysOn(Operation *op) {
  return isa<phase::ScanOp, scf::IfOp>(op);
}

static bool isPassedOn(Value array) {
  return isa<BlockArgument>(array) || passesArraysOn(array.getDefiningOp());
}

/// The input that one of a splice's tiles comes from, and its tile there.
static std::pair<Value, int64_t> sourceOfTile(tile::SpliceOp op, int64_t tile) {
  for (auto [input, offset, length] :
       llvm::zip_equal(op.getInputs(), op.getOffsets(), op.getLengths())) {
    if (8 * tile < length)
      return {input, offset / 8 + tile};
    tile -= (length + 7) / 8;
  }
  return sourceOfTile(op, 0);
}

FragmentEmitter::FragmentEmitter(GpuEmitter &items)
    : items(items), code(items.code), warp(items.warp), rows(items.rows) {}

bool FragmentEmitter::emit(Operation *op) {
  if (worksInRows(op)) {
    defer(op->getResult(0));
    return true;
  }
  if (passesArraysOn(op) ||
      (llvm::none_of(op->getOperandTypes(), tile::isInFragments) &&
       llvm::none_of(op->getResultTypes(), tile::isInFragments)))
    return false;
  if (op->getNumResults() && tile::isInFragments(op->getResult(0).getType()))
    begin(op->getResult(0));
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](tile::MmaOp product) {
        made(product).tilesAtOnce = countTilesAtOnce(product);
      })
      .Case([&](phase::LinearOp product) {
        made(product).stack = GroupedProducts(items).multiply(product);
      })
      .Case([&](phase::OuterAddOp outer) { GroupedProducts(items).add(outer); })
      .Case([&](tile::BlockSumOp sum) { items.sums.emit(sum); })
      .Case([&](tile::NarrowOp narrow) {
        // The test waits, so that a wide layer is stored as its tiles are made.
        if (tile::onlyTestsForZeros(narrow))
          return defer(narrow.getUnit());
        auto [pairs, units] = Narrowing(*this).narrow(narrow);
        definePairs(narrow.getResult(), pairs);
        bindRows(narrow.getUnit(), units);
      })
      .Case([&](tile::ShrinkOp shrink) {
        definePairs(shrink, Narrowing(*this).shrink(shrink));
      })
      .Case([&](tile::ReadOp read) {
        if (auto early = earlyBits.find(op); early != earlyBits.end()) {
          made(read).readBits[0] = early->second;
          earlyBits.erase(early);
        }
      })
      .Case([&](tile::WriteOp write) { emitWrite(write); })
      .Case([&](tile::RowSumOp sum) { emitRowSum(sum); })
      .Case([&](tile::RowMaxOp most) { emitRowMax(most); })
      .Case([&](tile::SpliceOp splice) {
        // Another buffer may take the place of a chunk's, so it is read now.
        for (int64_t tile = 0; items.chunks && tile < tilesOf(splice); ++tile)
          tileOf(splice, tile);
      })
      .Case([&](tile::ConvertOp convert) {
        if (!tile::isInFragments(convert.getType()))
          emitToLanes(convert);
      });
  return true;
}

void FragmentEmitter::emitToLanes(tile::ConvertOp op) {
  Value input = op.getInput();
  int64_t size = sizeOf(op.getType());
  for (int64_t tile = 0; items.chunks && 8 * tile < size; ++tile)
    tileOf(input, tile);
  items.bind(
      op, std::make_shared<Array>(size, [this, input](Array &self, int64_t at) {
        int64_t first = at - at % 8;
        llvm::copy(rows.toLanes(tileOf(input, at / 8),
                                std::min<int64_t>(8, self.size - first)),
                   self.known.begin() + first);
        return self.known[at];
      }));
}

int64_t FragmentEmitter::countWords(Type array) const {
  return 2 * rows.count * llvm::divideCeilSigned(sizeOf(array), 8);
}

void FragmentEmitter::begin(Value array) {
  arrays[array] = Made();
  int64_t words = 2 * rows.count;
  items.bindLazily(
      array, std::make_shared<Array>(
                 countWords(array.getType()), [=, this](Array &, int64_t at) {
                   return tileOf(array, at / words)[at % words];
                 }));
}

void FragmentEmitter::define(Value array, ArrayRef<Fragment> tiles) {
  begin(array);
  for (auto [tile, elements] : llvm::enumerate(tiles))
    made(array).tiles[tile] = elements;
}

void FragmentEmitter::definePairs(Value array, ArrayRef<Fragment> pairs) {
  for (auto [tile, words] : llvm::enumerate(pairs))
    made(array).pairs[tile] = words;
}

ChunkColumns FragmentEmitter::columnsOf(Value column, Type array,
                                        int64_t offset) {
  scf::ForOp loop = scf::getForInductionVarOwner(column);
  int64_t width = sizeOf(array);
  return {items.scalar(column), loop ? (tile::tripsOf(loop) - 1) * width : 0,
          width, offset};
}

Fragment FragmentEmitter::tileOf(Value array, int64_t tile) {
  array = withoutConversions(array);
  if (isPassedOn(array)) {
    Fragment words;
    for (int64_t at = 0; at < 2 * rows.count; ++at)
      words.push_back(items.held(array)->at(2 * rows.count * tile + at));
    return words;
  }
  if (Fragment bits = conditionsFromBits(array, tile); !bits.empty())
    return bits;
  if (auto known = made(array).tiles.find(tile);
      known != made(array).tiles.end())
    return known->second;
  llvm::SaveAndRestore line(code.loc, array.getLoc());
  // What is in shared memory is better loaded again than kept.
  if (Fragment common = items.vectors.tileOf(array, tile); !common.empty())
    return common;
  Fragment elements = computeTile(array.getDefiningOp(), tile);
  return made(array).tiles[tile] = elements;
}

Fragment FragmentEmitter::applyToAll(Operation *op,
                                     ArrayRef<Fragment> operands) {
  Fragment results;
  for (size_t at = 0; at < operands[0].size(); ++at) {
    auto elements = llvm::map_to_vector<3>(
        operands, [&](const Fragment &one) { return one[at]; });
    results.push_back(isa<tile::ScaleOp>(op)
                          ? code.mul(elements[0], elements[1])
                          : items.apply(op, elements));
  }
  return results;
}

Fragment FragmentEmitter::computeTile(Operation *op, int64_t tile) {
  if (Fragment own = items.chunks ? items.chunks->tileOf(op, tile) : Fragment();
      !own.empty())
    return own;
  auto operandOf = [&](Value operand) {
    if (tile::isInFragments(operand.getType()))
      return tileOf(operand, tile);
    Fragment both;
    for (Value scalar : rowsOf(operand, op))
      both.append(2, scalar);
    return both;
  };
  return llvm::TypeSwitch<Operation *, Fragment>(op)
      .Case([&](tile::MmaOp product) { return multiply(product, tile); })
      .Case([&](phase::LinearOp product) {
        return GroupedProducts(items).loadTile(made(product).stack, tile);
      })
      .Case<tile::NarrowOp, tile::ShrinkOp>([&](auto rounded) {
        return widen(pairsOf(rounded.getResult(), tile),
                     code.builder.getF16Type());
      })
      .Case([&](tile::ReadOp read) {
        return widen(readWords(read, tile), read.getType().getElementType());
      })
      .Case([&](tile::LookupOp lookup) {
        ElementsAttr values = lookup.getValues();
        return lookUp({items.constants.addressOf(values), values.size()},
                      lookup, lookup.getColumn(), lookup.getOffset(), tile);
      })
      .Case([&](arith::ConstantOp splat) {
        return Fragment(2 * rows.count, items.emitArrayOp(splat, {})->at(0));
      })
      .Case([&](tile::BroadcastOp broadcast) {
        return tile ? tileOf(broadcast, 0) : operandOf(broadcast.getInput());
      })
      .Case([&](tile::SpliceOp splice) {
        auto [input, own] = sourceOfTile(splice, tile);
        return tileOf(input, own);
      })
      .Case([&](tile::ConvertOp convert) {
        Value plain = convert.getInput();
        return tile < tilesOf(plain) ? rows.fromLanes(*items.held(plain), tile)
                                     : tileOf(convert, 0);
      })
      .Default([&](Operation *) {
        return applyToAll(op,
                          llvm::map_to_vector<3>(op->getOperands(), operandOf));
      });
}

Fragment FragmentEmitter::paddedTileOf(Value array, int64_t tile) {
  int64_t size = sizeOf(array.getType());
  return paddedTileOf(array, {.base = code.i32(0), .width = size}, tile, size);
}

Fragment FragmentEmitter::paddedTileOf(Value array, const ChunkColumns &columns,
                                       int64_t tile, int64_t size) {
  if (columns.isOutside(tile, size))
    return Fragment(2 * rows.count, code.f32(0));
  Fragment floats = tileOf(array, tile);
  for (auto [at, element] : llvm::enumerate(floats))
    element = code.orZero(columns.has(code, warp, tile, at % 2, size), element);
  return floats;
}

Fragment FragmentEmitter::pairsOf(Value array, int64_t tile) {
  array = withoutConversions(array);
  if (tile >= tilesOf(array))
    return Fragment(rows.count, code.zero(VectorType::get(2, warp.half)));
  if (auto known = made(array).pairs.find(tile);
      known != made(array).pairs.end())
    return known->second;
  llvm::SaveAndRestore line(code.loc, array.getLoc());
  Fragment pairs;
  if (8 * tile + 8 <= sizeOf(array.getType()))
    pairs = computePairs(array.getDefiningOp(), tile);
  if (pairs.empty())
    pairs = round(paddedTileOf(array, tile), warp.half);
  return made(array).pairs[tile] = pairs;
}

Fragment FragmentEmitter::pairsOf(Value array, int64_t tile, Type half) {
  return half == warp.half ? pairsOf(array, tile)
                           : round(tileOf(array, tile), half);
}

Fragment FragmentEmitter::computePairs(Operation *op, int64_t tile) {
  Value array = op->getResult(0);
  // `max(x, 0)` is part of rounding.
  if (Value input = inputOfRelu(array)) {
    Fragment floats = tileOf(input, tile), pairs;
    for (int64_t row = 0; row < rows.count; ++row)
      pairs.push_back(warp.round(floats[2 * row], floats[2 * row + 1],
                                 /*rectified=*/true));
    return pairs;
  }
  if (auto select = dyn_cast<arith::SelectOp>(op);
      select && isAllZeros(select.getFalseValue())) {
    // The condition comes first, so that its loads overlap the product.
    Fragment masks = masksOf(select.getCondition(), tile);
    if (masks.empty())
      return {};
    Fragment pairs = pairsOf(select.getTrueValue(), tile);
    for (auto [pair, kept] : llvm::zip_equal(pairs, masks))
      pair = code.create<LLVM::BitcastOp>(
          pair.getType(),
          code.binary<arith::AndIOp>(
              kept, code.create<LLVM::BitcastOp>(kept.getType(), pair)));
    return pairs;
  }
  if (auto splice = dyn_cast<tile::SpliceOp>(op); splice && !items.chunks) {
    auto [input, own] = sourceOfTile(splice, tile);
    // What is made inside a loop or a branch cannot be kept for after it.
    return isPassedOn(input) || input.getParentBlock() != op->getBlock()
               ? Fragment()
               : pairsOf(input, own);
  }
  if (wordType(getElementTypeOrSelf(array)) != warp.half)
    return {};
  if (auto read = dyn_cast<tile::ReadOp>(op))
    return readWords(read, tile);
  return items.chunks ? items.chunks->pairsOf(op, tile) : Fragment();
}

// A ReLU's backward pass asks only for signs, and a rounded copy has those in
// half the registers.
Fragment FragmentEmitter::masksOf(Value conditions, int64_t tile) {
  if (!tile::isInFragments(conditions.getType()))
    return {};
  if (Fragment masks = masksFromBits(conditions, tile); !masks.empty())
    return masks;
  auto test = conditions.getDefiningOp<arith::CmpFOp>();
  if (!test || test.getPredicate() != arith::CmpFPredicate::OGT ||
      !isAllZeros(test.getRhs()))
    return {};
  Value signs = withoutConversions(test.getLhs());
  Fragment masks;
  if (made(signs).pairs.contains(tile) ||
      wordType(getElementTypeOrSelf(signs)) == warp.half)
    for (Value pair : pairsOf(signs, tile))
      masks.push_back(warp.positive(pair));
  return masks;
}

Fragment FragmentEmitter::round(ArrayRef<Value> floats, Type half) {
  Fragment pairs;
  for (int64_t row = 0; row < rows.count; ++row) {
    Value low = floats[2 * row], high = floats[2 * row + 1];
    pairs.push_back(half == warp.half
                        ? warp.round(low, high)
                        : code.pack({items.toStorage(low, half),
                                     items.toStorage(high, half)}));
  }
  return pairs;
}

Fragment FragmentEmitter::widen(ArrayRef<Value> words, Type element) {
  Type wide = items.registerType(element);
  Fragment elements;
  for (Value word : words)
    if (tile::isHalf(element))
      for (int64_t side : {0, 1})
        elements.push_back(items.fromStorage(code.unpack(word, side), wide));
    else
      elements.push_back(items.fromStorage(word, wide));
  return elements;
}
