// Converts between bytes of a text and the protocol's positions.

#include "Positions.h"

#include "llvm/Support/ConvertUTF.h"

using namespace phasec;
using namespace phasec::lsp;

/// A byte that begins no character counts as one.
static size_t bytesOfCharacter(StringRef text) {
  return std::max(
      1U, llvm::getUTF8SequenceSize(text.bytes_begin(), text.bytes_end()));
}

static size_t unitsOfCharacter(size_t bytes) { return bytes == 4 ? 2 : 1; }

size_t lsp::countUtf16(StringRef text) {
  size_t units = 0;
  for (size_t bytes = 0; !text.empty(); text = text.drop_front(bytes)) {
    bytes = bytesOfCharacter(text);
    units += unitsOfCharacter(bytes);
  }
  return units;
}

Positions::Positions(StringRef text) : text(text) {
  for (size_t i = 0; i < text.size(); ++i)
    if (text[i] == '\n' ||
        (text[i] == '\r' && !text.substr(i).starts_with("\r\n")))
      lineStarts.push_back(i + 1);
}

protocol::Position Positions::of(const char *place) const {
  size_t offset = std::clamp(place, text.begin(), text.end()) - text.begin();
  size_t line = llvm::upper_bound(lineStarts, offset) - lineStarts.begin() - 1;
  return {int(line), int(countUtf16(text.slice(lineStarts[line], offset)))};
}

size_t Positions::offsetOf(protocol::Position position) const {
  if (position.line < 0 || size_t(position.line) >= lineStarts.size())
    return position.line < 0 ? 0 : text.size();
  size_t offset = lineStarts[position.line];
  size_t end = std::min(text.find_first_of("\r\n", offset), text.size());
  for (int units = 0; offset < end && units < position.character;) {
    size_t bytes = bytesOfCharacter(text.slice(offset, end));
    units += unitsOfCharacter(bytes);
    offset += bytes;
  }
  return offset;
}
