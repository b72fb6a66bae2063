// The front end's entry points for the pipeline.

#include "phasec/Frontend/Lower.h"

#include "Elaborate/Elaborator.h"
#include "Locations.h"
#include "phasec/Dialect/Phase/Ops.h"

using namespace phasec;
using namespace phasec::frontend;

static void noteNumerics(mlir::ModuleOp module, const Numerics &numerics) {
  mlir::Builder builder(module);
  if (numerics.precision != Precision::F16)
    module->setAttr(phase::narrowName,
                    mlir::TypeAttr::get(numerics.precision == Precision::Bf16
                                            ? builder.getBF16Type()
                                            : builder.getF32Type()));
  if (numerics.deterministic)
    module->setAttr(phase::deterministicName, builder.getUnitAttr());
  if (numerics.checked)
    module->setAttr(phase::checkedName, builder.getUnitAttr());
}

llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
frontend::lower(const Request &request, mlir::MLIRContext &context) {
  context.loadDialect<phase::PhaseDialect>();
  mlir::OwningOpRef<mlir::ModuleOp> module =
      mlir::ModuleOp::create(toLocation({&request.sources.main}, context));
  noteNumerics(*module, request.numerics);
  if (Findings errors = elaborate(request, *module); !errors.empty())
    return toError(std::move(errors));
  return module;
}
