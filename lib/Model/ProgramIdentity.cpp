// Telling whether two models' metadata describe the same program.

#include "Crc32.h"
#include "phasec/Model/File.h"

#include <algorithm>
#include <array>
#include <set>

using namespace phasec::runtime;

namespace phasec::model {
namespace {

/// Source without its comments, its spacing, or bytes that are not ASCII, which
/// can only be in messages.
std::string essenceOf(std::string_view source) {
  std::string essence;
  bool inString = false, inComment = false;
  for (size_t i = 0; i < source.size(); ++i) {
    char c = source[i];
    if (c == '\n')
      inString = inComment = false;
    inComment |= !inString && source.substr(i, 2) == "//";
    inString ^= !inComment && c == '"';
    if (!inComment && c > ' ' && c <= '~')
      essence += c;
  }
  return essence;
}

/// What follows a prefix, if the key has it.
std::optional<std::string> after(std::string_view prefix,
                                 const std::string &key) {
  if (!key.starts_with(prefix))
    return std::nullopt;
  return key.substr(prefix.size());
}

std::optional<std::string> valueAt(const Metadata &metadata,
                                   const std::string &key) {
  auto found = metadata.find(key);
  return found == metadata.end() ? std::nullopt : std::optional(found->second);
}

/// How two programs that are `withoutSource` differ at one key, if they do.
Status compareAt(const std::string &key, const Metadata &own,
                 const Metadata &file) {
  std::optional<std::string> ours = valueAt(own, key),
                             theirs = valueAt(file, key);
  if (ours && theirs && essenceOf(*ours) == essenceOf(*theirs))
    return {};
  if (key == "phasec.digest.source")
    return error("its source differs");
  if (auto name = after("phasec.digest.module.", key))
    return error("its module '", *name, "' differs");
  // A file of version 1 does not hold its library.
  if (auto name = after("phasec.digest.library.", key); name && ours && theirs)
    return error("it has another version of the library's '", *name, "'");
  if (key == "phasec.defaults" && own.contains("phasec.digest.asks_device"))
    return error("its device.gpu is ", theirs == "gpu" ? "true" : "false");

  std::optional<std::string> name = after("phasec.const.", key);
  if (!name)
    return {};
  // Training sets some consts of modules that the program may not import.
  if (std::string module = name->substr(0, name->find('.'));
      module != *name && !own.contains("phasec.digest.library." + module) &&
      !own.contains("phasec.digest.module." + module))
    return {};
  return error("its const '", *name, "' is ", theirs.value_or("the default"),
               ", not ", ours.value_or("the default"));
}

} // namespace

Metadata withoutSource(Metadata metadata) {
  Metadata kept;
  for (auto &[key, value] : metadata) {
    if (key == "phasec.source" || key.starts_with("phasec.module.") ||
        key.starts_with("phasec.library.")) {
      std::string essence = essenceOf(value);
      kept["phasec.digest." + *after("phasec.", key)] =
          Crc32().add(essence).text();
      if (essence.find("device.gpu") != essence.npos)
        kept["phasec.digest.asks_device"] = "true";
    } else if (key != "phasec.path" &&
               !key.starts_with("phasec.module_path.")) {
      kept[key] = std::move(value);
    }
  }
  return kept;
}

Status checkSameProgram(const Metadata &own, const Metadata &file) {
  Metadata ours = withoutSource(own), theirs = withoutSource(file);
  // Tensors that another tool has written say nothing of their program.
  if (!ours.contains("phasec.digest.source") ||
      !theirs.contains("phasec.digest.source"))
    return {};
  // The main file is the likeliest to differ, and its key sorts last.
  std::set<std::string, std::greater<>> keys;
  for (const Metadata *metadata : {&ours, &theirs})
    for (const auto &[key, value] : *metadata)
      keys.insert(key);
  for (const std::string &key : keys)
    PHASEC_TRY(compareAt(key, ours, theirs));
  return {};
}

bool describesProgram(std::string_view key) {
  return std::ranges::any_of(
      std::array{"phasec.version", "phasec.compiler", "phasec.edition",
                 "phasec.source", "phasec.path", "phasec.module",
                 "phasec.replacing", "phasec.library.", "phasec.digest.",
                 "phasec.const.", "phasec.defaults"},
      [&](const char *prefix) { return key.starts_with(prefix); });
}

} // namespace phasec::model
