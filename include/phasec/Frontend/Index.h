// What each name in a program refers to. It follows from the text, so it covers
// code that is never compiled, and text with errors.

#ifndef PHASEC_FRONTEND_INDEX_H
#define PHASEC_FRONTEND_INDEX_H

#include "phasec/Frontend/Observations.h"
#include "phasec/Frontend/Request.h"
#include "phasec/Syntax/Ast.h"

#include <deque>

namespace phasec::frontend {

struct Symbol {
  enum class Kind : uint8_t {
    Module,
    Const,
    Let,
    Var,
    Parameter,
    /// A value in a field or a struct.
    Member,
    Tensor,
    Function,
    /// A kernel or a train block.
    Entry,
    Struct,
    /// Or an optimizer.
    Field
  };
  Kind kind = Kind::Let;
  /// In the declaration, but for a module's and a built-in name.
  llvm::StringRef name;
  /// Null if it is built in.
  const SourceFile *file = nullptr;
  /// The whole declaration, and the part of it before any body.
  llvm::StringRef text, head;
  /// Of a built-in name.
  llvm::StringRef help;
  /// The module, field, struct or function that declares it.
  const Symbol *parent = nullptr;
  /// Those of a field and of a struct are among its members too.
  std::vector<const Symbol *> parameters, members;
  /// Its declared type or result, and its value, where it has them.
  const syntax::ast::Expr *type = nullptr, *value = nullptr;

  const Symbol *findMember(llvm::StringRef member) const;
};

/// A name in the text, which may be that of a declaration.
struct Reference {
  llvm::StringRef name;
  const SourceFile *file = nullptr;
  /// `a.name` has several if `a` differs between specialisations.
  llvm::SmallVector<const Symbol *, 1> symbols;
  /// If it has none, what could have stood in its place.
  std::vector<const Symbol *> alternatives;
};

/// The sources and the observations must outlive it.
class Index {
public:
  /// The observations tell what the text cannot, such as what a generic
  /// function's argument has for members.
  Index(const Sources &sources, const Observations &observations);

  /// The name that begins at a place in a file's text.
  const Reference *referenceAt(const char *place) const;
  /// The function, struct or field that a call of a name runs, if it is known.
  const Symbol *calleeOf(llvm::StringRef name) const;
  const syntax::ast::File &treeOf(const SourceFile &file) const;
  const Symbol &moduleOf(const SourceFile &file) const;
  /// The comment on a declaration, or a module's first.
  std::string documentationOf(const Symbol &symbol) const;

  /// By the place where each begins.
  std::map<const char *, Reference> references;
  /// The names in the program's own files that nothing declares.
  syntax::Diagnostics unknown;

private:
  friend class NameResolver;
  friend class MemberResolver;

  struct Unit {
    syntax::ast::File tree;
    Symbol *module = nullptr;
  };

  const Symbol *declaredAt(const char *place) const;
  const Symbol *calleeOf(const Symbol &symbol, unsigned depth) const;
  /// The first symbol of the name that an expression ends with.
  const Symbol *symbolOf(const syntax::ast::Expr &expr) const;

  const Observations &observations;
  std::map<const SourceFile *, Unit> units;
  std::deque<Symbol> symbols;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_INDEX_H
