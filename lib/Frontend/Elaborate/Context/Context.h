// What all of the elaborator's parts share.

#ifndef PHASEC_FRONTEND_ELABORATE_CONTEXT_CONTEXT_H
#define PHASEC_FRONTEND_ELABORATE_CONTEXT_CONTEXT_H

#include "Elaborate/Context/IrBuilder.h"
#include "Elaborate/Context/Reporter.h"
#include "Elaborate/Context/Scopes.h"
#include "phasec/Syntax/Hints.h"

#include "llvm/Support/SaveAndRestore.h"

namespace phasec::frontend {

namespace arith = mlir::arith;
using llvm::function_ref;
using llvm::SaveAndRestore;
using MaybeNumeric = std::optional<Numeric>;
/// Gives the term of a reduction, or the row of an array, at an index.
using Term = function_ref<Value(const Numeric &index)>;

/// Arrays live in registers or on a stack.
inline constexpr int64_t maxArraySize = 1 << 16;
/// Tensors are indexed by i32.
inline constexpr int64_t maxTensorSize = INT32_MAX;
inline constexpr size_t maxRank = 8;

struct Context {
  Context(const Request &request, mlir::ModuleOp module, Observer *observer)
      : request(request), observer(observer), builder(module, calls, budget) {}

  const Request &request;
  /// Null unless an editor is asking.
  Observer *observer;
  Mode mode;
  CallStack calls{request.sources.main};
  Budget budget{reporter};
  Reporter reporter{calls, budget, /*isLenient=*/request.edition == 1};
  Scopes scopes{calls, budget, mode, observer};
  IrBuilder builder;
};

struct NoPeers {};

/// A part has the context, and no other parts than its `Peers`.
template <typename Peers = NoPeers>
class Part : protected Peers {
public:
  Part(Context &context, Peers peers)
      : Peers(peers), request(context.request), observer(context.observer),
        mode(context.mode), calls(context.calls), budget(context.budget),
        reporter(context.reporter), scopes(context.scopes),
        builder(context.builder) {}

protected:
  bool isFirstEdition() const { return request.edition == 1; }

  const Request &request;
  Observer *observer;
  Mode &mode;
  CallStack &calls;
  Budget &budget;
  Reporter &reporter;
  Scopes &scopes;
  IrBuilder &builder;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_CONTEXT_CONTEXT_H
