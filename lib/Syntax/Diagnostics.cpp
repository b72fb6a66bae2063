// Places in source text, and the names of the kinds of error.

#include "phasec/Syntax/Diagnostics.h"

using namespace phasec;
using namespace phasec::syntax;

StringRef syntax::withoutByteOrderMark(StringRef text) {
  text.consume_front("\xef\xbb\xbf");
  return text;
}

StringRef syntax::lineOf(const SourceFile &file, uint32_t line) {
  StringRef rest = withoutByteOrderMark(file.text);
  for (uint32_t i = 1; i < line; ++i)
    rest = rest.substr(std::min(rest.find('\n'), rest.size()) + 1);
  return rest.substr(0, rest.find('\n')).rtrim('\r');
}

SourceLoc syntax::locate(const SourceFile &file, const char *position) {
  StringRef before = withoutByteOrderMark(file.text);
  before = before.take_front(position - before.data());
  size_t lineStart = before.rfind('\n') + 1;
  return {&file, uint32_t(before.count('\n') + 1),
          uint32_t(before.size() - lineStart + 1)};
}

StringRef syntax::nameOf(Diag kind) {
  static constexpr const char *names[] = {
#define PHASEC_DIAGNOSTIC(Kind, name) name,
#include "phasec/Syntax/Diagnostics.def"
  };
  return names[static_cast<size_t>(kind)];
}
