// Where the evaluation is, and the inlined calls that led there.

#include "Elaborate/Context/CallStack.h"

#include "Locations.h"

#include "llvm/Support/xxhash.h"

using namespace phasec;
using namespace phasec::frontend;

Frame *CallStack::resume(const Frame &declaration, const Twine &name) {
  Frame &resumed = frames.emplace_back();
  resumed.caller = declaration.caller;
  resumed.callSite = declaration.callSite;
  resumed.precision = declaration.precision;
  resumed.path = llvm::xxh3_64bits(name.str());
  return &resumed;
}

Trace CallStack::trace() const {
  Trace places{here};
  for (Frame *call = frame; call->caller; call = call->caller)
    places.push_back(call->callSite);
  return places;
}

static mlir::Location within(Frame &frame, SourceLoc loc,
                             mlir::MLIRContext &context) {
  mlir::Location place = toLocation(loc, context);
  if (!frame.caller)
    return place;
  if (!frame.location)
    frame.location = within(*frame.caller, frame.callSite, context);
  return mlir::CallSiteLoc::get(place, frame.location);
}

mlir::Location CallStack::location(mlir::MLIRContext &context) {
  return within(*frame, here, context);
}
