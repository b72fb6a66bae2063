// Declares structs, and calls types to make their values.

#ifndef PHASEC_FRONTEND_ELABORATE_EVALUATE_CONSTRUCTORS_H
#define PHASEC_FRONTEND_ELABORATE_EVALUATE_CONSTRUCTORS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct ConstructorsPeers {
  class ArrayOps &arrayOps;
  class Converter &converter;
  class Expressions &expressions;
  class Inliner &inliner;
  class IntegerChecks &integerChecks;
  class Modules &modules;
  class TypeOps &typeOps;
};

class Constructors : Part<ConstructorsPeers> {
public:
  using Part::Part;

  Value construct(const DataType &type, ArrayRef<Argument> arguments);
  Value declareStruct(const ast::Struct &declaration);

private:
  Value constructStruct(const StructType &type, ArrayRef<Argument> arguments);

  std::deque<StructType> structs;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_EVALUATE_CONSTRUCTORS_H
