// `for` and `while`: folded, unrolled, or one phase.scan.

#ifndef PHASEC_FRONTEND_ELABORATE_EVALUATE_LOOPS_H
#define PHASEC_FRONTEND_ELABORATE_EVALUATE_LOOPS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct LoopsPeers {
  class Arithmetic &arithmetic;
  class Branches &branches;
  class Cursors &cursors;
  class Expressions &expressions;
  class IntegerChecks &integerChecks;
  class KernelBuilder &kernelBuilder;
  class Lapses &lapses;
  class Scans &scans;
  class SharedMatrices &sharedMatrices;
  class Statements &executor;
};

class Loops : Part<LoopsPeers> {
public:
  using Part::Part;

  void executeLoop(const ast::Loop &loop);
  /// Chooses between folding, a loop op and unrolling. `unrolled` says whether
  /// its result is good enough to keep when it was only asked to fold.
  void elaborateLoop(const Cursor &cursor, function_ref<bool()> unrolled,
                     function_ref<void()> rolled);
  /// Calls `body` with the loop's pattern bound to the element at `index`.
  void withElementBound(const Cursor &cursor, const ast::Pattern &pattern,
                        const Numeric &index, function_ref<void()> body);
  void runIteration(const ast::Loop &loop, const Cursor &cursor,
                    const Numeric &index, Variable &running, bool yields);

private:
  enum class Folding : uint8_t { Done, Impossible, TooLong };

  /// Unless it is done, it leaves no trace.
  Folding foldLoop(function_ref<bool()> unrolled, int64_t steps);
  bool unrollIteration(function_ref<void()> body);
  void unrollWhile(const ast::Loop &loop);
  void unrollLoop(const ast::Loop &loop, const Cursor &cursor);
  void emitLoop(const ast::Loop &loop, const Cursor &cursor);

  /// Whether the latest loop's index chose among shared matrices.
  bool choosesMatrices = false;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_EVALUATE_LOOPS_H
