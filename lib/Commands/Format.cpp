// phasec fmt: lays source files out in the one style.

#include "Command.h"
#include "Console.h"
#include "Source.h"

#include "phasec/Frontend/Format.h"
#include "phasec/Runtime/File.h"

#include <filesystem>

namespace phasec::tool {

/// Gives whether the file was in the style already.
static Result<bool> formatFile(const std::string &path, bool writes) {
  bool isPiped = path == "-";
  auto file = toResult(frontend::readSourceFile(isPiped ? "/dev/stdin" : path));
  PHASEC_TRY(file.status());
  Result<std::string> text = toResult(frontend::formatSource(*file));
  PHASEC_TRY(text.status());
  if (writes && isPiped)
    std::cout << *text;
  else if (writes && *text != file->text)
    PHASEC_TRY(runtime::writeFile(path, *text));
  return *text == file->text;
}

static std::vector<std::string> filesAt(const std::string &path) {
  if (!std::filesystem::is_directory(path))
    return {path};
  std::vector<std::string> files;
  for (const auto &entry : std::filesystem::recursive_directory_iterator(path))
    if (entry.is_regular_file() && entry.path().extension() == ".phase")
      files.push_back(entry.path());
  std::ranges::sort(files);
  return files;
}

static Outcome formatAll(const Options &options) {
  // One file's fault does not keep the others from their turn.
  std::string faults;
  for (const std::string &operand : options.operands)
    for (const std::string &path : filesAt(operand)) {
      Result<bool> wasInStyle = formatFile(path, !options.check);
      if (!wasInStyle.ok())
        faults += wasInStyle.message() + "\n";
      else if (options.check && !*wasInStyle)
        faults += path + ": error: it is not formatted; run 'phasec fmt'\n";
    }
  return faults.empty() ? Status() : Status(faults);
}

Command formatCommand() {
  return {"fmt",
          "fmt FILE|FOLDER|- ... [--check]",
          "Formats source files in place.",
          {"a source file"},
          {"check"},
          formatAll,
          /*takesMoreOperands=*/true};
}

} // namespace phasec::tool
