// Divides a file's tokens and comments among the lines of its formatted text.

#include "Lines.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"

using namespace phasec;
using namespace phasec::syntax;

/// The braces of blocks that span lines.
static llvm::DenseSet<const Token *> findTallBraces(ArrayRef<Token> tokens) {
  llvm::DenseSet<const Token *> tall;
  std::vector<const Token *> open;
  for (const Token &token : tokens) {
    if (token.text == "{")
      open.push_back(&token);
    if (token.text != "}")
      continue;
    if (open.back()->loc.line != token.loc.line)
      tall.insert_range(std::array{open.back(), &token});
    open.pop_back();
  }
  return tall;
}

/// A `;` that separates nothing. The last token is never one.
static bool isIdleSemicolon(const Token &token) {
  const Token &next = (&token)[1];

  return token.text == ";" &&
         (next.text == ";" || next.text == "}" || next.startsLine);
}

std::vector<Line> syntax::breakLines(const ast::File &file) {
  llvm::DenseSet<const Token *> tall = findTallBraces(file.tokens);
  std::vector<Line> lines;
  const Token *previous = nullptr;
  // The line of the source that the latest token or comment was on.
  uint32_t latest = 0;
  auto startLine = [&](const Token &first) {
    bool opensBlock =
        !lines.empty() && !lines.back().code.empty() && previous->text == "{";
    lines.emplace_back().followsBlank = latest && first.loc.line > latest + 1 &&
                                        !opensBlock && first.text != "}";
  };

  ArrayRef<Token> comments = file.comments;
  for (const Token &token : file.tokens) {
    while (!comments.empty() && comments[0].text.data() < token.text.data()) {
      const Token &comment = comments.consume_front();
      if (comment.startsLine || lines.empty() || !lines.back().comment.empty())
        startLine(comment);
      lines.back().comment = comment.text;
      latest = comment.loc.line;
    }
    if (token.kind == Token::Kind::End)
      break;
    if (isIdleSemicolon(token)) {
      latest = token.loc.line;
      continue;
    }
    bool breaks = !previous || !lines.back().comment.empty();
    if (!breaks) {
      bool movesUp = token.text == "{" ||
                     (token.text == "else" && tall.contains(previous)) ||
                     previous->text == "else";
      breaks = (previous->text == "{" && tall.contains(previous)) ||
               (token.text == "}" && tall.contains(&token)) ||
               (token.loc.line != previous->loc.line && !movesUp);
    }
    if (breaks)
      startLine(token);
    lines.back().code.push_back(&token);
    previous = &token;
    latest = token.loc.line;
  }
  return lines;
}
