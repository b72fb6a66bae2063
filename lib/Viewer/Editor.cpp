// The thread that watches a program's files, and compiles each edit.

#include "Editor.h"

#include "phasec/Frontend/Names.h"
#include "phasec/Train/Resume.h"

#include <filesystem>

#include <sys/stat.h>

namespace phasec::viewer {

using enum EditState::Phase;

/// Looking works on network file systems too, which send no notifications.
constexpr auto lookInterval = std::chrono::milliseconds(40);
/// A text editor may save in several steps.
constexpr auto settlingTime = std::chrono::milliseconds(15);

static bool haveSameText(const frontend::Sources &a,
                         const frontend::Sources &b) {
  return a.main.text == b.main.text &&
         std::ranges::equal(a.modules, b.modules, [](auto &x, auto &y) {
           return x.first == y.first && x.second.text == y.second.text;
         });
}

/// The folder changes when a module that was missing is created.
static std::vector<int64_t> stampFiles(const std::string &main,
                                       const frontend::Sources &sources) {
  std::filesystem::path folder = std::filesystem::path(main).parent_path();
  std::vector<std::filesystem::path> paths = {main, folder / "."};
  for (const auto &[name, file] : sources.modules)
    paths.push_back(folder / (name + ".phase"));
  std::vector<int64_t> stamps;
  for (const std::filesystem::path &path : paths) {
    struct stat facts = {};
    stat(path.c_str(), &facts);
    stamps.insert(stamps.end(), {int64_t(facts.st_ino), facts.st_size,
                                 facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec});
  }
  return stamps;
}

std::string Editor::findOwnSource(const frontend::Sources &sources) {
  const std::string &path = sources.main.path;
  std::error_code absent;
  if (!path.ends_with(".phase") ||
      !std::filesystem::is_regular_file(path, absent))
    return "";
  auto found = train::toResult(frontend::loadSources(path));
  return found.ok() && haveSameText(*found, sources) ? path : "";
}

Editor::Editor(Basis first, std::string path, const runtime::Device &device,
               std::function<void()> notify)
    : path(std::move(path)), device(device), notify(std::move(notify)),
      basis(std::move(first)), state{.sources = basis.program.sources,
                                     .constants = basis.program.constants},
      thread([this](const std::stop_token &stop) { run(stop); }) {}

void Editor::enter(EditState::Phase phase, std::string problem) {
  state.phase = phase;
  state.problem = std::move(problem);
  if (phase != Asking && phase != Ready)
    edit.reset();
  state.lost = edit ? edit->lost : std::vector<std::string>();
  hasNews = true;
  notify();
}

std::optional<EditState> Editor::takeNews() {
  Lock lock(mutex);
  return std::exchange(hasNews, false) ? std::optional(state) : std::nullopt;
}

void Editor::setConstant(const std::string &name,
                         std::optional<std::string> value) {
  Lock lock(mutex);
  if (!value)
    state.constants.erase(name);
  else if (frontend::declares(state.sources, name))
    state.constants[name] = std::move(*value);
  isDue = true;
  wake.notify_one();
}

void Editor::answer(uint32_t number, bool accepts) {
  Lock lock(mutex);
  if (state.phase != Asking || number != state.number || isDue)
    return;
  if (accepts)
    return enter(Ready);
  state.constants = basis.program.constants;
  enter(haveSameText(state.sources, basis.program.sources) ? Current
                                                           : Declined);
}

Status
Editor::deliver(const std::function<Result<Basis>(const Edit &)> &apply) {
  Lock lock(mutex);
  if (state.phase != Ready)
    return error("no edit is ready");
  Result<Basis> next = apply(*edit);
  if (next.ok())
    basis = std::move(*next);
  enter(next.ok() ? Current : Failed, next.message());
  return next.status();
}

/// The lock is released around each use of the disk, which may be slow.
void Editor::readFiles(Lock &lock) {
  lock.unlock();
  // Only this thread changes the sources.
  std::vector<int64_t> now = stampFiles(path, state.sources);
  std::optional<Result<frontend::Sources>> found;
  if (now != stamps) {
    std::this_thread::sleep_for(settlingTime);
    stamps = stampFiles(path, state.sources);
    found = train::toResult(frontend::loadSources(path));
  }
  lock.lock();
  if (!found)
    return;
  isDue |= found->message() != reading.message();
  reading = found->status();
  if (found->ok() && !haveSameText(**found, state.sources)) {
    state.sources = std::move(**found);
    isDue = true;
  }
}

void Editor::compile(Lock &lock) {
  ++state.number;
  if (!reading.ok())
    return enter(Failed, reading.message());
  std::erase_if(state.constants, [&](const auto &constant) {
    // A file that is broken for now may hide a const that it has.
    return !frontend::declares(state.sources, constant.first) &&
           train::toResult(frontend::listSignatures(state.sources)).ok();
  });
  bool hasOldText = haveSameText(state.sources, basis.program.sources);
  if (hasOldText && state.constants == basis.program.constants)
    return enter(Current);

  train::Model model = {.program = basis.program};
  if (!hasOldText)
    train::replaceProgram(
        model, {.sources = state.sources, .schedule = basis.program.schedule});
  model.program.constants = state.constants;
  enter(Compiling);
  // Nothing changes the basis until an edit is ready.
  lock.unlock();
  Result<Edit> compiled = compileEdit(basis, std::move(model.program), device);
  lock.lock();
  if (!compiled.ok())
    return enter(Failed, compiled.message());
  edit = std::move(*compiled);
  enter(edit->lost.empty() ? Ready : Asking);
}

void Editor::run(const std::stop_token &stop) {
  Lock lock(mutex);
  while (!stop.stop_requested()) {
    try {
      if (!path.empty())
        readFiles(lock);
      if (state.phase != Ready && std::exchange(isDue, false))
        compile(lock);
    } catch (const std::bad_alloc &) {
      if (!lock)
        lock.lock();
      enter(Failed, "there is not enough memory to compile the edit");
    }
    wake.wait_for(lock, stop, lookInterval,
                  [&] { return isDue && state.phase != Ready; });
  }
}

} // namespace phasec::viewer
