// Numbered frames as a video, through ffmpeg.

#ifndef PHASEC_TOOL_VIDEO_H
#define PHASEC_TOOL_VIDEO_H

#include "Options.h"

namespace phasec::tool {

/// The program's path.
Result<std::string> findFfmpeg();

/// Encodes the folder's `frame_0000.png` and on, whose numbers have `digits`
/// digits. The path's extension chooses the format.
Status writeVideo(const std::string &path, const std::string &folder,
                  size_t frames, size_t digits);

} // namespace phasec::tool

#endif // PHASEC_TOOL_VIDEO_H
