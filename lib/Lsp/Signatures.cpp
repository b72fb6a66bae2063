// Which call is being written, and which of its arguments.

#include "Features.h"

using namespace phasec;
using namespace phasec::lsp;

using syntax::Token;

OpenCall lsp::findOpenCall(const View &view, size_t offset) {
  llvm::ArrayRef<Token> all = view.index().treeOf(*view.file).tokens;
  llvm::ArrayRef<Token> before =
      all.drop_back().take_while([&](const Token &token) {
        return token.text.data() < view.file->text.data() + offset;
      });
  // From the cursor back to each bracket that is open.
  int closed = 0;
  size_t commas = 0, argument = before.size();
  for (size_t i = before.size(); i-- > 1;) {
    const Token &token = before[i];
    bool isBar = token.text == "|";
    if (llvm::is_contained({")", "]", "}"}, token.text) ||
        (isBar && token.joinsPrevious)) {
      ++closed;
    } else if (token.text == "," && !closed) {
      argument = commas++ ? argument : i + 1;
    } else if (llvm::is_contained({"(", "[", "{"}, token.text) ||
               (isBar && token.joinsNext)) {
      if (closed) {
        --closed;
        continue;
      }
      const Symbol *callee = token.text == "("
                                 ? view.index().calleeOf(before[i - 1].text)
                                 : nullptr;
      if (token.text == "{" ||
          (callee && callee->name.data() == before[i - 1].text.data()))
        return {};
      if (!callee) {
        commas = 0;
        continue;
      }
      llvm::ArrayRef<Token> own = all.drop_front(commas ? argument : i + 1);
      if (own.size() > 2 && own[1].text == ":")
        return {callee, size_t(llvm::find_if(callee->parameters,
                                             [&](const Symbol *each) {
                                               return each->name == own[0].text;
                                             }) -
                               callee->parameters.begin())};
      bool hasSelf =
          callee->parent && callee->parent->kind == Symbol::Kind::Struct;
      bool takesMore = !callee->parameters.empty() &&
                       callee->parameters.back()->name == "...";
      return {callee, takesMore
                          ? std::min(commas, callee->parameters.size() - 1)
                          : commas + hasSelf};
    }
    if (token.startsStatement && !closed)
      break;
  }
  return {};
}

json::Value lsp::helpWithSignature(Workspace &workspace, const Cursor &cursor) {
  View view = workspace.viewOf(cursor.path);
  auto [callee, active] = findOpenCall(view, cursor.offset);
  if (!callee)
    return nullptr;
  std::string label = callee->name.str() + "(";
  json::Array parameters;
  for (const Symbol *parameter : callee->parameters) {
    label += parameters.empty() ? "" : ", ";
    size_t begin = countUtf16(label);
    label += headOf(*parameter);
    parameters.push_back(json::Object{
        {"label", json::Array{begin, countUtf16(label)}},
        {"documentation", asUtf8(view.index().documentationOf(*parameter))}});
  }
  label += callee->type ? ") -> " + asUtf8(callee->type->text) : ")";
  json::Object signature{
      {"label", label},
      {"documentation", asUtf8(view.index().documentationOf(*callee))},
      {"parameters", std::move(parameters)}};
  return json::Object{{"signatures", json::Array{std::move(signature)}},
                      {"activeSignature", 0},
                      {"activeParameter", active}};
}
