// Launches a kernel's passes on memory that PyTorch or JAX owns, and decides
// when a pass can use the f16 copies of the weights that an earlier one made.

#include "Runner.h"

#include <nanobind/stl/tuple.h>

using namespace phasec;
using namespace phasec::python;

namespace {

/// Where a program finds its memory, in a list of addresses.
struct Route {
  size_t program;
  /// The position of each argument and result.
  std::vector<size_t> rows;
  /// For each tensor: its buffer, its position, and an offset in bytes.
  std::vector<std::tuple<uint32_t, size_t, size_t>> tensors;
};

/// A number that the caller never gives to anything else. Zero is nobody's.
using Token = uint64_t;

/// Equal modules share one set of copies, and a write through `.data` leaves no
/// trace. So a pass makes them anew, unless it is the backward pass of the
/// `call` that made them, or they are of the same `frozen` tensors.
class Launcher {
public:
  Launcher(std::shared_ptr<Runner> runner, Route forward,
           std::optional<Route> backward)
      : runner(std::move(runner)), forwardRoute(std::move(forward)),
        backwardRoute(std::move(backward)) {}

  void forward(int64_t items, const std::vector<uintptr_t> &addresses,
               uintptr_t stream, Token call, Token frozen) {
    std::lock_guard lock(mutex);
    run(forwardRoute, items, addresses, stream,
        frozen == owner.frozen && frozen);
    owner = {call, frozen};
  }

  void backward(int64_t items, const std::vector<uintptr_t> &addresses,
                uintptr_t stream, Token call) {
    if (!backwardRoute)
      return;
    std::lock_guard lock(mutex);
    run(*backwardRoute, items, addresses, stream, call == owner.call && call);
    owner.call = call;
  }

private:
  /// A capture, and one of its streams.
  using Capture = std::pair<uint64_t, uintptr_t>;

  void run(const Route &route, int64_t items,
           const std::vector<uintptr_t> &addresses, uintptr_t stream,
           bool ownsCopies) {
    rows.clear();
    lent.clear();
    for (size_t position : route.rows)
      rows.push_back(addresses.at(position));
    for (auto [buffer, position, offset] : route.tensors)
      lent.emplace_back(buffer, addresses.at(position) + offset);
    runner->run(
        route.program, items, rows, lent,
        [&] { return mustRefresh(ownsCopies, stream); }, stream);
  }

  /// A graph may make the copies from other weights at any time. So once there
  /// is one, they last only from a pass to a later one in the same graph.
  bool mustRefresh(bool ownsCopies, uintptr_t stream) {
    std::optional<Capture> present;
    if (const runtime::CudaDevice *cuda = runner->device()->cuda)
      if (std::optional<uint64_t> id = cuda->captureId())
        present = {*id, stream};
    hasGraph |= present.has_value();
    if (ownsCopies && (!hasGraph || (present && present == madeIn)))
      return false;
    owner = {};
    madeIn = present;
    return true;
  }

  std::shared_ptr<Runner> runner;
  Route forwardRoute;
  std::optional<Route> backwardRoute;
  /// Held from making the copies to using them, which may take several turns.
  std::mutex mutex;
  struct {
    Token call = 0, frozen = 0;
  } owner;
  std::optional<Capture> madeIn;
  bool hasGraph = false;
  /// Kept so that a call allocates nothing.
  std::vector<uintptr_t> rows;
  std::vector<Runner::Lent> lent;
};

} // namespace

void python::bindLauncher(nb::module_ &module) {
  nb::class_<Route>(module, "Route")
      .def(nb::init<size_t, decltype(Route::rows), decltype(Route::tensors)>(),
           "program"_a, "rows"_a, "tensors"_a);
  nb::class_<Launcher>(module, "Launcher")
      .def(nb::init<std::shared_ptr<Runner>, Route, std::optional<Route>>(),
           "runner"_a, "forward"_a, "backward"_a)
      .def("forward", &Launcher::forward, WithoutGil())
      .def("backward", &Launcher::backward, WithoutGil());
}
