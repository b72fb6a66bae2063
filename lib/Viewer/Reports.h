// The messages that pages are sent. Each is a JSON object with a `type`.

#ifndef PHASEC_LIB_VIEWER_REPORTS_H
#define PHASEC_LIB_VIEWER_REPORTS_H

#include "Editor.h"
#include "Encoder.h"

namespace phasec::viewer {

/// What never changes. `keyframes` is JSON, or empty.
std::string reportScene(const Subject &subject, const Photos &photos,
                        const std::string &pathFile,
                        const std::string &keyframes);

/// What the program that runs can show.
std::string reportKernel(const std::optional<frontend::Signature> &kernel,
                         std::span<const runtime::Buffer> results,
                         uint32_t revision);

std::string reportEdit(const EditState &state, const std::string &watched);

/// `output` is the model's file, once training has ended.
std::string reportTraining(bool isPaused,
                           const std::optional<std::string> &output);
std::string reportMeasurements(std::span<const Measurement> measurements);

/// The line before a picture.
std::string reportFrame(const Parcel &parcel, const Legend &legend);
/// Each layer has one row: that of this pixel.
std::string reportProbe(const Frame &frame, int x, int y,
                        std::span<const Layer> layers);

/// How something went that the page asked for.
std::string reportNotice(const Result<std::string> &outcome);
/// Why its frame could not be drawn.
std::string reportFailure(const Status &status);

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_REPORTS_H
