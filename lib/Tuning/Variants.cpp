// Compiles single launches under other schedules than their program's.

#include "Variants.h"

#include "phasec/Conversion/Measure.h"
#include "phasec/Dialect/Plan/Ops.h"
#include "phasec/Pipeline/Cache.h"
#include "phasec/Pipeline/Scheduled.h"
#include "phasec/Target/Kernels.h"

#include "llvm/Support/Threading.h"

#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <thread>

using namespace phasec;
using namespace phasec::tuning;

static constexpr int lowestPriority = 19;

static llvm::Error compileVariant(Variant &variant,
                                  pipeline::Scheduled &scheduled,
                                  const frontend::Sources &sources,
                                  const runtime::Device &device) {
  mlir::ModuleOp whole = *scheduled.module;
  mlir::OwningOpRef<mlir::ModuleOp> module = whole.cloneWithoutRegions();
  auto builder =
      mlir::OpBuilder::atBlockEnd(&module->getBodyRegion().emplaceBlock());
  for (mlir::Operation &op : *whole.getBody())
    if (!isa<tile::KernelOp, plan::ProgramOp>(op))
      builder.clone(op);
  auto kernel = cast<tile::KernelOp>(builder.clone(
      **std::next(whole.getOps<tile::KernelOp>().begin(), variant.kernel)));

  std::string fault;
  mlir::ScopedDiagnosticHandler handler(
      whole.getContext(),
      [&](mlir::Diagnostic &diagnostic) { fault = diagnostic.str(); });
  if (failed(conversion::setSchedule(
          kernel, scheduled.chooser.schedules[variant.kernel].facts,
          variant.schedule, scheduled.chooser.target, kernel.getLoc())))
    return llvm::createStringError(fault);
  llvm::Expected<pipeline::Compiled> compiled = pipeline::lowerKernels(
      *module, sources, device.info().target, pipeline::optionsFor(device));
  if (!compiled)
    return compiled.takeError();
  if (llvm::Error error = target::compileKernels(compiled->bitcode, device)
                              .moveInto(variant.compiled.binaries))
    return error;
  // No program places its scratch, but only a valid plan is kept in the cache.
  runtime::Plan &plan = variant.compiled.plan = std::move(compiled->plan);
  for (const runtime::Buffer &buffer : plan.buffers)
    plan.arenaBytes = std::max(plan.arenaBytes, buffer.bytes);
  return llvm::Error::success();
}

/// That of the request with one more line in its schedule.
static std::string keyOf(const Variant &variant, frontend::Request request,
                         const runtime::Device &device) {
  request.schedule.text +=
      "\n" + std::to_string(variant.kernel) + " " + toText(variant.schedule);
  return pipeline::Cache::key(request, device.info());
}

void tuning::build(llvm::MutableArrayRef<Variant> variants,
                   const frontend::Request &request, runtime::Device &device,
                   const std::string &cacheDirectory,
                   llvm::function_ref<bool()> goesOn, bool yields) {
  pipeline::Cache cache(cacheDirectory);
  std::atomic<size_t> next = 0;
  auto work = [&] {
    if (yields)
      setpriority(PRIO_PROCESS, gettid(), lowestPriority);
    // A context serves one thread.
    std::optional<pipeline::Scheduled> scheduled;
    for (size_t i = next++; i < variants.size(); i = next++) {
      Variant &variant = variants[i];
      std::string key = keyOf(variant, request, device);
      if (std::optional<pipeline::CacheEntry> entry = cache.find(key)) {
        variant.compiled = std::move(*entry);
        continue;
      }
      if (!goesOn())
        continue;
      // The request has been compiled before.
      if (!scheduled)
        scheduled.emplace(cantFail(
            pipeline::Scheduled::create(request, device.info().target)));
      if (llvm::Error error =
              compileVariant(variant, *scheduled, request.sources, device))
        variant.fault = toString(std::move(error));
      else
        cache.insert(key, variant.compiled);
    }
  };
  size_t cores = llvm::hardware_concurrency().compute_thread_count();
  std::vector<std::jthread> threads(std::min(cores, variants.size()));
  for (std::jthread &thread : threads)
    thread = std::jthread(work);
  threads.clear();

  for (Variant &variant : variants)
    if (const auto &[plan, binaries] = variant.compiled; !binaries.empty())
      if (llvm::Error error = target::loadKernels(binaries, plan, device)
                                  .moveInto(variant.code))
        variant.fault = toString(std::move(error));
}
