// Turns any text into identifiers that differ from each other, and from every
// word of every language.

#include "Identifiers.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace phasec::shaders {

/// The reserved words that have the form of a global name.
static constexpr llvm::StringLiteral compoundWords =
    "atomic_uint co_await co_return co_yield column_major compile_fragment "
    "const_assert const_cast dynamic_cast non_coherent pixel_shader "
    "reinterpret_cast row_major sampler_comparison sampler_state "
    "stateblock_state static_assert static_cast texture_cube texture_external "
    "thread_local wchar_t";

/// GLSL's limit is 1,024, and a global name has two such parts.
static constexpr size_t longestWords = 200;

/// Letters and digits, with single underscores between them: GLSL reserves all
/// names with two in a row.
static std::string wordsOf(StringRef text) {
  std::string words;
  for (char c : text.take_front(longestWords))
    if (llvm::isAlnum(c))
      words += c;
    else if (!words.empty() && words.back() != '_')
      words += '_';
  return StringRef(words).rtrim('_').str();
}

/// What an identifier may begin with.
static std::string stemOf(StringRef text) {
  std::string words = wordsOf(text);
  if (words.empty())
    return "v";
  bool isReserved = StringRef(words).split('_').first.equals_insensitive("gl");
  return isReserved || llvm::isDigit(words[0]) ? "v" + words : words;
}

Identifiers::Identifiers(StringRef shader) : shaderName(stemOf(shader)) {
  taken.insert_range(llvm::split(compoundWords, ' '));
}

std::string Identifiers::numbered(const std::string &stem) {
  while (true) {
    std::string name = stem + "_" + std::to_string(++counts[stem]);
    if (taken.insert(name).second)
      return name;
  }
}

std::string Identifiers::global(const llvm::Twine &text) {
  std::string words = wordsOf(text.str());
  std::string name = shaderName + "_" + (words.empty() ? "v" : words);
  return taken.insert(name).second ? name : numbered(name);
}

std::string Identifiers::local(StringRef text) {
  return numbered(stemOf(text));
}

} // namespace phasec::shaders
