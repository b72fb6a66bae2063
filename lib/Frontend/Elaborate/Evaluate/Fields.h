// Instantiates fields, evaluates declarations, and names instances.

#ifndef PHASEC_FRONTEND_ELABORATE_EVALUATE_FIELDS_H
#define PHASEC_FRONTEND_ELABORATE_EVALUATE_FIELDS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct FieldsPeers {
  class Constructors &constructors;
  class Converter &converter;
  class Expressions &expressions;
  class Inliner &inliner;
  class Modules &modules;
  class Statements &executor;
  class TensorOps &tensorOps;
};

class Fields : Part<FieldsPeers> {
public:
  using Part::Part;

  Value callField(FieldType type, ArrayRef<Argument> arguments);
  Value instantiate(const ast::Field &field, Tensor *parameter);
  void declare(const ast::Stmt &stmt, Namespace &owner,
               function_ref<void(const ast::Name &, const Value &)> define);
  void givePaths(const Value &value, const std::string &path);
  void giveRemainingPaths(size_t firstInstance, StringRef prefix);

  std::deque<Instance> instances;
  /// In the order of their declaration.
  std::vector<Update> updates;

private:
  Value withTypesOf(const Value &usual, const Value &given);
  Value evaluateGlobal(const ast::Stmt &stmt, const ast::Binding &binding);
  bool declareMembers(Instance &instance, const ast::Block &body);
  void serve(const ast::Serve &serve, Instance &optimizer);
  Value declareTensor(const ast::Tensor &declaration, Namespace &owner);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_EVALUATE_FIELDS_H
