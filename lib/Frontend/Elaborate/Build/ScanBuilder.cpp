// Makes a phase.scan whose carried values are the elaborator's variables.

#include "Elaborate/Build/ScanBuilder.h"

#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Branches.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/TensorOps.h"

using namespace phasec;
using namespace phasec::frontend;

ScanBuilder::ScanBuilder(Scans &scans)
    : scans(scans), body(scans.builder),
      position(body.addArgument(Element::I32)) {}

void ScanBuilder::carry(Variable &variable) {
  Value inside = mapNumbers(variable.value, [&](const Numeric &number) {
    MaybeNumeric typed = scans.converter.withType(number);
    return typed ? scans.integerChecks.asOneOf(
                       body.addArgument(typed->element, typed->shape), number)
                 : Value();
  });
  carried.push_back({&variable, variable.value, inside});
  scans.scopes.assign(variable, inside);
}

void ScanBuilder::keep(Variable &variable) {
  Value last = variable.value;
  if (last.is<Unset>() || last.isKnown())
    return;
  last = scans.arrayOps.heldByItem(scans.tensorOps.readAll(last));
  if (last && !last.isData())
    last = scans.reporter.error(Diag::NotCompileTime,
                                "only numbers can leave a run-time loop, not " +
                                    describe(last));
  Value before = placeholderFor(last);
  Value inside = mapNumbers(last, [&](const Numeric &number) {
    return number.known ? number
                        : body.addArgument(number.element, number.shape);
  });
  carried.push_back({&variable, before, inside});
  scans.scopes.assign(variable, last);
}

Value ScanBuilder::nextValue(const Carried &each) {
  std::string name = each.variable->name.empty()
                         ? "a value"
                         : ("'" + each.variable->name + "'").str();
  return scans.branches.zipNumbers(
      each.inside, each.variable->value, "the iterations' values of " + name,
      [&](const Numeric &before, const Numeric &after) -> Value {
        bool fitsShape =
            before.shape == after.shape || (after.known && after.isScalar());
        if (!fitsShape || !canAdapt(after.element, before.element))
          return scans.reporter.error(
              fitsShape ? Diag::TypeMismatch : Diag::ShapeMismatch,
              name + " is " + describe(before) + " before this loop, but " +
                  describe(after) + " after an iteration; " +
                  (fitsShape || before.isScalar()
                       ? "start it as " + describe(after) + "(...)"
                       : "only an unrolled loop can change a shape"));
        MaybeNumeric adapted = scans.converter.adapt(after, before.element);
        return adapted ? scans.converter.broadcast(*adapted, before.shape)
                       : Value();
      });
}

Numeric ScanBuilder::afterAll(int64_t trips, const Numeric &before,
                              const Numeric &after, mlir::Value result) {
  Numeric last = Numeric::runTime(before.element, result);
  if (!before.reach || !after.reach)
    return last;
  // As if each iteration added as much as the first can. That is worth a try at
  // folding in any case, but is known of a plain sum only.
  Numeric sum = scans.integerChecks.withReach(
      last, *before.reach +
                double(trips) * std::max(*after.reach - *before.reach, 0.0));
  return after.ir && after.ir.getDefiningOp<arith::AddIOp>() ? sum : last;
}

Value ScanBuilder::finish(const Numeric &count, int64_t bound,
                          const Value &row) {
  std::vector<Numeric> firsts, arguments, nexts;
  bool isSound = true;
  for (const Carried &each : carried) {
    Value next = nextValue(each);
    isSound &= bool(next);
    llvm::append_range(firsts, numbersIn(each.before));
    llvm::append_range(arguments, numbersIn(each.inside));
    llvm::append_range(nexts, numbersIn(next));
  }
  if (!isSound) {
    body.close();
    for (const Carried &each : carried)
      scans.scopes.assign(*each.variable, {});
    return {};
  }

  SmallVector<mlir::Value> yielded;
  for (auto [argument, next] : llvm::zip(arguments, nexts))
    if (argument != next)
      yielded.push_back(scans.builder.toIr(next));
  for (const Numeric &number : numbersIn(row))
    yielded.push_back(scans.builder.toIr(number));
  scans.builder.emit<phase::YieldOp>(yielded);
  body.close();

  // What no iteration changes is not carried, and stays known if it was.
  SmallVector<mlir::Value> inits;
  for (auto [first, argument, next] : llvm::zip(firsts, arguments, nexts)) {
    if (argument.known)
      continue;
    mlir::Value init =
        scans.builder.toIr(scans.converter.convert(first, argument.element));
    if (argument != next) {
      inits.push_back(init);
      continue;
    }
    argument.ir.replaceAllUsesWith(init);
    body->eraseArgument(inits.size() + 1);
  }
  mlir::Value trips = scans.builder.toIr(count);
  scan = phase::createScan(scans.builder, scans.builder.locationForNewOp(),
                           trips, bound, inits, /*reverse=*/false, body.take());

  size_t slot = 0, result = 0;
  for (const Carried &each : carried)
    scans.scopes.assign(
        *each.variable, mapNumbers(each.before, [&](const Numeric &first) {
          const Numeric &argument = arguments[slot];
          const Numeric &next = nexts[slot++];
          if (argument == next)
            return first;
          return afterAll(bound, argument, next, scan.getResult(result++));
        }));
  return mapNumbers(row, [&](const Numeric &number) {
    return Numeric::runTime(number.element, scan.getResult(result++));
  });
}
