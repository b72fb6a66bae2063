// Loads modules, evaluates their declarations, and looks names up.

#ifndef PHASEC_FRONTEND_ELABORATE_EVALUATE_MODULES_H
#define PHASEC_FRONTEND_ELABORATE_EVALUATE_MODULES_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct ModulesPeers {
  class Builtins &builtins;
  class Expressions &expressions;
  class Fields &fields;
};

class Modules : Part<ModulesPeers> {
public:
  using Part::Part;

  Module *loadModule(StringRef name, bool fromLibrary);
  std::optional<Value> findMember(Module &module, StringRef name);
  /// In `a.b`, a module `a` comes before the `a` that a module exports.
  Value lookup(StringRef name, bool prefersModule = false);
  Value libraryMember(StringRef module, StringRef name);
  /// Loads the modules and replaces consts. It evaluates nothing.
  void loadProgram();
  void evaluateProgram();

  Module *mainModule = nullptr;

private:
  Module &parseModule(StringRef name, const SourceFile &file);
  void applyOverride(const std::string &name, const std::string &text);
  void evaluateModule(Module &module);
  void evaluateDeclaration(Module &module, const ast::Stmt &stmt);
  std::optional<Value> findImported(Module &module, StringRef name);
  Value unknownName(StringRef name);

  std::deque<Module> all;
  std::deque<SourceFile> overrideTexts;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_EVALUATE_MODULES_H
