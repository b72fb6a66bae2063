// Tells a misspelt name from another word that happens to look alike.

#include "phasec/Syntax/Hints.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace phasec;
using namespace phasec::syntax;

/// Up to this length, a word with one letter changed is likelier another word.
static constexpr size_t shortWord = 5;
/// From this length on, a word may hold two slips.
static constexpr size_t longWord = 8;

static bool areNeighbouringKeys(char a, char b) {
  for (StringRef row : {"qwertyuiop", "asdfghjkl", "zxcvbnm"})
    if (row.contains(std::string{a, b}) || row.contains(std::string{b, a}))
      return true;
  return false;
}

/// How many slips turn one lower-case word into the other, if they are few.
static std::optional<unsigned> slipsInWord(StringRef typed, StringRef meant) {
  if (typed == meant)
    return 0;
  size_t length = std::max(typed.size(), meant.size());
  auto digits = [](StringRef word) {
    return llvm::filter_to_vector(word, llvm::isDigit);
  };
  // `psi` is not `pi`, and `log2` is not `log10`.
  if (std::min(typed.size(), meant.size()) < 3 ||
      digits(typed) != digits(meant))
    return std::nullopt;

  auto [a, b] = std::ranges::mismatch(typed, meant);
  StringRef restTyped(a, typed.end() - a), restMeant(b, meant.end() - b);
  bool hasSameLength = typed.size() == meant.size();
  if (hasSameLength && restTyped.size() >= 2 && a[0] == b[1] && a[1] == b[0] &&
      restTyped.drop_front(2) == restMeant.drop_front(2))
    return 1;
  // A prefix changes the meaning: `asin`, `decode`, `prelu`.
  if (typed[0] != meant[0] && length < longWord)
    return std::nullopt;
  unsigned distance = typed.edit_distance(meant, true, 3);
  if (distance > (length >= longWord && typed[0] == meant[0] ? 2 : 1))
    return std::nullopt;
  // `vec3` and `vex3`, but not `sqrt` and `sort`, nor `mix` and `max`.
  if (hasSameLength && length <= shortWord && !areNeighbouringKeys(*a, *b))
    return std::nullopt;
  // So does a suffix, unless it makes a plural or repeats a letter: `asinh`.
  if (restMeant.empty() && length <= shortWord && *a != 's' && *a != a[-1])
    return std::nullopt;
  return distance;
}

static std::optional<unsigned> slipsBetween(StringRef typed, StringRef meant) {
  auto squeezed = [](StringRef name) {
    std::string letters = name.lower();
    std::erase(letters, '_');
    return letters;
  };
  if (squeezed(typed) == squeezed(meant))
    return typed.size() > 1 ? std::optional(0) : std::nullopt;
  // Each word counts by itself, so that `min_depth` is far from `max_depth`.
  std::string names[] = {llvm::convertToSnakeFromCamelCase(typed),
                         llvm::convertToSnakeFromCamelCase(meant)};
  auto typedWords = llvm::to_vector(llvm::split(names[0], '_'));
  auto meantWords = llvm::to_vector(llvm::split(names[1], '_'));
  if (typedWords.size() != meantWords.size())
    return std::nullopt;
  unsigned total = 0;
  for (auto [word, other] : llvm::zip(typedWords, meantWords)) {
    std::optional<unsigned> slips = slipsInWord(word, other);
    if (!slips)
      return std::nullopt;
    total += *slips;
  }
  return total;
}

std::string syntax::suggest(StringRef name, ArrayRef<StringRef> candidates) {
  StringRef best;
  unsigned fewest = 3;
  for (StringRef candidate : candidates) {
    if (candidate == name || candidate.size() > name.size() + 4 ||
        name.size() > candidate.size() + 4)
      continue;
    std::optional<unsigned> slips = slipsBetween(name, candidate);
    if (slips && *slips < fewest) {
      fewest = *slips;
      best = candidate;
    }
  }
  return best.empty() ? "" : ("; did you mean '" + best + "'?").str();
}

std::string syntax::listNames(ArrayRef<StringRef> names) {
  std::string text;
  for (auto [i, name] : llvm::enumerate(names)) {
    if (i)
      text += i + 1 == names.size() ? " and " : ", ";
    text += ("'" + name + "'").str();
  }
  return names.empty() ? "nothing" : text;
}
