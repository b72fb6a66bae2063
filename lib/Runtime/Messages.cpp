// What kernels tell the host: prints, failed assertions, and where a NaN or an
// infinity arose.

#include "phasec/Runtime/Instance.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <map>
#include <utility>

namespace phasec::runtime {
namespace {

using Words = std::span<const uint32_t>;

/// The places after the first that one report of NaNs names.
constexpr size_t mostFurtherOrigins = 3;

std::string spellWord(ElementType type, uint32_t word) {
  if (type == ElementType::Bool)
    return word ? "true" : "false";
  if (type != ElementType::F32)
    return type == ElementType::U32 ? std::to_string(word)
                                    : std::to_string(int32_t(word));
  auto number = std::bit_cast<float>(word);
  if (std::isnan(number))
    return "nan";
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), number).ptr};
}

/// Takes an array from the front of `words`; nothing if they are too few.
std::optional<std::string>
takeValue(ElementType type, std::span<const int64_t> shape, Words &words) {
  if (words.empty())
    return std::nullopt;
  if (shape.empty())
    return spellWord(type, std::exchange(words, words.subspan(1))[0]);
  std::string text = "[";
  for (int64_t i = 0; i < shape[0]; ++i) {
    std::optional<std::string> row = takeValue(type, shape.subspan(1), words);
    if (!row)
      return std::nullopt;
    text += (i ? ", " : "") + *row;
  }
  return text + "]";
}

std::optional<std::string> takeText(const Message &message, Words &words) {
  std::string text;
  for (const Phrase &phrase : message.phrases) {
    std::optional<std::string> value =
        phrase.type ? takeValue(*phrase.type, phrase.shape, words) : "";
    if (!value)
      return std::nullopt;
    text += phrase.text + *value;
  }
  return text;
}

struct Utterance {
  const Message *message;
  std::string text;
};

/// A list's records, by item. Those of one item are in the order that it wrote
/// them.
std::multimap<uint32_t, Utterance> readList(const Plan &plan, Words list) {
  std::multimap<uint32_t, Utterance> said;
  Words words = list.subspan(std::min<size_t>(1, list.size()));
  while (words.size() >= 2 && words[0] - 1 < plan.messages.size()) {
    const Message &message = plan.messages[words[0] - 1];
    uint32_t item = words[1];
    words = words.subspan(2);
    std::optional<std::string> text = takeText(message, words);
    if (!text)
      break;
    said.emplace(item, Utterance{&message, std::move(*text)});
  }
  return said;
}

std::string diagnose(const Message &message, std::string_view severity,
                     const std::string &text) {
  return message.place + ": " + std::string(severity) + ": " + text + "\n" +
         message.excerpt;
}

/// A warning for each place that has had none: a clamped loop, an index out of
/// range or a division by zero.
std::string describeLapses(const Plan &plan, Words list,
                           std::vector<uint32_t> &warned) {
  std::string warnings;
  for (const auto &[item, said] : readList(plan, list)) {
    uint32_t number = said.message - plan.messages.data() + 1;
    if (std::ranges::count(warned, number))
      continue;
    warned.push_back(number);
    warnings += diagnose(*said.message, "warning",
                         "for item " + std::to_string(item) + ", " + said.text);
  }
  return warnings;
}

/// Fails if a NaN or an infinity has reached a result. Otherwise each place
/// where one arose is a warning, once.
Status judgeOrigins(const Plan &plan, Words flags,
                    std::vector<uint32_t> &warned, std::string &warnings) {
  std::vector<uint32_t> origins;
  for (uint32_t number = 1;
       number < flags.size() && number <= plan.messages.size(); ++number)
    if (flags[number])
      origins.push_back(number);
  auto isNew = [&](uint32_t number) {
    return !std::ranges::count(warned, number);
  };
  auto describe = [&](uint32_t number, std::string_view severity,
                      const char *remark) {
    const Message &message = plan.messages[number - 1];
    Words none;
    return diagnose(message, severity,
                    takeText(message, none).value_or("") + remark);
  };

  if (origins.empty() || !flags[0]) {
    for (uint32_t number : origins) {
      if (!isNew(number))
        continue;
      warnings += describe(number, "warning", ", but no result has it");
      warned.push_back(number);
    }
    return {};
  }
  // A place that has once been harmless is the last to be blamed.
  std::ranges::sort(origins, {}, [&](uint32_t number) {
    return std::pair(!isNew(number), number);
  });
  std::string report = describe(origins[0], "error", "");
  for (size_t i = 1; i < origins.size() && i <= mostFurtherOrigins; ++i)
    report += describe(origins[i], "note", " too");
  return error(report);
}

} // namespace

/// Reads a tensor and clears it. Gives nothing if there is no such tensor.
Result<std::vector<uint32_t>> Instance::takeWords(std::string_view tensor) {
  const Buffer *buffer = findTensor(tensor);
  if (!buffer || buffer->bytes < sizeof(uint32_t))
    return std::vector<uint32_t>();
  Region region = regionOf(*buffer);
  std::vector<uint32_t> words(1);
  // A list begins with its length, and is nearly always empty.
  if (tensor != nonFiniteTensor) {
    PHASEC_TRY(
        owner->download(words.data(), {region.address, sizeof(uint32_t)}));
    if (!words[0])
      return words;
  }
  words.resize(region.bytes / sizeof(uint32_t));
  PHASEC_TRY(owner->download(
      words.data(), {region.address, words.size() * sizeof(uint32_t)}));
  PHASEC_TRY(owner->clear(region));
  return words;
}

Status Instance::showMessages() {
  if (layout.messages.empty() || owner->isCapturing())
    return {};
  auto printed = takeWords(printedTensor), failed = takeWords(failedTensor),
       lapses = takeWords(lapsesTensor), flags = takeWords(nonFiniteTensor);
  for (const auto *words : {&printed, &failed, &lapses, &flags})
    PHASEC_TRY(words->status());

  std::string output;
  for (const auto &[item, said] : readList(layout, *printed))
    output += "item " + std::to_string(item) + ": " + said.text + "\n";
  if (!printed->empty() && printed->front() >= printed->size())
    output += "(there was no room for further prints)\n";
  output += describeLapses(layout, *lapses, warned);
  Status finite = judgeOrigins(layout, *flags, warned, output);
  std::fwrite(output.data(), 1, output.size(), stderr);

  auto failures = readList(layout, *failed);
  if (failures.empty())
    return finite;
  const auto &[item, said] = *failures.begin();
  const auto &[message, text] = said;
  return error(diagnose(*message, "error",
                        "this assertion failed for item " +
                            std::to_string(item) + (text.empty() ? "" : ": ") +
                            text));
}

} // namespace phasec::runtime
