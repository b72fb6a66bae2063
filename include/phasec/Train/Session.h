// A model on a device, compiled for one entry point.

#ifndef PHASEC_TRAIN_SESSION_H
#define PHASEC_TRAIN_SESSION_H

#include "phasec/Pipeline/Cache.h"
#include "phasec/Train/Externs.h"
#include "phasec/Train/Model.h"
#include "phasec/Train/Team.h"

namespace phasec::train {

/// Where models run, and what they are given there. All that shares a device is
/// used from one thread at a time.
struct Context {
  std::shared_ptr<runtime::Device> device;
  Client client;
  uint32_t seed = 0;
  /// Absent if the caller writes them all itself.
  std::optional<Externs> externs = Externs();
  /// Whether a resumed model may lose tensors that its program no longer has.
  bool mayDrop = false;
  /// If several processes train the model. It outlives the context.
  Team *team = nullptr;

  /// Whether this process is the one that saves.
  bool leads() const { return !team || team->rank == 0; }
  /// The seed by which a step's items are chosen.
  uint32_t itemSeed() const {
    return team && team->ownBatches ? seed + 0x9e3779b1 * team->rank : seed;
  }
};

/// Gives source the sizes that suit the device. A model keeps its own.
void fitToDevice(Model &model, const runtime::Device &device);

/// Sets a tensor, unless the program has no use for it and lacks it.
template <typename T>
Status supply(runtime::Instance &instance, std::string_view name,
              const T &value) {
  if (!instance.findTensor(name))
    return {};
  return instance.write(name, std::as_bytes(std::span(&value, 1)));
}

class Session {
public:
  explicit Session(Context context) : given(std::move(context)) {}

  /// What an entry's feed needs.
  struct Feeding {
    std::map<std::string, std::string> constants;
    /// Writes its tensors, which initial values may read.
    std::function<Status(runtime::Instance &)> fill;
  };
  /// Compiles, and gives the tensors the model's values or their initial ones.
  /// If that succeeds, the model keeps no copy.
  Status start(Model &model, const frontend::Entry &entry,
               const Feeding &feeding = {});
  /// Instead of `start`: compiles a kernel that reads the params and states of
  /// another instance of the model where they are. That must outlive this.
  Status borrow(runtime::Instance &owner, const Model &model,
                const frontend::Entry &kernel);
  /// Catches up with what a lender has learned. It does not wait.
  Status follow();

  /// What the started entry is compiled from, for another version of the
  /// program.
  frontend::Request requestFor(const frontend::Request &program) const;
  /// Goes on with such a version, whose tensors may have more rows. The
  /// instance stays at its address, and after a failure it is as it was.
  Status enlarge(const frontend::Request &request,
                 const pipeline::CacheEntry &entry);
  /// Counts time for which the caller waited for a compiler.
  void noteCompiling(double seconds) { compiling += seconds; }

  const Context &context() const { return given; }
  const Client &client() const { return given.client; }
  runtime::Device &device() const { return *given.device; }
  runtime::Instance &instance() { return *running; }
  /// What the instance was compiled from.
  const frontend::Request &request() const { return compiled; }
  double compileSeconds() const { return compiling; }

private:
  Status compile(const Model &model, const frontend::Request &request,
                 bool (*isLent)(const runtime::Buffer &) = nullptr);

  Context given;
  std::optional<runtime::Instance> running;
  runtime::Instance *lender = nullptr;
  frontend::Request compiled;
  /// Those that `start` added to the model's.
  std::map<std::string, std::string> feedConstants;
  double compiling = 0;
};

} // namespace phasec::train

#endif // PHASEC_TRAIN_SESSION_H
