// An entry's arguments and results.

#ifndef PHASEC_FRONTEND_ELABORATE_ASSEMBLE_INTERFACES_H
#define PHASEC_FRONTEND_ELABORATE_ASSEMBLE_INTERFACES_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

/// The arguments and results of the kernel that is being emitted.
struct Interface {
  StringRef kernel;
  Numeric item;
  SmallVector<mlir::Attribute> inputs, outputs;
  /// For a step on stored arguments: `[sets, items]`, and the set that it
  /// reads.
  Shape stored;
  Numeric set;
};

struct InterfacesPeers {
  class ArrayOps &arrayOps;
  class Converter &converter;
  class Expressions &expressions;
  class Inliner &inliner;
  class TensorOps &tensorOps;
  class TypeOps &typeOps;
};

class Interfaces : Part<InterfacesPeers> {
public:
  using Part::Part;

  void writeResult(Interface &interface, const std::string &label,
                   const Value &value, const Value &type);
  /// Calls an entry's function with arguments from its feed, or its caller.
  Value callEntry(Closure function, const Value &feed, Interface &interface,
                  Value *resultType);

private:
  TensorView addRows(Interface &interface, phase::Role role,
                     const std::string &label, const DataType &type);
  Value readArgument(Interface &interface, const std::string &label,
                     const Value &type);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_ASSEMBLE_INTERFACES_H
