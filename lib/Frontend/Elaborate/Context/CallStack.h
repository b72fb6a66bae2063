// Where the evaluation is, and the inlined calls that led there.

#ifndef PHASEC_FRONTEND_ELABORATE_CONTEXT_CALLSTACK_H
#define PHASEC_FRONTEND_ELABORATE_CONTEXT_CALLSTACK_H

#include "Elaborate/Entities.h"

#include <deque>

namespace phasec::frontend {

class CallStack {
  /// Values refer to frames, so none is ever freed.
  std::deque<Frame> frames{1};

public:
  explicit CallStack(const SourceFile &main) : here{&main} {}

  Frame &outermost() { return frames.front(); }
  Frame &add(const Frame &call) { return frames.emplace_back(call); }
  /// A frame in which errors lead back to where the code was instantiated, and
  /// whose random numbers are its own.
  Frame *resume(const Frame &declaration, const Twine &name);

  Trace trace() const;
  mlir::Location location(mlir::MLIRContext &context);

  SourceLoc here;
  Frame *frame = &frames.front();
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_CONTEXT_CALLSTACK_H
