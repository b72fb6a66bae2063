// Finding a program's entry points, and the data that they want.

#include "phasec/Train/Entries.h"

#include <algorithm>
#include <filesystem>

using phasec::frontend::Signature;
using phasec::scene::DataKind;

namespace phasec::train {

Result<Signature> findEntry(const frontend::Sources &sources, Wanted wanted,
                            const std::string &name, const Client &client) {
  auto signatures = toResult(frontend::listSignatures(sources));
  PHASEC_TRY(signatures.status());
  std::erase_if(*signatures, [&](const Signature &signature) {
    return wanted == (signature.trains ? Wanted::Kernel : Wanted::TrainBlock);
  });
  std::vector<std::string> names;
  for (const Signature &signature : *signatures) {
    if (signature.name == name || (name.empty() && signatures->size() == 1))
      return signature;
    names.push_back(signature.name);
  }

  const char *noun = wanted == Wanted::TrainBlock ? "train block" : "kernel";
  const std::string &path = sources.main.path;
  if (!name.empty())
    return error(path, " has no ", noun, " named '", name, "'; it has ",
                 listed(names));
  if (names.empty())
    return error(path, " has no ", noun);
  return error(path, " has ", counted(names.size(), noun), "; choose with ",
               client.spell("kernel"), " among ", listed(names));
}

/// The members of what the library's feeds return.
static std::vector<std::string> offered(DataKind kind, bool training) {
  std::vector<std::string> names = {"uv"};
  if (kind == DataKind::Posed)
    names = {"ray", "spread", "time"};
  if (training)
    names.emplace_back("pixel");
  if (training && kind == DataKind::Posed)
    names.insert(names.end(), {"frame", "cone"});
  if (training && kind == DataKind::Image)
    names.emplace_back("texel");
  if (kind == DataKind::Posed)
    names.emplace_back("pixel_center");
  names.emplace_back("background");
  return names;
}

Status checkData(const Signature &signature, DataKind kind,
                 const std::string &path) {
  std::vector<std::string> names = offered(kind, signature.trains);
  std::vector<std::string> others =
      offered(kind == DataKind::Posed ? DataKind::Image : DataKind::Posed,
              signature.trains);
  std::error_code absent;
  if (std::ranges::count(signature.arguments, "uv") &&
      kind == DataKind::Posed && std::filesystem::is_directory(path, absent))
    return error("'", signature.name,
                 "' takes 'uv', which only a single image gives, but ", path,
                 " is a folder; name an image file");
  for (const std::string &argument : signature.arguments)
    if (std::ranges::count(others, argument) &&
        !std::ranges::count(names, argument))
      return error(
          "'", signature.name, "' takes '", argument, "', but ", path, " is ",
          kind == DataKind::Posed ? "a set of posed views" : "a single image",
          ", which gives ", listed(names));
  return {};
}

std::vector<std::string> extraArguments(const Signature &block) {
  std::vector<std::string> names = block.arguments;
  for (const std::string &name : offered(DataKind::Posed, true))
    std::erase(names, name);
  return names;
}

std::optional<DataKind> dataFor(const Signature &signature) {
  if (signature.arguments.empty())
    return std::nullopt;
  for (DataKind kind : {DataKind::Image, DataKind::Posed}) {
    std::vector<std::string> names = offered(kind, signature.trains);
    if (std::ranges::all_of(signature.arguments, [&](const std::string &name) {
          return std::ranges::count(names, name) > 0;
        }))
      return kind;
  }
  return std::nullopt;
}

std::string feedModule(DataKind kind) {
  return kind == DataKind::Posed ? "posed_feed" : "image_feed";
}

bool takesWholeViews(const Signature &block) {
  return std::ranges::count(block.arguments, "pixel_center") > 0;
}

frontend::Entry stepEntry(const Signature &block,
                          std::optional<DataKind> kind) {
  if (kind == DataKind::Posed && takesWholeViews(block))
    return {block.name, frontend::Entry::Kind::Step, "posed_feed.cover"};
  return {block.name, frontend::Entry::Kind::Step,
          kind ? feedModule(*kind) + ".draw" : ""};
}

Status addEntries(frontend::Request &request, const std::string &only) {
  if (!only.empty())
    PHASEC_TRY(findEntry(request.sources, Wanted::Either, only).status());
  auto signatures = toResult(frontend::listSignatures(request.sources));
  PHASEC_TRY(signatures.status());
  for (const Signature &signature : *signatures) {
    if (!only.empty() && signature.name != only)
      continue;
    // A train block that no feed serves can only be called.
    std::optional<DataKind> kind = dataFor(signature);
    bool steps = signature.trains && (kind || signature.arguments.empty());
    request.entries.push_back(steps ? stepEntry(signature, kind)
                                    : frontend::Entry{signature.name});
  }
  return {};
}

} // namespace phasec::train
