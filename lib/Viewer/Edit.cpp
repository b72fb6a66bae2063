// Compiling another version of a program that is running.

#include "Edit.h"

#include "phasec/Pipeline/Jit.h"
#include "phasec/Train/Entries.h"
#include "phasec/Train/Painter.h"
#include "phasec/Train/Resume.h"

#include <future>

namespace phasec::viewer {

static Result<Edit::Part> compilePart(frontend::Request request,
                                      const runtime::Device &device) {
  auto compiled = train::toResult(pipeline::precompile(request, device));
  PHASEC_TRY(compiled.status());
  return Edit::Part{std::move(request), std::move(*compiled)};
}

/// Its "@init" leaves alone the tensors that carry over, and may read them.
static Result<Edit::Part> compileKeeper(const Basis &basis,
                                        frontend::Request request,
                                        const runtime::Device &device) {
  for (const auto &[name, array] : basis.tensors)
    request.loaded.insert(name);
  Result<Edit::Part> part = compilePart(request, device);
  PHASEC_TRY(part.status());
  // Only now is it known which have kept their name and changed their shape.
  for (const runtime::Buffer &buffer : part->compiled.plan.buffers)
    if (auto old = basis.tensors.find(buffer.name);
        isSaved(buffer) && old != basis.tensors.end() &&
        !model::fits(old->second, buffer))
      request.loaded.erase(buffer.name);
  if (request.loaded == part->request.loaded)
    return part;
  return compilePart(std::move(request), device);
}

static Result<Edit> findKernel(const Basis &basis, frontend::Request program) {
  Edit edit = {std::move(program)};
  // This reports the errors of syntax.
  PHASEC_TRY(
      train::toResult(frontend::listSignatures(edit.program.sources)).status());
  auto kernel = train::findViewKernel({.program = edit.program}, basis.kernel);
  if (kernel.ok())
    edit.kernel = *kernel;
  else if (basis.use != Subject::Use::Trains)
    return kernel.status();
  return edit;
}

static frontend::Request viewRequest(const Edit &edit) {
  frontend::Request request = edit.program;
  request.entries = {train::viewEntry(*edit.kernel)};
  return request;
}

static frontend::Request stepRequest(const Basis &basis, const Edit &edit) {
  frontend::Request request = edit.program;
  request.entries = basis.entries;
  for (const auto &[name, value] : basis.feedConstants)
    request.constants[name] = value;
  return request;
}

static Status addBorrower(Edit &edit, const runtime::Device &device) {
  if (!edit.kernel)
    return {};
  Result<Edit::Part> borrower = compilePart(viewRequest(edit), device);
  if (borrower.ok())
    edit.borrower = std::move(*borrower);
  return borrower.status();
}

Result<Edit> compileBorrower(const Basis &basis, frontend::Request program,
                             const runtime::Device &device) {
  Result<Edit> edit = findKernel(basis, std::move(program));
  PHASEC_TRY(edit.status());
  PHASEC_TRY(addBorrower(*edit, device));
  return edit;
}

Result<Edit> compileEdit(const Basis &basis, frontend::Request program,
                         const runtime::Device &device) {
  if (basis.use == Subject::Use::Lends)
    return compileBorrower(basis, std::move(program), device);
  Result<Edit> edit = findKernel(basis, std::move(program));
  PHASEC_TRY(edit.status());

  // A step takes longer to compile, and the picture is compiled meanwhile.
  bool trains = basis.use == Subject::Use::Trains;
  frontend::Request request =
      trains ? stepRequest(basis, *edit) : viewRequest(*edit);
  std::future<Status> borrowing = std::async(std::launch::async, [&] {
    return trains ? addBorrower(*edit, device) : Status();
  });
  Result<Edit::Part> keeper = compileKeeper(basis, std::move(request), device);
  PHASEC_TRY(borrowing.get());
  PHASEC_TRY(keeper.status());
  edit->lost = train::compareTensors(basis.tensors, keeper->compiled.plan).lost;
  edit->keeper = std::move(*keeper);
  return edit;
}

} // namespace phasec::viewer
