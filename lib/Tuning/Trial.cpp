// Checks and times a program's launches, and variants in their places.

#include "Trial.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <chrono>
#include <set>

using namespace phasec;
using namespace phasec::tuning;
using runtime::Result;
using runtime::Status;
using runtime::Step;

/// Schedules differ in the order of their sums, and so in what rounds to `f16`.
static constexpr double scheduleTolerance = 2e-2;

double tuning::lowerQuartile(std::vector<double> times) {
  auto quartile = times.begin() + (times.size() - 1) / 4;
  std::ranges::nth_element(times, quartile);
  return *quartile;
}

static Status repeatRounds(double seconds, llvm::function_ref<Status()> round) {
  using Clock = std::chrono::steady_clock;
  auto end = Clock::now() + std::chrono::duration<double>(seconds);
  for (int done = 0; done < 3 || (done < 11 && Clock::now() < end); ++done)
    PHASEC_TRY(round());
  return {};
}

Result<Trial> Trial::create(runtime::Instance &instance,
                            const std::string &program,
                            const runtime::Call *call) {
  Trial trial;
  trial.instance = &instance;
  trial.program = instance.findProgram(program);
  trial.call = call;
  trial.commands = instance.bind(*trial.program, call);
  PHASEC_TRY(instance.refresh());

  std::set<std::byte *> written;
  for (const runtime::Command &command : trial.commands)
    for (TypedRegion each : trial.writtenBy(command))
      written.insert(each.region.address);
  std::vector<TypedRegion> lasting;
  for (const runtime::Buffer &buffer : instance.plan().buffers)
    if (buffer.role < runtime::Role::Scratch &&
        written.contains(instance.regionOf(buffer).address))
      lasting.push_back({instance.regionOf(buffer), buffer.type});
  runtime::Device &device = instance.device();
  PHASEC_TRY(trial.start.take(device, lasting));

  if (device.info().isCard) {
    Result<runtime::Memory> ballast = device.allocate(256 << 20);
    PHASEC_TRY(ballast.status());
    trial.ballast = std::move(*ballast);
  }
  return trial;
}

std::vector<TypedRegion> Trial::writtenBy(const runtime::Command &command,
                                          bool onlyEnds) const {
  const runtime::Plan &plan = instance->plan();
  std::vector<TypedRegion> written;
  auto add = [&](runtime::Region region, const runtime::Buffer &buffer) {
    if (!onlyEnds || buffer.role == runtime::Role::State ||
        buffer.role == runtime::Role::Result)
      written.push_back({region, buffer.type});
  };
  if (command.step.kind == Step::Kind::Clear)
    add(command.regions[0], plan.buffers[command.step.index]);
  else
    for (auto [parameter, region] : llvm::zip_equal(
             plan.kernels[command.step.index].parameters, command.regions))
      if (parameter.access != runtime::Access::Read)
        add(region, plan.buffers[parameter.buffer]);
  return written;
}

/// Clearing the ballast pushes the last run's data out of a GPU's cache, and
/// keeps it busy while the host queues the next.
Status Trial::prepareToTime() {
  PHASEC_TRY(rewind());
  return ballast.region().bytes ? instance->device().clear(ballast.region())
                                : Status();
}

Status Trial::run() {
  PHASEC_TRY(rewind());
  return call ? instance->run(*call) : instance->run(program->name);
}

Result<double> Trial::timeWhole(double seconds) {
  std::vector<double> times;
  PHASEC_TRY(repeatRounds(seconds, [&]() -> Status {
    PHASEC_TRY(prepareToTime());
    Result<double> milliseconds = instance->device().time([&] {
      return call ? instance->run(*call) : instance->run(program->name);
    });
    PHASEC_TRY(milliseconds.status());
    times.push_back(1000 * *milliseconds);
    return {};
  }));
  return lowerQuartile(std::move(times));
}

Status Trial::launch(const runtime::Command &command, Variant *variant) {
  if (!variant)
    return instance->execute(command);
  // A kernel takes its tensors in the order of their first use, which depends
  // on its schedule.
  const runtime::Plan &plan = instance->plan();
  const auto &own = plan.kernels[command.step.index].parameters;
  std::vector<runtime::Region> regions;
  for (auto [buffer, access] : variant->compiled.plan.kernels[0].parameters) {
    auto found = std::ranges::find(own, buffer, &runtime::Parameter::buffer);
    regions.push_back(found == own.end()
                          ? instance->regionOf(plan.buffers[buffer])
                          : command.regions[found - own.begin()]);
  }
  return variant->code->launch(
      {{Step::Kind::Launch, 0}, std::move(regions), command.items});
}

static bool isLaunchOf(const runtime::Command &command,
                       const Variant &variant) {
  return command.step.kind == Step::Kind::Launch &&
         variant.kernel == command.step.index;
}

static std::vector<Variant *>
variantsOf(const runtime::Command &command,
           llvm::MutableArrayRef<Variant> variants) {
  std::vector<Variant *> found;
  for (Variant &variant : variants)
    if (variant.code && isLaunchOf(command, variant))
      found.push_back(&variant);
  return found;
}

/// Scratch can hold the same thing in several ways: rows of `f16` have units
/// that the schedule chooses, and a list has its items in any order.
static bool writesScratch(const runtime::Plan &plan, uint32_t kernel) {
  return llvm::any_of(plan.kernels[kernel].parameters, [&](auto parameter) {
    return parameter.access != runtime::Access::Read &&
           plan.buffers[parameter.buffer].role == runtime::Role::Scratch;
  });
}

static std::string faultOf(const Result<Excerpt> &actual,
                           const Excerpt &expected, const Excerpt &before) {
  if (!actual.ok())
    return actual.message();
  double distance = actual->distance(expected, before);
  return distance > scheduleTolerance
             ? llvm::formatv("its results differ by {0:e1}", distance).str()
             : "";
}

Status Trial::check(llvm::MutableArrayRef<Variant> variants) {
  PHASEC_TRY(checkLaunches(variants));
  PHASEC_TRY(checkEnds(variants));
  for (Variant &variant : variants)
    if (!variant.fault.empty())
      variant.code = nullptr;
  return {};
}

Status Trial::checkEnds(llvm::MutableArrayRef<Variant> variants) {
  auto isDoubtful = [](const Variant &variant) {
    return variant.code && !variant.fault.empty();
  };
  if (llvm::none_of(variants, isDoubtful))
    return {};
  runtime::Device &device = instance->device();
  std::vector<TypedRegion> ends;
  for (const runtime::Command &command : commands)
    llvm::append_range(ends, writtenBy(command, /*onlyEnds=*/true));
  auto outcomeOf = [&](Variant *variant) -> Result<Excerpt> {
    PHASEC_TRY(rewind());
    for (const runtime::Command &command : commands)
      PHASEC_TRY(launch(command, variant && isLaunchOf(command, *variant)
                                     ? variant
                                     : nullptr));
    return Excerpt::take(device, ends);
  };
  PHASEC_TRY(rewind());
  Result<Excerpt> before = Excerpt::take(device, ends);
  PHASEC_TRY(before.status());
  Result<Excerpt> expected = outcomeOf(nullptr);
  PHASEC_TRY(expected.status());
  for (Variant &variant : variants)
    if (isDoubtful(variant))
      variant.fault = faultOf(outcomeOf(&variant), *expected, *before);
  return device.synchronize();
}

Status Trial::checkLaunches(llvm::MutableArrayRef<Variant> variants) {
  runtime::Device &device = instance->device();
  PHASEC_TRY(rewind());
  for (const runtime::Command &command : commands) {
    std::vector<Variant *> rivals = variantsOf(command, variants);
    if (rivals.empty()) {
      PHASEC_TRY(instance->execute(command));
      continue;
    }
    std::vector<TypedRegion> written = writtenBy(command);
    Snapshot earlier;
    PHASEC_TRY(earlier.take(device, written));
    auto outcomeOf = [&](Variant *variant) -> Result<Excerpt> {
      PHASEC_TRY(earlier.restore(device));
      PHASEC_TRY(launch(command, variant));
      return Excerpt::take(device, written);
    };
    Result<Excerpt> before = Excerpt::take(device, written);
    PHASEC_TRY(before.status());
    Result<Excerpt> expected = outcomeOf(nullptr);
    PHASEC_TRY(expected.status());

    for (Variant *variant : rivals) {
      Result<Excerpt> actual = outcomeOf(variant);
      variant->fault = faultOf(actual, *expected, *before);
      if (variant->fault.empty() ||
          (actual.ok() && writesScratch(instance->plan(), variant->kernel)))
        continue;
      variant->code = nullptr;
      // After some faults, a GPU runs nothing more.
      PHASEC_TRY(device.synchronize());
    }
    PHASEC_TRY(outcomeOf(nullptr).status());
  }
  return {};
}

Result<std::vector<std::vector<double>>>
Trial::time(llvm::MutableArrayRef<Variant> variants, double seconds) {
  runtime::Device &device = instance->device();
  // Each pass over the program takes the next variant of every launch.
  std::vector<std::vector<Variant *>> turns;
  size_t passes = 0;
  for (const runtime::Command &command : commands) {
    turns.push_back(variantsOf(command, variants));
    turns.back().push_back(nullptr);
    passes = std::max(passes, turns.back().size());
  }
  auto turnOf = [&](size_t command, size_t pass) {
    return turns[command][pass % turns[command].size()];
  };

  std::vector<std::vector<double>> own(instance->plan().kernels.size());
  PHASEC_TRY(repeatRounds(seconds, [&]() -> Status {
    for (size_t pass = 0; pass < passes; ++pass) {
      PHASEC_TRY(prepareToTime());
      PHASEC_TRY(device.stamp());
      for (auto [index, command] : llvm::enumerate(commands)) {
        PHASEC_TRY(launch(command, turnOf(index, pass)));
        PHASEC_TRY(device.stamp());
      }
    }
    Result<std::vector<double>> stamps = device.takeStamps();
    PHASEC_TRY(stamps.status());
    for (size_t pass = 0; pass < passes; ++pass) {
      const double *stamp = &(*stamps)[pass * (commands.size() + 1)];
      for (auto [index, command] : llvm::enumerate(commands)) {
        double microseconds = 1000 * (stamp[index + 1] - stamp[index]);
        if (Variant *variant = turnOf(index, pass))
          variant->microseconds.push_back(microseconds);
        else if (command.step.kind == Step::Kind::Launch)
          own[command.step.index].push_back(microseconds);
      }
    }
    return {};
  }));
  return own;
}
