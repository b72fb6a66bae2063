// What the source calls a value. The IR has no names, so they are found from
// the locations of ops.

#ifndef PHASEC_LIB_SHADERS_SOURCENAMES_H
#define PHASEC_LIB_SHADERS_SOURCENAMES_H

#include "phasec/Frontend/Request.h"
#include "phasec/Syntax/Ast.h"

#include "mlir/IR/Value.h"

namespace phasec::shaders {

class SourceNames {
public:
  explicit SourceNames(const frontend::Sources &sources) : sources(sources) {}

  /// The variable to which the source assigns this value; empty if none.
  std::string variableOf(mlir::Value value);
  /// That, or else some name that fits.
  std::string suggest(mlir::Value value);
  /// The name of a loop's index.
  std::string indexOf(mlir::Operation *loop);

private:
  /// What one place in a file stands for. Each may be empty.
  struct Meaning {
    /// What its value is assigned to: a variable, or one for each member.
    std::string variable;
    std::vector<std::string> parts;
    /// Its position, if it is a member of a tuple.
    size_t member = SIZE_MAX;
    std::string index;
    /// The function that it calls, or the array that it indexes.
    std::string subject;
  };
  using Meanings = std::map<std::pair<uint32_t, uint32_t>, Meaning>;

  const Meaning &meaningAt(mlir::FileLineColLoc place);
  std::string follow(mlir::Value value, int depth);

  static void collect(Meanings &found, const syntax::ast::Block &block);
  static void collect(Meanings &found, const syntax::ast::Expr &expr);

  const frontend::Sources &sources;
  llvm::DenseMap<mlir::StringAttr, Meanings> files;
};

} // namespace phasec::shaders

#endif // PHASEC_LIB_SHADERS_SOURCENAMES_H
