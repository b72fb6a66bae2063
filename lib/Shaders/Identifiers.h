// Turns any text into identifiers that differ from each other, and from every
// word of every language.

#ifndef PHASEC_LIB_SHADERS_IDENTIFIERS_H
#define PHASEC_LIB_SHADERS_IDENTIFIERS_H

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

namespace phasec::shaders {

class Identifiers {
public:
  explicit Identifiers(llvm::StringRef shader);

  /// Begins with the shader's name, so that one program can hold several.
  std::string global(const llvm::Twine &text);
  /// Ends with a number, as in `alpha_1`. No language reserves such a word.
  std::string local(llvm::StringRef text);

private:
  std::string numbered(const std::string &stem);

  std::string shaderName;
  llvm::StringSet<> taken;
  llvm::StringMap<int> counts;
};

} // namespace phasec::shaders

#endif // PHASEC_LIB_SHADERS_IDENTIFIERS_H
