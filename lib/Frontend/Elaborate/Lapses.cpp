// Lapses, which `--check-numerics` names: a loop that its limit cuts short, an
// index out of range, a division by zero. Each is defined, and seldom meant.
//
// While a kernel is built, a lapse is only a pure op with an attribute, so that
// checking changes no decision of the elaborator's. At the end it becomes a
// message.

#include "Elaborate/Elaborator.h"

#include "Locations.h"
#include "Sources.h"
#include "phasec/Runtime/Plan.h"

using namespace phasec;
using namespace phasec::frontend;

/// Holds the texts before and after the number that is shown.
static constexpr llvm::StringLiteral lapseName = "phase.lapse";

bool Elaborator::notesLapses(bool evenInLibrary) const {
  return request.numerics.checked && mode.inKernel && mode.mayPrint &&
         !foldingUntil && (evenInLibrary || !isLibraryFile(*here.file));
}

void Elaborator::noteLapse(const Value &happens, const Twine &before,
                           const Numeric &shown, const Twine &after) {
  MaybeNumeric condition = numeric(
      binary(BinaryOp::And, happens, unary(UnaryOp::Not, isSpeculated)));
  if (!condition || Value(*condition).isAlways(false))
    return;
  mlir::Value flag = toIr(*condition), number = toIr(shown);
  create<arith::SelectOp>(flag, number, number)
      ->setAttr(lapseName,
                builder.getStrArrayAttr({before.str(), after.str()}));
}

void Elaborator::noteStrayIndex(const Numeric &index, int64_t length) {
  if (notesLapses())
    noteLapse(compute(BinaryOp::GreaterEqual, convert(index, Element::U32),
                      Numeric::integer(length)),
              "index ", index,
              " is out of range for a length of " + Twine(length));
}

void Elaborator::noteZeroDivisor(const Numeric &divisor) {
  if (!notesLapses(/*evenInLibrary=*/true))
    return;
  Numeric zeros = convert(
      compute(BinaryOp::Equal, divisor, Numeric::integer(0)), Element::I32);
  noteLapse(binary(BinaryOp::Greater, reduceElements(BinaryOp::Add, zeros),
                   Numeric::integer(0)),
            "this divides an integer by ", Numeric::integer(0),
            ", which counts as 1");
}

void Elaborator::noteClamp(const Numeric &count, int64_t limit) {
  noteLapse(compute(BinaryOp::Greater, count, Numeric::integer(limit)),
            "a count of ", count,
            " is cut short by its limit of " + Twine(limit));
}

void Elaborator::reportLapses(phase::KernelOp kernel) {
  SmallVector<arith::SelectOp> lapses;
  kernel.walk([&](arith::SelectOp op) {
    if (op->hasAttr(lapseName))
      lapses.push_back(op);
  });
  SaveAndRestore inKernel(mode.inKernel, true);
  Numeric item = Numeric::runTime(Element::I32, kernel.getItem());
  // A place of the user's has one message, however many calls lead there.
  llvm::DenseMap<std::pair<mlir::Attribute, mlir::Location>, Numeric> messages;
  auto placeOf = [&](mlir::Location loc) {
    for (SourceLoc each : toTrace(loc, request.sources))
      if (!isLibraryFile(*each.file))
        return toLocation(each, *loc.getContext());
    return loc;
  };
  for (arith::SelectOp op : lapses) {
    auto texts = op->getAttrOfType<mlir::ArrayAttr>(lapseName);
    // A count has no items to speak of.
    if (!kernel.getBodyRegion().isAncestor(op->getParentRegion())) {
      op.erase();
      continue;
    }
    auto [message, isNew] = messages.try_emplace({texts, placeOf(op.getLoc())});
    if (isNew)
      message->second = declareMessage(
          phase::Occasion::Print, op.getLoc(),
          {texts[0], mlir::TypeAttr::get(op.getType()), texts[1]});
    builder.setInsertionPoint(op);
    Numeric shown = Numeric::runTime(Element::I32, op.getTrueValue());
    appendRecord(runtime::lapsesTensor,
                 Numeric::runTime(Element::Bool, op.getCondition()),
                 message->second, item, shown);
    op.erase();
  }
}
