// Converts between source traces and the locations that ops carry.

#include "Locations.h"

#include "Sources.h"

using namespace phasec;
using namespace phasec::frontend;

mlir::Location frontend::toLocation(SourceLoc loc, mlir::MLIRContext &context) {
  return mlir::FileLineColLoc::get(&context, loc.file->path, loc.line,
                                   loc.column);
}

static void append(Trace &trace, mlir::Location location,
                   const Sources &sources) {
  if (auto call = llvm::dyn_cast<mlir::CallSiteLoc>(location)) {
    append(trace, call.getCallee(), sources);
    append(trace, call.getCaller(), sources);
  } else if (auto named = llvm::dyn_cast<mlir::NameLoc>(location)) {
    append(trace, named.getChildLoc(), sources);
  } else if (auto fused = llvm::dyn_cast<mlir::FusedLoc>(location)) {
    if (!fused.getLocations().empty())
      append(trace, fused.getLocations().front(), sources);
  } else if (auto place = location->findInstanceOf<mlir::FileLineColLoc>()) {
    if (const SourceFile *file = findFile(sources, place.getFilename()))
      trace.push_back({file, place.getLine(), place.getColumn()});
  }
}

Trace frontend::toTrace(mlir::Location location, const Sources &sources) {
  Trace trace;
  append(trace, location, sources);
  return trace;
}
