// Declares a program's symbols, and resolves the names that scopes alone
// decide.

#ifndef PHASEC_FRONTEND_INDEX_NAMERESOLVER_H
#define PHASEC_FRONTEND_INDEX_NAMERESOLVER_H

#include "Diagnostics.h"
#include "phasec/Frontend/Index.h"

#include "llvm/ADT/MapVector.h"

namespace phasec::frontend {

struct BuiltinHelp;

/// A member access or a call, whose names depend on what other names are.
struct Dependent {
  const ast::Expr *expr;
  const SourceFile *file;
  /// Whether a fault in it is worth a warning.
  bool reports;
};

/// Its rules of scope are those of the elaborator's `Modules::lookup`.
class NameResolver {
public:
  NameResolver(Index &index, const Sources &sources)
      : index(index), sources(sources) {}

  std::vector<Dependent> run();

private:
  using Kind = Symbol::Kind;

  // Declarations.
  const Symbol *addBuiltin(StringRef name, ArrayRef<BuiltinHelp> help);
  Symbol &load(const SourceFile &source, StringRef name);
  Symbol &declare(Kind kind, StringRef name, StringRef text, Symbol &parent);
  void declareMembers(const ast::Block &block, Symbol &owner);
  /// Gives the symbols of the statement's own names.
  SmallVector<Symbol *> declareAll(const ast::Stmt &stmt, Symbol &parent);
  Symbol &declareFunction(const ast::Function &function, Symbol &parent);
  void declareParameters(ArrayRef<ast::Parameter> parameters, Kind kind,
                         Symbol &owner);

  // Uses.
  void resolveFile(const SourceFile &source);
  void resolve(const ast::Block &block, Symbol &parent, bool isCode);
  void resolve(const ast::Stmt &stmt, Symbol &parent, bool isCode);
  void resolve(const ast::Expr *expr, Symbol &parent, bool isBase = false);
  void resolve(const ast::Function &function, Symbol &symbol);
  void resolve(ArrayRef<ast::Parameter> parameters, Symbol &owner);
  void resolve(const ast::Field &field, Symbol &symbol);
  /// Brings the loop's pattern into scope.
  void resolve(const ast::LoopHead &head, Symbol &parent);
  void resolveName(const ast::Name &name, bool prefersModule);
  const Symbol *lookup(StringRef name, bool prefersModule) const;
  std::vector<const Symbol *> visibleSymbols() const;

  /// What is in scope, from the outermost on. It forgets what was added while
  /// it lived.
  class Scope;
  struct Local {
    const Symbol *symbol;
    /// A field's member that is declared further down is seen only by code that
    /// runs later: from more than this many `deferrals`.
    std::optional<unsigned> hiddenUpTo;
  };

  Index &index;
  const Sources &sources;
  std::vector<const SourceFile *> files;
  std::vector<Dependent> dependents;
  std::vector<const Symbol *> builtins, ofOptimizers;
  const Symbol *prelude = nullptr;
  /// The symbol that the declaration of a name made.
  llvm::DenseMap<const char *, Symbol *> declared;

  // Where the walk is.
  const SourceFile *file = nullptr;
  llvm::MapVector<StringRef, const Symbol *> imports;
  std::vector<Local> locals;
  /// How many functions, updates and initialisers are around it.
  unsigned deferrals = 0;
  bool reports = true;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_INDEX_NAMERESOLVER_H
