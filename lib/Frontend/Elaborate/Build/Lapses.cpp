// Lapses, which `--check-numerics` names: a loop that its limit cuts short, an
// index out of range, a division by zero. Each is defined, and seldom meant.
//
// While a kernel is built, a lapse is only a pure op with an attribute, so that
// checking changes no decision of the elaborator's. At the end it becomes a
// message.

#include "Elaborate/Build/Lapses.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/Messages.h"
#include "Elaborate/Build/Reductions.h"
#include "Locations.h"
#include "Sources.h"
#include "phasec/Runtime/Plan.h"

using namespace phasec;
using namespace phasec::frontend;

/// Holds the texts before and after the number that is shown.
static constexpr llvm::StringLiteral lapseName = "phase.lapse";

bool Lapses::notesLapses(bool evenInLibrary) const {
  return request.numerics.checked && mode.inKernel && mode.mayPrint &&
         !budget.isFolding() &&
         (evenInLibrary || !isLibraryFile(*calls.here.file));
}

void Lapses::noteLapse(const Value &happens, const Twine &before,
                       const Numeric &shown, const Twine &after) {
  MaybeNumeric condition = converter.numeric(
      arithmetic.binary(BinaryOp::And, happens,
                        arithmetic.unary(UnaryOp::Not, mode.isSpeculated)));
  if (!condition || Value(*condition).isAlways(false))
    return;
  mlir::Value flag = builder.toIr(*condition), number = builder.toIr(shown);
  builder.emit<arith::SelectOp>(flag, number, number)
      ->setAttr(lapseName,
                builder.getStrArrayAttr({before.str(), after.str()}));
}

void Lapses::noteStrayIndex(const Numeric &index, int64_t length) {
  if (notesLapses())
    noteLapse(arithmetic.compute(BinaryOp::GreaterEqual,
                                 converter.convert(index, Element::U32),
                                 Numeric::integer(length)),
              "index ", index,
              " is out of range for a length of " + Twine(length));
}

void Lapses::noteZeroDivisor(const Numeric &divisor) {
  if (!notesLapses(/*evenInLibrary=*/true))
    return;
  Numeric zeros = converter.convert(
      arithmetic.compute(BinaryOp::Equal, divisor, Numeric::integer(0)),
      Element::I32);
  noteLapse(arithmetic.binary(BinaryOp::Greater,
                              reductions.reduceElements(BinaryOp::Add, zeros),
                              Numeric::integer(0)),
            "this divides an integer by ", Numeric::integer(0),
            ", which counts as 1");
}

void Lapses::noteClamp(const Numeric &count, int64_t limit) {
  noteLapse(
      arithmetic.compute(BinaryOp::Greater, count, Numeric::integer(limit)),
      "a count of ", count, " is cut short by its limit of " + Twine(limit));
}

void Lapses::reportLapses(phase::KernelOp kernel) {
  SmallVector<arith::SelectOp> lapses;
  kernel.walk([&](arith::SelectOp op) {
    if (op->hasAttr(lapseName))
      lapses.push_back(op);
  });
  SaveAndRestore inKernel(mode.inKernel, true);
  Numeric item = Numeric::runTime(Element::I32, kernel.getItem());
  // A place of the user's has one message, however many calls lead there.
  llvm::DenseMap<std::pair<mlir::Attribute, mlir::Location>, Numeric> declared;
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
    auto [message, isNew] = declared.try_emplace({texts, placeOf(op.getLoc())});
    if (isNew)
      message->second = messages.declareMessage(
          phase::Occasion::Print, op.getLoc(),
          {texts[0], mlir::TypeAttr::get(op.getType()), texts[1]});
    builder.setInsertionPoint(op);
    Numeric shown = Numeric::runTime(Element::I32, op.getTrueValue());
    messages.appendRecord(runtime::lapsesTensor,
                          Numeric::runTime(Element::Bool, op.getCondition()),
                          message->second, item, shown);
    op.erase();
  }
}
