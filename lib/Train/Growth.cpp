// The host's side of the module `growth`: more rows for a program that asks.

#include "Growth.h"

#include "phasec/Abi/Names.h"
#include "phasec/Pipeline/Jit.h"
#include "phasec/Train/Clocks.h"

#include "llvm/Support/MathExtras.h"

using namespace phasec::runtime;

namespace phasec::train {

Status Growth::read() {
  if (!session.instance().findTensor(abi::growthRequest))
    return {};
  auto request =
      session.instance().get<std::array<int32_t, 3>>(abi::growthRequest);
  PHASEC_TRY(request.status());
  std::tie(rows, needed, expected) = std::tuple_cat(*request);
  return {};
}

frontend::Request Growth::requestWith(int32_t count) const {
  frontend::Request request = session.requestFor(model.program);
  request.constants[abi::growingRows] = std::to_string(count);
  return request;
}

std::string Growth::keyWith(int32_t count) const {
  return pipeline::Cache::key(requestWith(count), session.device().info());
}

/// All runs take their sizes from one series, and so find each other's programs
/// in the cache. Multiples of 4 can be vectorised.
static int32_t nextRows(int64_t rows, int32_t least) {
  while (rows < least)
    rows = llvm::alignTo(rows + rows / 2 + 1, 4);
  return std::min<int64_t>(rows, INT32_MAX);
}

void Growth::compile(int32_t least) {
  int32_t count = nextRows(rows, least);
  auto work = [request = requestWith(count),
               device = session.context().device] {
    return toResult(pipeline::precompile(request, *device));
  };
  next.reset();
  next = {count, keyWith(count), std::async(std::launch::async, work)};
}

void Growth::prepare() {
  if (!next && !isStuck && expected > rows)
    compile(std::max(needed, rows + 1));
}

void Growth::awaitProgram() {
  Stopwatch stopwatch;
  if (!next || next->rows != nextRows(rows, needed) ||
      next->key != keyWith(next->rows))
    compile(needed);
  next->compiled.wait();
  session.noteCompiling(stopwatch.seconds());
}

Status Growth::apply() {
  Version version = *std::exchange(next, std::nullopt);
  const Result<pipeline::CacheEntry> &entry = version.compiled.get();
  Status status = entry.ok()
                      ? session.enlarge(requestWith(version.rows), *entry)
                      : entry.status();
  isStuck = !status.ok();
  if (isStuck)
    return error("the tensors cannot grow to ", version.rows,
                 " rows: ", status.message());
  session.device().trim();
  rows = version.rows;
  model.program.constants[abi::growingRows] = std::to_string(rows);
  return supply(session.instance(), abi::growthRequest,
                std::array{rows, needed, expected});
}

} // namespace phasec::train
