// Indented lines of code, in the syntax that the three languages share.

#include "Writer.h"

#include "llvm/ADT/StringExtras.h"

namespace phasec::shaders {

static constexpr size_t pageWidth = 110, shortestPart = 40;

/// The last space before `room` that follows a comma or an operator, among
/// those that are inside the fewest brackets; zero if there is none.
static size_t findBreak(StringRef code, size_t room) {
  size_t best = 0;
  int nesting = 0, least = INT_MAX;
  for (size_t i = 0; i < room; ++i) {
    nesting +=
        StringRef("([").contains(code[i]) - StringRef(")]").contains(code[i]);
    if (i > room / 3 && code[i] == ' ' &&
        StringRef(",+-*/&|^?").contains(code[i - 1]) && nesting <= least) {
      best = i;
      least = nesting;
    }
  }
  return best;
}

void Writer::line(const Twine &code) {
  std::string whole = code.str();
  StringRef rest = whole;
  for (size_t indent = 4 * depth;; indent = 4 * depth + 8) {
    size_t room = pageWidth - std::min(indent, pageWidth - shortestPart);
    size_t end = rest.size() > room ? findBreak(rest, room) : 0;
    text.append(indent, ' ').append(end ? rest.take_front(end) : rest) += '\n';
    if (!end)
      return;
    rest = rest.drop_front(end + 1);
  }
}

void Writer::comment(const Twine &words) {
  text.append(4 * depth, ' ') += StringRef(("// " + words).str()).rtrim();
  text += '\n';
}

void Writer::open(const Twine &head) {
  line(head + " {");
  ++depth;
}

void Writer::openLoop(StringRef index, const Expression &count) {
  open("for (" + spelling.mutated({index.str(), {Scalar::Int}}) + " = 0; " +
       infix({index.str()}, "<", count).text + "; " + index + "++)");
}

void Writer::otherwise() {
  --depth;
  open("} else");
}

void Writer::close() {
  --depth;
  line("}");
}

void Writer::define(const Variable &variable, const Expression &value) {
  line(spelling.immutable(variable) + " = " + value.text + ";");
}

void Writer::returnIf(const Expression &condition, const Expression &value) {
  line("if (" + condition.text + ") { return " + value.text + "; }");
}

std::string commentText(StringRef text) {
  std::string plain = text.str();
  for (char &c : plain)
    if (!llvm::isAlnum(c) && !StringRef(" ._-").contains(c))
      c = '_';
  return plain;
}

} // namespace phasec::shaders
