// What a command may write over.

#include "Outputs.h"

#include "phasec/Runtime/File.h"
#include "phasec/Scene/Capture.h"

#include <filesystem>
#include <set>

namespace fs = std::filesystem;

namespace phasec::tool {

Status checkReplaces(const Options &options, const std::string &path,
                     Product product) {
  std::vector<std::string> inputs = options.operands;
  for (const std::string &operand : options.operands)
    inputs.push_back(operand.substr(operand.find('=') + 1));
  for (const auto &[name, file] : options.externs)
    inputs.push_back(file);
  inputs.insert(inputs.end(), {options.data, options.path});
  return train::checkReplaces(path, product, inputs, options.overwrite, {});
}

Status checkOutput(const Options &options, const std::string &path,
                   Product product) {
  PHASEC_TRY(checkReplaces(options, path, product));
  runtime::removeAbandonedFiles(path);
  return runtime::checkWritable(path);
}

Status checkOutputs(const Options &options, std::span<const std::string> paths,
                    Product product) {
  for (const std::string &path : paths)
    PHASEC_TRY(checkReplaces(options, path, product));
  std::set<fs::path> folders;
  for (const std::string &path : paths) {
    if (folders.insert(fs::path(path).parent_path()).second)
      runtime::removeAbandonedFiles(path);
    PHASEC_TRY(prepareOutput(path));
  }
  return {};
}

static fs::path folderOf(const std::string &file) {
  std::error_code absent;
  return fs::weakly_canonical(fs::absolute(file).parent_path(), absent);
}

Status checkSparesDatasets(const Options &options,
                           std::span<const std::string> paths) {
  auto existing = llvm::find_if(paths, holdsData);
  if (options.overwrite || existing == paths.end())
    return {};
  fs::path folder = folderOf(*existing);
  for (const fs::path &root :
       {fs::path(options.data), folder, folder.parent_path()}) {
    Result<scene::Capture> capture = scene::readCapture(
        root, root == options.data ? options.capture : scene::CaptureOptions());
    if (!capture.ok())
      capture = scene::readCapture(root, {.masks = "none"});
    if (!capture.ok())
      continue;
    // A capture lists neither its validation views nor its reduced copies.
    std::string name = folder.filename();
    std::error_code absent;
    bool isPart = fs::equivalent(root, folder.parent_path(), absent) &&
                  (name == "val" || name.starts_with("images"));
    for (const scene::Frame &frame : capture->frames)
      for (const std::string &file : {frame.imagePath, frame.maskPath})
        isPart |= !file.empty() && folderOf(file) == folder;
    if (isPart)
      return kept(*existing, " is among the images of the data set ",
                  root.string());
  }
  return {};
}

} // namespace phasec::tool
