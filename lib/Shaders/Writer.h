// Indented lines of code, in the syntax that the three languages share.

#ifndef PHASEC_LIB_SHADERS_WRITER_H
#define PHASEC_LIB_SHADERS_WRITER_H

#include "Spelling.h"

namespace phasec::shaders {

class Writer {
public:
  explicit Writer(const Spelling &spelling) : spelling(spelling) {}

  /// Breaks it if it is long.
  void line(const Twine &code);
  /// The text is the printer's own, or has passed through `commentText`.
  void comment(const Twine &text);
  void append(const Twine &lines) { text += lines.str(); }

  /// Writes `head {`, and indents until `close`.
  void open(const Twine &head);
  /// Opens a loop from zero up to `count`.
  void openLoop(StringRef index, const Expression &count);
  void otherwise();
  void close();

  void define(const Variable &variable, const Expression &value);
  void returnIf(const Expression &condition, const Expression &value);

  std::string text;

private:
  const Spelling &spelling;
  size_t depth = 0;
};

/// Replaces whatever could end or continue a comment.
std::string commentText(StringRef text);

} // namespace phasec::shaders

#endif // PHASEC_LIB_SHADERS_WRITER_H
