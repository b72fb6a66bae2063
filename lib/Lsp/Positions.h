// Converts between bytes of a text and the protocol's positions.

#ifndef PHASEC_LSP_POSITIONS_H
#define PHASEC_LSP_POSITIONS_H

#include "llvm/Support/LSP/Protocol.h"

namespace phasec::lsp {

namespace protocol = llvm::lsp;
namespace json = llvm::json;
using llvm::StringRef;

/// The protocol counts from 0, counts columns in UTF-16 units, and ends a line
/// at "\n", "\r\n" or "\r".
class Positions {
public:
  explicit Positions(StringRef text);

  protocol::Position of(const char *place) const;
  protocol::Range of(StringRef part) const {
    return {of(part.begin()), of(part.end())};
  }
  /// A position past the end of its line, or of the text, means that end.
  size_t offsetOf(protocol::Position position) const;

private:
  StringRef text;
  std::vector<size_t> lineStarts{0};
};

size_t countUtf16(StringRef text);

/// LLVM's own `toJSON` only points to the URI's text.
inline json::Value toOwnedJson(const protocol::Location &location) {
  return json::Object{{"uri", location.uri.uri().str()},
                      {"range", location.range}};
}

/// A file may hold any bytes, and a message only UTF-8.
inline std::string asUtf8(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

} // namespace phasec::lsp

#endif // PHASEC_LSP_POSITIONS_H
