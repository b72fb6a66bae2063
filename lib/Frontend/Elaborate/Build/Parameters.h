// A field's parameters as one array, and the field with other values for them.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_PARAMETERS_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_PARAMETERS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

/// Adds the params that a tensor, a field or a list holds to `parameters`, in
/// the order of their members, and all tensors and fields to `reached`.
void findParameters(const Value &value, llvm::DenseSet<const void *> &reached,
                    llvm::SetVector<Tensor *> &parameters);

struct ParametersPeers {
  class ArrayOps &arrayOps;
  class Converter &converter;
  class TypeOps &typeOps;
};

class Parameters : Part<ParametersPeers> {
public:
  using Part::Part;

  Value valuesOf(const Value &field);
  /// A copy of the field that reads `values` in place of its params.
  Value withValues(const Value &field, const Value &values);
  /// A list of tensors, with as many rows as the param has.
  Value statesOf(const Value &param);

private:
  using Replacements = llvm::DenseMap<Tensor *, Value>;
  /// What one call of `withValues` has made.
  struct Copy {
    Replacements values;
    llvm::DenseMap<Instance *, Instance *> instances;
    llvm::DenseMap<Variable *, Variable *> links;
  };

  /// Empty after an error.
  llvm::SetVector<Tensor *> tensorsOf(const Value &field);
  Value copyOf(const Value &value, Copy &copy);
  Variable *copyOf(Variable *link, Copy &copy);

  std::deque<Instance> instances;
  std::deque<Copy> copies;
  llvm::DenseMap<const Instance *, const Copy *> makers;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_PARAMETERS_H
