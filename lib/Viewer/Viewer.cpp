// The viewer itself: it grants the pages' wishes, and shares out the device.

#include "phasec/Viewer/Viewer.h"

#include "Editor.h"
#include "Mailbox.h"
#include "PathFile.h"
#include "Reports.h"
#include "Running.h"
#include "Spectator.h"

namespace phasec::viewer {
namespace {

/// Long enough for a page to be loaded again.
constexpr auto absenceAllowed = std::chrono::seconds(3);
/// Tensors that have not changed for this long are no longer being trained.
constexpr auto learningLapse = std::chrono::seconds(1);
constexpr size_t mostMeasurements = 1024;

class LiveViewer final : public Viewer {
public:
  LiveViewer(Settings settings, PathFile pathFile,
             std::unique_ptr<Server> server)
      : settings(std::move(settings)), pathFile(std::move(pathFile)),
        server(std::move(server)), encoder(*this->server) {}

  std::string url() const override { return server->url(); }
  void keepPhotos(const scene::Dataset &views) override {
    stage.photos = reducePhotos(views);
  }
  Status show(Subject subject) override;
  void withdraw() override;

  bool poll() override;
  void work() override;
  void wait() override { mailbox.waitUntil(wakesAt); }

  void noteChange() override {
    ++stage.version;
    changedAt = Clock::now();
  }
  void plot(const Measurement &measurement) override;
  void noteEnd(const std::string &path) override {
    output = path;
    changedAt = {};
    setPaused(false);
  }

  bool isWatched() const override {
    return !pages.empty() || Clock::now() < leftAt + absenceAllowed;
  }
  bool isPaused() const override { return paused; }

private:
  struct Page {
    Spectator spectator;
    std::optional<scene::Spot> probe;
    /// When the device is next needed for a frame, and last was.
    std::optional<Clock::time_point> dueAt;
    Clock::time_point servedAt;
  };

  void grant(ClientId client, wish::Join) {
    pages.emplace(client, Page{Spectator(client, encoder)});
    greet(client);
  }
  void grant(ClientId client, wish::Leave) {
    if (pages.erase(client))
      leftAt = Clock::now();
  }
  void grant(ClientId client, Look look) {
    pages.at(client).spectator.look(std::move(look));
  }
  void grant(ClientId client, wish::Hide) { pages.at(client).spectator.hide(); }
  void grant(ClientId client, wish::Seen seen) {
    pages.at(client).spectator.noteSeen(seen.at);
  }
  void grant(ClientId client, wish::Probe probe) {
    pages.at(client).probe = probe.spot;
  }
  void grant(ClientId, wish::Pause pause) {
    setPaused(pause.isPaused && trains() && !output);
  }
  void grant(ClientId, wish::Save) {
    wantsSave = bool(running->subject().save);
  }
  void grant(ClientId, wish::SetConstant constant) {
    editor->setConstant(constant.name, std::move(constant.value));
  }
  void grant(ClientId, wish::Answer answer) {
    editor->answer(answer.edit, answer.accepts);
  }
  void grant(ClientId client, const wish::SavePath &path) {
    server->sendText(client, reportNotice(pathFile.save(path.text)));
  }

  bool trains() const { return running->subject().use == Subject::Use::Trains; }
  void greet(ClientId client);
  void broadcast(const std::string &text);
  void setPaused(bool isPaused);
  std::string describeKernel();
  void readEditor();
  void takeProgram();
  void applyEdit();
  Status measureOverhead(const Frame &frame);
  Status serve(ClientId client, Page &page);

  // Each thread ends before what it uses.
  Settings settings;
  PathFile pathFile;

  Mailbox mailbox;
  std::unique_ptr<Server> server;
  Encoder encoder;
  std::optional<Running> running;
  std::optional<Editor> editor;

  std::map<ClientId, Page> pages;
  Stage stage;
  /// The version that the kernel's own copies of tensors were made from.
  uint64_t followed = 0;
  /// Until `busyUntil`, the device is training's.
  Clock::time_point busyUntil, wakesAt, changedAt, leftAt, overheadLapsesAt;

  std::string editReport;
  bool hasEdit = false;
  /// Every `stride`th of them, so that a long run's plot stays small.
  std::vector<Measurement> history;
  size_t measured = 0, stride = 1;
  bool hasStarted = false, paused = false, wantsSave = false;
  std::optional<std::string> output;
};

Status LiveViewer::show(Subject subject) {
  withdraw();
  const runtime::Device &device = subject.instance.device();
  running.emplace(std::move(subject), settings.kernel);
  if (Status status = running->start(); !status.ok()) {
    withdraw();
    return status;
  }
  takeProgram();
  stage.transform = running->subject().model.scene.transform;
  if (settings.source.empty())
    settings.source = Editor::findOwnSource(running->basis().program.sources);
  editor.emplace(running->basis(), settings.source, device,
                 [this] { mailbox.ring(); });
  readEditor();
  for (const auto &[client, page] : pages)
    greet(client);
  if (!std::exchange(hasStarted, true))
    server->start(mailbox);
  return {};
}

void LiveViewer::withdraw() {
  editor.reset();
  running.reset();
  stage.canvas = nullptr;
  hasEdit = paused = wantsSave = false;
  output.reset();
}

void LiveViewer::takeProgram() {
  stage.canvas = running->canvas();
  ++stage.revision;
  overheadLapsesAt = {};
}

void LiveViewer::broadcast(const std::string &text) {
  for (const auto &[client, page] : pages)
    server->sendText(client, text);
}

void LiveViewer::setPaused(bool isPaused) {
  paused = isPaused;
  broadcast(reportTraining(paused, output));
}

std::string LiveViewer::describeKernel() {
  return reportKernel(running->kernel(),
                      stage.canvas ? stage.canvas->results()
                                   : std::span<const runtime::Buffer>(),
                      stage.revision);
}

void LiveViewer::greet(ClientId client) {
  for (const std::string &text :
       {reportScene(running->subject(), stage.photos, pathFile.path(),
                    pathFile.keyframes()),
        describeKernel(), editReport, reportTraining(paused, output),
        reportMeasurements(history)})
    server->sendText(client, text);
}

void LiveViewer::plot(const Measurement &measurement) {
  if (!pages.empty())
    broadcast(reportMeasurements({&measurement, 1}));
  if (measured++ % stride == 0)
    history.push_back(measurement);
  if (history.size() < mostMeasurements)
    return;
  for (size_t i = 1; i < mostMeasurements / 2; ++i)
    history[i] = std::move(history[2 * i]);
  history.resize(mostMeasurements / 2);
  stride *= 2;
}

/// The terminal is told too, since there may be no page to show it.
void LiveViewer::readEditor() {
  std::optional<EditState> state = editor->takeNews();
  if (!state)
    return;
  hasEdit = state->phase == EditState::Phase::Ready;
  broadcast(editReport = reportEdit(*state, editor->watched()));
  const train::Client &client = running->subject().client;
  if (state->phase == EditState::Phase::Failed)
    client.warn("the edit is not used:\n", state->problem);
  if (state->phase == EditState::Phase::Asking)
    client.note("the edit would drop the trained values of ",
                train::listed(state->lost), "; the viewer asks whether it may");
}

bool LiveViewer::poll() {
  readEditor();
  for (Mailbox::Letter &letter : mailbox.take())
    std::visit([&](auto &wish) { grant(letter.client, std::move(wish)); },
               letter.wish);
  if (paused && !isWatched())
    setPaused(false);

  Clock::time_point now = Clock::now();
  stage.thrift = Thrift::of(running->subject().instance.device().info().isCard,
                            !paused && now < changedAt + learningLapse);
  wakesAt = now + std::chrono::milliseconds(100);
  for (auto &[client, page] : pages) {
    page.dueAt = page.spectator.attend(stage);
    if (page.probe)
      page.dueAt = now;
    if (page.dueAt)
      wakesAt = std::min(wakesAt, std::max(*page.dueAt, busyUntil));
  }
  return hasEdit || wantsSave || wakesAt <= now;
}

void LiveViewer::applyEdit() {
  Status status = editor->deliver([&](const Edit &edit) -> Result<Basis> {
    PHASEC_TRY(running->apply(edit));
    return running->basis();
  });
  if (!status.ok())
    return;
  takeProgram();
  broadcast(describeKernel());
  running->subject().client.note("recompiled ",
                                 running->basis().program.sources.main.path);
}

/// The first run of a kernel is slow for reasons of its own.
Status LiveViewer::measureOverhead(const Frame &frame) {
  stage.overhead = INFINITY;
  for (int attempt = 0; attempt < 2; ++attempt) {
    Clock::time_point start = Clock::now();
    Status status = stage.canvas->probe(frame, 0).status();
    stage.overhead = std::min(stage.overhead, toSeconds(Clock::now() - start));
    PHASEC_TRY(status);
  }
  overheadLapsesAt =
      Clock::now() + toDuration(std::max(3.0, 200 * stage.overhead));
  return {};
}

Status LiveViewer::serve(ClientId client, Page &page) {
  std::optional<scene::Spot> probe = std::exchange(page.probe, std::nullopt);
  std::optional<Frame> frame = page.spectator.emptyFrame(stage);
  if (!frame)
    return {};
  if (std::exchange(followed, stage.version) != stage.version)
    PHASEC_TRY(running->follow());
  if (!probe) {
    if (Clock::now() >= overheadLapsesAt)
      PHASEC_TRY(measureOverhead(*frame));
    return page.spectator.draw(stage);
  }
  int x = std::min<int>((*probe)[0] * frame->width(), frame->width() - 1),
      y = std::min<int>((*probe)[1] * frame->height(), frame->height() - 1);
  auto layers = stage.canvas->probe(*frame, frame->itemAt(x, y));
  if (layers.ok())
    server->sendText(client, reportProbe(*frame, x, y, *layers));
  return layers.status();
}

void LiveViewer::work() {
  if (std::exchange(wantsSave, false)) {
    Result<std::string> path = running->subject().save();
    broadcast(reportNotice(path.ok() ? "Saved " + *path : path));
  }
  if (std::exchange(hasEdit, false))
    return applyEdit();

  // The pages that are due take turns.
  Clock::time_point start = Clock::now();
  auto next = std::ranges::min_element(pages, {}, [&](const auto &entry) {
    const Page &page = entry.second;
    return page.dueAt && *page.dueAt <= start ? page.servedAt : start;
  });
  if (start < busyUntil || next == pages.end() || !next->second.dueAt ||
      *next->second.dueAt > start)
    return;
  auto &[client, page] = *next;
  Status status;
  try {
    status = serve(client, page);
  } catch (const std::bad_alloc &) {
    status = error("a frame does not fit in memory");
  }
  if (!status.ok()) {
    page.spectator.hide();
    server->sendText(client, reportFailure(status));
  }
  page.dueAt.reset();
  page.servedAt = Clock::now();
  busyUntil =
      start + toDuration(toSeconds(page.servedAt - start) / stage.thrift.share);
}

} // namespace

Result<std::unique_ptr<Viewer>> Viewer::create(Settings settings) {
  PathFile pathFile(settings.pathFile, settings.overwrites);
  PHASEC_TRY(pathFile.open());
  auto server = Server::bind(
      settings.host.empty() ? "127.0.0.1" : settings.host, settings.port);
  PHASEC_TRY(server.status());
  return std::unique_ptr<Viewer>(std::make_unique<LiveViewer>(
      std::move(settings), std::move(pathFile), std::move(*server)));
}

} // namespace phasec::viewer
