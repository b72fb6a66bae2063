// A kernel as a function. A kernel reads its arguments from tensors and writes
// its results to others, and a shader has them as values.

#ifndef PHASEC_LIB_SHADERS_FUNCTION_H
#define PHASEC_LIB_SHADERS_FUNCTION_H

#include "Spelling.h"

#include "phasec/Dialect/Phase/Ops.h"

namespace phasec::shaders {

/// An argument or a result.
struct Port {
  std::string label;
  Scalar scalar;
  /// An argument of the body, or an operand of its terminator.
  mlir::Value value;

  Format format() const { return {scalar, phase::sizeOf(value.getType())}; }
};

struct Function {
  /// It reads only a model's tensors and externs, and writes nothing.
  mlir::Block *body = nullptr;
  /// The last argument is "item", the item's index, if the body needs that.
  std::vector<Port> arguments, results;

  /// Whether its result is returned. Otherwise they are all outputs.
  bool returns() const {
    return results.size() == 1 && !results[0].format().isArray();
  }
};

/// Rewrites the request's kernel in place, which leaves the module invalid.
/// Drops `print` and `assert`, and refuses shared tables.
llvm::Expected<Function> makeFunction(mlir::ModuleOp module,
                                      const frontend::Request &request,
                                      ArrayRef<std::string> wantedResults);

} // namespace phasec::shaders

#endif // PHASEC_LIB_SHADERS_FUNCTION_H
