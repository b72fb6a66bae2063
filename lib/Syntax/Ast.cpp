// Questions about a syntax tree.

#include "phasec/Syntax/Ast.h"

#include "llvm/ADT/STLExtras.h"

using namespace phasec;
using namespace phasec::syntax;

std::vector<ast::Name> ast::importsOf(const Block &file) {
  std::vector<Name> names;
  for (const Stmt &stmt : file.statements)
    if (const auto *import = std::get_if<Import>(&stmt.node))
      for (const Name &name : import->modules)
        if (!name.text.empty())
          names.push_back(name);
  return names;
}

std::vector<ast::Name> ast::namesIn(const Pattern &pattern) {
  std::vector<Name> names;
  if (!pattern.name.text.empty() && pattern.name.text != "_")
    names.push_back(pattern.name);
  for (const Pattern &part : pattern.parts)
    llvm::append_range(names, namesIn(part));
  return names;
}

std::vector<ast::Name> ast::namesDeclaredBy(const Stmt &stmt) {
  return std::visit(
      [](const auto &node) -> std::vector<Name> {
        if constexpr (requires { node.pattern; })
          return namesIn(node.pattern);
        else if constexpr (requires { node.name; })
          return node.name.text.empty() ? std::vector<Name>()
                                        : std::vector{node.name};
        else
          return {};
      },
      stmt.node);
}

StringRef ast::lastNameOf(const Expr &expr) {
  if (const auto *name = std::get_if<Name>(&expr.node))
    return name->text;
  const auto *member = std::get_if<Member>(&expr.node);
  return member ? member->name : StringRef();
}

namespace {
struct Operands {
  template <typename... Parts>
  void of(const Parts &...parts) const {
    ((*this)(parts), ...);
  }
  template <typename Part>
  void operator()(const std::vector<Part> &parts) const {
    llvm::for_each(parts, *this);
  }
  void operator()(const ast::ExprPtr &expr) const {
    if (expr)
      visit(*expr);
  }
  void operator()(const ast::Argument &x) const { of(x.value); }
  void operator()(const ast::LoopHead &x) const {
    of(x.source, x.condition, x.limit);
  }

  void operator()(const ast::Unary &x) const { of(x.operand); }
  void operator()(const ast::Binary &x) const { of(x.left, x.right); }
  void operator()(const ast::Range &x) const { of(x.begin, x.end); }
  void operator()(const ast::Call &x) const { of(x.callee, x.arguments); }
  void operator()(const ast::Index &x) const { of(x.base, x.indices); }
  void operator()(const ast::Member &x) const { of(x.base); }
  void operator()(const ast::Tuple &x) const { of(x.members); }
  void operator()(const ast::Array &x) const { of(x.elements); }
  void operator()(const ast::Comprehension &x) const { of(x.element, x.head); }
  void operator()(const ast::If &x) const { of(x.condition); }

  void operator()(const ast::Binding &x) const { of(x.type, x.value); }
  void operator()(const ast::Assignment &x) const { of(x.target, x.value); }
  void operator()(const ast::Loop &x) const { of(x.head); }
  void operator()(const ast::Jump &x) const { of(x.value); }
  void operator()(const ast::Yield &x) const { of(x.value); }
  void operator()(const ast::Tensor &x) const { of(x.type, x.initializer); }
  void operator()(const ast::Update &x) const { of(x.range, x.condition); }
  void operator()(const ast::Serve &x) const { of(x.state); }

  template <typename Leaf>
    requires llvm::is_one_of<Leaf, ast::Literal, ast::Name, ast::Function,
                             ast::Import, ast::Struct, ast::Field>::value
  void operator()(const Leaf &) const {}

  ast::Visitor visit;
};
} // namespace

void ast::forEachOperand(const Expr &expr, Visitor visit) {
  std::visit(Operands{visit}, expr.node);
}

void ast::forEachOperand(const Stmt &stmt, Visitor visit) {
  std::visit(Operands{visit}, stmt.node);
}

std::string ast::commentOn(const File &file, uint32_t line) {
  auto words = [](const Token &comment) {
    StringRef text = comment.text.ltrim('/');
    text.consume_front(" ");
    return text;
  };
  auto own = llvm::partition_point(
      file.comments, [&](const Token &each) { return each.loc.line < line; });
  auto first = own;
  for (uint32_t above = line - 1;
       first != file.comments.begin() && first[-1].startsLine &&
       first[-1].loc.line == above;
       --above)
    --first;
  if (first == own && own != file.comments.end() && own->loc.line == line)
    return words(*own).str();
  std::string text;
  for (const Token &comment : llvm::make_range(first, own))
    text += ((text.empty() ? "" : "\n") + words(comment)).str();
  return text;
}
