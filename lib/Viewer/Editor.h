// The thread that watches a program's files, and compiles each edit while the
// old program runs on.

#ifndef PHASEC_LIB_VIEWER_EDITOR_H
#define PHASEC_LIB_VIEWER_EDITOR_H

#include "Edit.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace phasec::viewer {

/// How the newest edit stands.
struct EditState {
  enum class Phase : uint8_t {
    /// The program that runs is the newest.
    Current,
    Compiling,
    Failed,
    /// It would drop trained tensors, and waits for an answer.
    Asking,
    Declined,
    /// It waits for the device.
    Ready
  };
  Phase phase = Phase::Current;
  uint32_t number = 0;
  /// The text and the consts that were asked for.
  frontend::Sources sources;
  std::map<std::string, std::string> constants;
  std::string problem;
  std::vector<std::string> lost;
};

class Editor {
public:
  /// Watches `path` and its imports, unless it is empty. `notify` is called on
  /// any thread when there is news.
  Editor(Basis basis, std::string path, const runtime::Device &device,
         std::function<void()> notify);

  /// The main file of a program, if it is still there with the same text. So a
  /// model cannot make the viewer show a file that it does not itself hold.
  static std::string findOwnSource(const frontend::Sources &sources);

  const std::string &watched() const { return path; }
  /// The state, if that has changed since this was last called.
  std::optional<EditState> takeNews();

  /// Ignores a name that the program does not declare.
  void setConstant(const std::string &name, std::optional<std::string> value);
  void answer(uint32_t number, bool accepts);

  /// Gives the edit that is `Ready` to `apply`, which gives the new basis.
  Status deliver(const std::function<Result<Basis>(const Edit &)> &apply);

private:
  using Lock = std::unique_lock<std::mutex>;

  void run(const std::stop_token &stop);
  void readFiles(Lock &lock);
  void compile(Lock &lock);
  void enter(EditState::Phase phase, std::string problem = "");

  const std::string path;
  const runtime::Device &device;
  std::function<void()> notify;

  std::mutex mutex;
  std::condition_variable_any wake;
  Basis basis;
  EditState state;
  std::optional<Edit> edit;
  /// What the files' times and sizes were when they were last read.
  std::vector<int64_t> stamps;
  /// Why they could not be, if so.
  Status reading;
  bool hasNews = true, isDue = false;
  std::jthread thread;
};

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_EDITOR_H
