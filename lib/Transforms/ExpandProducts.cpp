// expand-products: gives a GPU's exact products the precision of `f32`.
//
// A product becomes a loop over its matrix's rows. A weight gradient is a sum
// over items, which only tensor cores make quickly. So it stays on them, as
// the products of `bf16` pieces of its operands: three pieces hold all 24 bits.
// On a machine without them, each item adds its own rows. So it does for a
// grouped product that is exact, or whose machine has no products of `bf16`.

#include "phasec/Transforms/Passes.h"

#include "phasec/Analysis/BlockSums.h"
#include "phasec/Dialect/Phase/Marks.h"
#include "phasec/Transforms/SplitProducts.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_EXPANDPRODUCTSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

namespace {

class ProductExpander : ImplicitLocOpBuilder {
public:
  explicit ProductExpander(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op) {}

  void expand(LinearOp op) {
    Value matrix = op.getMatrix(), input = op.getInput();
    int64_t rows = contentsOf(matrix).getDimSize(op.getIndices().size());
    SmallVector<Value> inits;
    if (op.getTransposed())
      inits.push_back(createZero(*this, getLoc(), op.getType()));
    ScanOp scan = loop(rows, inits, [&](ValueRange arguments) -> Value {
      Value row = GatherOp::create(*this, matrix, rowOf(op, arguments[0]));
      if (!op.getTransposed())
        return SumOp::create(*this, arith::MulFOp::create(*this, row, input));
      Value factor = SplatOp::create(
          *this, op.getType(), ExtractOp::create(*this, input, arguments[0]));
      return arith::AddFOp::create(*this, arguments[1],
                                   arith::MulFOp::create(*this, row, factor));
    });
    if (op->getParentOfType<ModuleOp>()->hasAttr(transforms::splitsProducts) &&
        op.getIndices().empty() && !tensorOf(matrix)->hasAttr(exact))
      scan->setAttr(transforms::isSplitProduct, getUnitAttr());
    op.replaceAllUsesWith(scan.getResult(0));
    op.erase();
  }

  /// Of the nine products of pieces, the three smallest are below `f32`'s last
  /// bit.
  void expand(OuterAddOp op) {
    loop(6, {}, [&](ValueRange term) {
      Value rows = piece(op.getRows(), digit(0x001012, term[0]));
      Value columns = piece(op.getColumns(), digit(0x010210, term[0]));
      OuterAddOp::create(*this, op.getSink(), rows, columns, op.getIndices());
      return Value();
    });
    op.erase();
  }

  void addByRows(OuterAddOp op) {
    loop(sizeOf(op.getRows().getType()), {}, [&](ValueRange row) {
      Value columns = op.getColumns();
      Value factor =
          SplatOp::create(*this, columns.getType(),
                          ExtractOp::create(*this, op.getRows(), row[0]));
      ScatterOp::create(*this, Combine::Add, op.getSink(), rowOf(op, row[0]),
                        arith::MulFOp::create(*this, factor, columns));
      return Value();
    });
    op.erase();
  }

  void expand(ScatterOp op) {
    loop(3, {}, [&](ValueRange term) {
      ScatterOp::create(*this, Combine::Add, op.getSink(), op.getIndices(),
                        piece(op.getValue(), term[0]));
      return Value();
    });
    op.erase();
  }

private:
  Value index(int64_t value) { return createIndex(*this, getLoc(), value); }

  /// The indices of a row of the product's matrix.
  static SmallVector<Value> rowOf(Operation *product, Value row) {
    SmallVector<Value> indices(groupOf(product));
    indices.push_back(row);
    return indices;
  }

  ScanOp loop(int64_t count, ValueRange inits,
              function_ref<Value(ValueRange)> body) {
    auto block = std::make_unique<Block>();
    block->addArgument(getI32Type(), getLoc());
    for (Value init : inits)
      block->addArgument(init.getType(), getLoc());
    {
      InsertionGuard guard(*this);
      setInsertionPointToEnd(block.get());
      Value result = body(block->getArguments());
      YieldOp::create(*this, ArrayRef(&result, result ? 1 : 0));
    }
    return createScan(*this, getLoc(), index(count), count, inits,
                      /*reverse=*/false, std::move(block));
  }

  /// A hexadecimal digit of `digits`, counted from the right.
  Value digit(int64_t digits, Value place) {
    Value shift = arith::MulIOp::create(*this, place, index(4));
    return arith::AndIOp::create(
        *this, arith::ShRUIOp::create(*this, index(digits), shift), index(15));
  }

  Value leadingBits(Value array) {
    auto words = cast<ShapedType>(array.getType()).clone(getI32Type());
    Value kept = arith::ConstantOp::create(
        *this, DenseElementsAttr::get(words, -0x10000));
    Value bits = arith::AndIOp::create(
        *this, arith::BitcastOp::create(*this, words, array), kept);
    return arith::BitcastOp::create(*this, array.getType(), bits);
  }

  /// The first, second or third eight bits of each element.
  Value piece(Value array, Value which) {
    for (int64_t taken : {0, 1}) {
      Value rest = arith::SubFOp::create(*this, array, leadingBits(array));
      Value goesOn = arith::CmpIOp::create(*this, arith::CmpIPredicate::ugt,
                                           which, index(taken));
      array = arith::SelectOp::create(*this, goesOn, rest, array);
    }
    return leadingBits(array);
  }
};

struct ExpandProducts
    : transforms::impl::ExpandProductsPassBase<ExpandProducts> {
  using Base::Base;

  void expandGrouped(Operation *op) const {
    if (target.hasMatrices() && target.hasBf16 && !tile::isExact(op))
      return;
    if (auto linear = dyn_cast<LinearOp>(op))
      ProductExpander(op).expand(linear);
    else
      ProductExpander(op).addByRows(cast<OuterAddOp>(op));
  }

  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<tile::KernelOp>()) {
      kernel.walk([&](Operation *op) {
        if (isGrouped(op))
          expandGrouped(op);
      });
      SmallVector<Operation *> ops;
      kernel.walk([&](Operation *op) {
        if ((isa<LinearOp>(op) && !isGrouped(op)) ||
            (analysis::sumsOverBlock(op) && tile::isExact(op)))
          ops.push_back(op);
      });
      // Without tensor cores, a launch adds its vectors as they are.
      bool usesCores =
          target.hasMatrices() && analysis::usesTensorCores(kernel);
      for (Operation *op : ops) {
        if (auto linear = dyn_cast<LinearOp>(op))
          ProductExpander(op).expand(linear);
        else if (auto outer = dyn_cast<OuterAddOp>(op))
          usesCores ? ProductExpander(op).expand(outer)
                    : ProductExpander(op).addByRows(outer);
        else if (usesCores)
          ProductExpander(op).expand(cast<ScatterOp>(op));
      }
    }
  }
};

} // namespace
