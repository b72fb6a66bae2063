// Numbered frames as a video, through ffmpeg.

#include "Video.h"

#include "phasec/Scene/Mesh.h"

#include "llvm/Support/Program.h"

#include <filesystem>

namespace fs = std::filesystem;

namespace phasec::tool {

Result<std::string> findFfmpeg() {
  if (auto program = llvm::sys::findProgramByName("ffmpeg"))
    return *program;
  return error("--video needs ffmpeg, which is not on the PATH");
}

Status writeVideo(const std::string &path, const std::string &folder,
                  size_t frames, size_t digits) {
  Result<std::string> ffmpeg = findFfmpeg();
  PHASEC_TRY(ffmpeg.status());
  // "file:" keeps a name from being read as an option or a protocol.
  std::string input = "file:";
  for (char c : folder)
    input.append(c == '%' ? 2 : 1, c);
  input += "/frame_%0" + std::to_string(digits) + "d.png";
  fs::path partial = path;
  partial.replace_filename(".partial." + partial.filename().string());
  std::string output = "file:" + partial.string(),
              count = std::to_string(frames);

  // Players want yuv420p, which wants even sizes. They guess its matrix from
  // the size unless the file states it, and ffmpeg's own is not that of HD
  // video.
  std::vector<llvm::StringRef> words = {
      "ffmpeg", "-nostdin", "-y",  "-loglevel", "error", "-framerate",
      "30",     "-i",       input, "-frames:v", count};
  const char *filters =
      "pad=ceil(iw/2)*2:ceil(ih/2)*2,"
      "scale=out_color_matrix=bt709:out_range=tv:flags=accurate_rnd,"
      "format=yuv420p";
  // A GIF's default palette is coarse, and ignores the picture.
  if (scene::hasExtension(path, ".gif"))
    words.insert(words.end(),
                 {"-vf", "split[a][b];[a]palettegen[p];[b][p]paletteuse"});
  else
    words.insert(words.end(),
                 {"-vf", filters, "-colorspace", "bt709", "-color_primaries",
                  "bt709", "-color_trc", "iec61966-2-1", "-color_range", "tv"});
  words.emplace_back(output);
  int status = llvm::sys::ExecuteAndWait(*ffmpeg, words);
  std::error_code problem;
  if (status == 0)
    fs::rename(partial, path, problem);
  if (status == 0 && !problem)
    return {};
  fs::remove(partial, problem);
  return error("ffmpeg could not write ", path, "; the frames are in ", folder);
}

} // namespace phasec::tool
