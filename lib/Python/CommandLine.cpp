// The `phasec` command, alone or as one of the ranks that `torchrun` starts.

#include "Bindings.h"
#include "Main.h"
#include "phasec/Pipeline/Jit.h"
#include "phasec/Runtime/CudaDevice.h"
#include "phasec/Train/Client.h"
#include "phasec/Train/Team.h"

using namespace phasec;
using namespace phasec::python;
using runtime::Result;
using runtime::Status;

namespace {

/// Works through a `phasec._ranks.Group`. The command holds the GIL.
class TorchTeam : public train::Team {
public:
  explicit TorchTeam(nb::object given) : group(std::move(given)) {
    rank = nb::cast<int>(group.attr("rank"));
    size = nb::cast<int>(group.attr("size"));
  }

  Result<std::shared_ptr<runtime::Device>>
  join(const std::string &name) override {
    PHASEC_TRY(attempt([&] {
      ordinal = nb::cast<std::optional<int>>(group.attr("join")(name));
    }));
    if (!ordinal) {
      auto host =
          train::toResult(pipeline::openDevice(name.empty() ? "cpu" : name));
      PHASEC_TRY(host.status());
      return std::move(*host);
    }
    // PyTorch's collectives work in that context, and in its default stream.
    auto gpu = runtime::CudaDevice::attachPrimary(*ordinal);
    PHASEC_TRY(gpu.status());
    PHASEC_TRY((*gpu)->enter());
    return std::move(*gpu);
  }

  Status exchange(Exchange kind, runtime::Region region,
                  runtime::DataType type) override {
    return attempt([&] {
      nb::object &prepared = exchanges[{kind, region.address}];
      if (!prepared) {
        constexpr std::array names = {"sum", "max", "sum_shards",
                                      "gather_shards", "broadcast"};
        nb::ndarray<nb::pytorch, uint8_t> bytes(
            region.address, {region.bytes}, {}, {}, nb::dtype<uint8_t>(),
            ordinal ? nb::device::cuda::value : nb::device::cpu::value,
            ordinal.value_or(0));
        prepared = group.attr("prepare")(
            names[int(kind)], nb::cast(bytes, nb::rv_policy::reference),
            dtypeOf(type));
      }
      prepared();
    });
  }

  Status agree(std::span<double> values) override {
    if (size == 1)
      return {};
    return attempt([&] {
      std::ranges::copy(nb::cast<std::vector<double>>(group.attr("agree")(
                            std::vector(values.begin(), values.end()))),
                        values.begin());
    });
  }

private:
  Status attempt(const std::function<void()> &work) const {
    try {
      work();
      return {};
    } catch (const nb::python_error &problem) {
      return runtime::error("rank ", rank, " cannot go on with the others: ",
                            nb::str(problem.value()).c_str());
    }
  }

  nb::object group;
  /// Of its GPU, if it has one.
  std::optional<int> ordinal;
  std::map<std::pair<Exchange, std::byte *>, nb::object> exchanges;
};

int runWords(const std::vector<nb::bytes> &words, const nb::object &group) {
  std::vector<char *> pointers;
  pointers.reserve(words.size());
  for (const nb::bytes &word : words)
    pointers.push_back(const_cast<char *>(word.c_str()));
  std::optional<TorchTeam> team;
  if (!group.is_none())
    team.emplace(group);
  return tool::runCommandLine(pointers.size(), pointers.data(),
                              team ? &*team : nullptr);
}

} // namespace

void python::bindCommandLine(nb::module_ &module) {
  module.def("run_command_line", runWords, "words"_a, "group"_a = nb::none());
}
