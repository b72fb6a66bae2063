// The live viewer: a web page that shows a model, and recompiles it when its
// source is saved.

#ifndef PHASEC_VIEWER_VIEWER_H
#define PHASEC_VIEWER_VIEWER_H

#include "phasec/Train/Recorder.h"

namespace phasec::viewer {

using runtime::error;
using runtime::Result;
using runtime::Status;

struct Settings {
  /// The address or the name to listen on; loopback if it is empty.
  std::string host;
  /// With 0, any free one.
  std::optional<int> port;
  /// The kernel to draw; `render` if it is empty.
  std::string kernel;
  /// The main source file to watch. By default that is the one that the model
  /// was made from, if it is still there and has the same text.
  std::string source;
  /// The one file that the page may write: its camera path.
  std::string pathFile;
  /// Whether that may replace a file that the viewer did not write.
  bool overwrites = false;
};

/// A model on a device. All of it must last for as long as it is shown.
struct Subject {
  enum class Use : uint8_t {
    /// The instance draws the model. An edit replaces it.
    Draws,
    /// The instance takes training steps. An edit replaces it.
    Trains,
    /// The instance is the caller's to keep. An edit changes only the picture.
    Lends
  };
  Use use;
  /// An edit that replaces the instance replaces this one's program too.
  train::Model &model;
  runtime::Instance &instance;
  /// What the instance was compiled from.
  frontend::Request request;
  train::Client client;
  /// Absent if the instance has the values of all externs.
  std::optional<train::Externs> externs;
  /// Writes a checkpoint, and gives its path. It is empty if there is no file.
  std::function<Result<std::string>()> save;
};

/// A point of the plots.
struct Measurement {
  int64_t step = 0;
  /// Of this run, and the part of its budget that is spent; NaN if unknown.
  double seconds = NAN, spent = NAN;
  std::vector<std::pair<std::string, double>> metrics;
};

/// It has threads of its own for the network, for encoding and for compiling.
/// Its methods are for one thread at a time. Only `show`, `work`, `withdraw`
/// and the destructor use the device.
class Viewer {
public:
  /// Takes the port and checks the files, so that this can fail before any slow
  /// work.
  static Result<std::unique_ptr<Viewer>> create(Settings settings);
  virtual ~Viewer() = default;

  /// With the token.
  virtual std::string url() const = 0;
  /// Keeps the cameras, and reduced copies of the images. Call it before
  /// `show`.
  virtual void keepPhotos(const scene::Dataset &views) = 0;
  /// Starts to answer. The methods below need a subject.
  virtual Status show(Subject subject) = 0;
  /// Lets go of the subject. Open pages stay, and get the next one.
  virtual void withdraw() = 0;

  /// Reads what the pages have asked for, and tells whether `work` is due.
  virtual bool poll() = 0;
  /// Does a few milliseconds of it. A failure is shown in the page.
  virtual void work() = 0;
  /// Sleeps until `poll` may have news, or for a tenth of a second.
  virtual void wait() = 0;

  /// Says that the tensors have changed. While they keep changing, the viewer
  /// takes only a small share of the device's time.
  virtual void noteChange() = 0;
  virtual void plot(const Measurement &measurement) = 0;
  /// Says that training is over, and where the model is.
  virtual void noteEnd(const std::string &path) = 0;

  /// Whether a page is open, or was a moment ago.
  virtual bool isWatched() const = 0;
  /// Whether a page has asked training to wait. That ends when none is open.
  virtual bool isPaused() const = 0;
};

/// Serves the pages for as long as `goesOn` and the client does not stop it.
void serveWhile(Viewer &viewer, const train::Client &client,
                const std::function<bool()> &goesOn);

/// Shows a run that has been started. The recorder is null if it has no file.
Status showTraining(Viewer &viewer, train::Trainer &trainer,
                    train::Recorder *recorder);

/// Call it after each step, with what that gave, and then `sitOut` if the
/// viewer is paused. The time of neither is charged to the budget.
Status accompany(Viewer &viewer, train::Trainer &trainer, bool hasReading);
/// `Trainer::grow`, after which a viewer, if there is one, shows the new
/// tensors.
Status growTraining(Viewer *viewer, train::Trainer &trainer,
                    train::Recorder *recorder);
/// Serves the pages until the pause ends, or for at most so long.
void sitOut(Viewer &viewer, train::Trainer &trainer, double seconds = INFINITY);

} // namespace phasec::viewer

#endif // PHASEC_VIEWER_VIEWER_H
