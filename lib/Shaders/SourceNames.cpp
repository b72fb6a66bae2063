// What the source calls a value.

#include "SourceNames.h"

#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Dialect/Phase/Origins.h"
#include "phasec/Syntax/Parse.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace phasec::shaders {

namespace ast = syntax::ast;

/// The calls that lead to an op from its kernel, and then its own place.
static SmallVector<FileLineColLoc> callsTo(Location location) {
  SmallVector<FileLineColLoc> places;
  location->walk([&](Location part) {
    if (auto place = dyn_cast<FileLineColLoc>(part))
      places.push_back(place);
    return WalkResult::advance();
  });
  std::ranges::reverse(places);
  return places;
}

/// Empty for a tuple of names.
static std::string nameIn(const ast::Pattern &pattern) {
  return pattern.parts.empty() ? pattern.name.text.str() : "";
}

/// The `x` of `x`, `x[i]` or `x.y`.
static std::string targetOf(const ast::Expr &expr) {
  if (const auto *index = std::get_if<ast::Index>(&expr.node))
    return targetOf(*index->base);
  if (const auto *member = std::get_if<ast::Member>(&expr.node))
    return targetOf(*member->base);
  return ast::lastNameOf(expr).str();
}

/// Empty unless the loop counts.
static std::string indexIn(const ast::LoopHead &head) {
  return head.source && std::holds_alternative<ast::Range>(head.source->node)
             ? nameIn(head.pattern)
             : "";
}

static std::pair<uint32_t, uint32_t> keyOf(syntax::SourceLoc loc) {
  return {loc.line, loc.column};
}

void SourceNames::collect(Meanings &found, const ast::Expr &expr) {
  if (const auto *function = std::get_if<ast::Function>(&expr.node)) {
    collect(found, function->body);
  } else if (const auto *choice = std::get_if<ast::If>(&expr.node)) {
    collect(found, choice->then);
    collect(found, choice->otherwise);
  } else if (const auto *loop = std::get_if<ast::Comprehension>(&expr.node)) {
    found[keyOf(expr.loc)].index = indexIn(loop->head);
  } else if (const auto *tuple = std::get_if<ast::Tuple>(&expr.node)) {
    for (auto [position, member] : llvm::enumerate(tuple->members))
      found[keyOf(member.value->loc)].member = position;
  } else if (std::holds_alternative<ast::Index>(expr.node)) {
    found[keyOf(expr.loc)].subject =
        ast::lastNameOf(*std::get<ast::Index>(expr.node).base);
  } else if (const auto *called = std::get_if<ast::Call>(&expr.node)) {
    Meaning &meaning = found[keyOf(expr.loc)];
    meaning.subject = ast::lastNameOf(*called->callee);
    for (const ast::Argument &argument : called->arguments)
      if (const auto *terms =
              std::get_if<ast::Comprehension>(&argument.value->node))
        meaning.index = indexIn(terms->head);
  }
  ast::forEachOperand(expr,
                      [&](const ast::Expr &inner) { collect(found, inner); });
}

void SourceNames::collect(Meanings &found, const ast::Block &block) {
  for (const ast::Stmt &stmt : block.statements) {
    ast::forEachOperand(stmt,
                        [&](const ast::Expr &expr) { collect(found, expr); });
    if (const auto *binding = std::get_if<ast::Binding>(&stmt.node)) {
      Meaning &meaning = found[keyOf(binding->value->loc)];
      meaning.variable = nameIn(binding->pattern);
      llvm::transform(binding->pattern.parts, std::back_inserter(meaning.parts),
                      nameIn);
      if (const auto *tuple = std::get_if<ast::Tuple>(&binding->value->node))
        for (auto [part, member] :
             llvm::zip(binding->pattern.parts, tuple->members))
          found[keyOf(member.value->loc)].variable = nameIn(part);
    } else if (const auto *store = std::get_if<ast::Assignment>(&stmt.node)) {
      found[keyOf(stmt.loc)].variable = targetOf(*store->target);
      if (!store->op && std::holds_alternative<ast::Name>(store->target->node))
        found[keyOf(store->value->loc)].variable = targetOf(*store->target);
    } else if (const auto *choice = std::get_if<ast::If>(&stmt.node)) {
      collect(found, choice->then);
      collect(found, choice->otherwise);
    } else if (const auto *loop = std::get_if<ast::Loop>(&stmt.node)) {
      found[keyOf(stmt.loc)].index = indexIn(loop->head);
      collect(found, loop->body);
    } else if (const auto *function = std::get_if<ast::Function>(&stmt.node)) {
      collect(found, function->body);
    } else if (const auto *record = std::get_if<ast::Struct>(&stmt.node)) {
      for (const ast::Function &method : record->functions)
        collect(found, method.body);
    } else if (const auto *field = std::get_if<ast::Field>(&stmt.node)) {
      collect(found, field->body);
    }
  }
}

static const frontend::SourceFile *fileAt(const frontend::Sources &sources,
                                          StringRef path) {
  if (path == sources.main.path)
    return &sources.main;
  for (const auto *files :
       {&sources.modules, &sources.library, &frontend::libraryFiles()})
    for (const auto &[name, file] : *files)
      if (file.path == path)
        return &file;
  return nullptr;
}

const SourceNames::Meaning &SourceNames::meaningAt(FileLineColLoc place) {
  auto [entry, isNew] = files.try_emplace(place.getFilename());
  if (const frontend::SourceFile *file =
          isNew ? fileAt(sources, place.getFilename()) : nullptr) {
    syntax::Diagnostics none;
    collect(entry->second, syntax::parseFile(*file, none));
  }
  return entry->second[{place.getLine(), place.getColumn()}];
}

std::string SourceNames::variableOf(Value value) {
  // A derivative has the location of the value that it is of, and a constant
  // that of any of its uses.
  if (!value.getDefiningOp() || !phase::originOf(value.getLoc()).empty() ||
      matchPattern(value, m_Constant()))
    return "";
  // A variable holds what its expression makes, and code elsewhere uses.
  SmallVector<FileLineColLoc> places = callsTo(value.getLoc());
  size_t shared = places.size();
  for (Operation *user : value.getUsers()) {
    SmallVector<FileLineColLoc> others = callsTo(user->getLoc());
    shared = std::min<size_t>(
        shared, std::ranges::mismatch(places, others).in1 - places.begin());
  }
  for (size_t depth = shared; depth < places.size(); ++depth) {
    size_t member = depth + 1 < places.size()
                        ? meaningAt(places[depth + 1]).member
                        : SIZE_MAX;
    const Meaning &meaning = meaningAt(places[depth]);
    if (member < meaning.parts.size())
      return meaning.parts[member];
    if (!meaning.variable.empty())
      return meaning.variable;
  }
  return "";
}

/// Scans, branches and selects merge the versions of a variable, so their
/// results are named after what they are given.
std::string SourceNames::follow(Value value, int depth) {
  constexpr int deepest = 6;
  auto result = dyn_cast<OpResult>(value);
  if (!result || depth == deepest)
    return "";
  Operation *op = result.getOwner();
  SmallVector<Value> versions;
  if (auto scan = dyn_cast<phase::ScanOp>(op); scan && value == scan.getTrips())
    return "trips";
  if (isa<phase::ScanOp, scf::IfOp>(op))
    for (Region &region : op->getRegions())
      versions.push_back(
          region.front().back().getOperand(result.getResultNumber()));
  if (std::string name = variableOf(value); !name.empty())
    return name;
  if (isa<arith::SelectOp>(op) && depth > 0)
    versions = {op->getOperand(1), op->getOperand(2)};
  for (Value version : versions)
    if (std::string name = follow(version, depth + 1); !name.empty())
      return name;
  return "";
}

std::string SourceNames::suggest(Value value) {
  if (std::string name = follow(value, 0); !name.empty())
    return name;
  std::string name = "t";
  for (FileLineColLoc place : callsTo(value.getLoc()))
    if (const Meaning &meaning = meaningAt(place); !meaning.subject.empty())
      name = meaning.subject;
  return phase::originOf(value.getLoc()).empty() ? name : "d_" + name;
}

std::string SourceNames::indexOf(Operation *loop) {
  SmallVector<FileLineColLoc> places = callsTo(loop->getLoc());
  std::string name = places.empty() ? "" : meaningAt(places.back()).index;
  return name.empty() || name == "_" ? "i" : name;
}

} // namespace phasec::shaders
