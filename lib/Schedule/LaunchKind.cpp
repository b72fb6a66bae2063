// Keeps a launch's kind in an attribute.

#include "phasec/Schedule/LaunchKind.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;
using namespace phasec;
using schedule::LaunchKind;

static constexpr StringLiteral kindName = "stage";

static constexpr std::array<StringLiteral, 7> kindNames{
    "", "fused", "items", "samples", "report", "sort", "narrow"};

StringRef schedule::nameOf(LaunchKind kind) {
  return kindNames[llvm::to_underlying(kind)];
}

LaunchKind schedule::kindOf(Operation *kernel) {
  auto name = kernel->getAttrOfType<StringAttr>(kindName);
  const auto *found = llvm::find(kindNames, name ? name.getValue() : "");
  return found == kindNames.end() ? LaunchKind::Whole
                                  : LaunchKind(found - kindNames.begin());
}

void schedule::setKind(Operation *kernel, LaunchKind kind) {
  if (kind != LaunchKind::Whole)
    kernel->setAttr(kindName,
                    StringAttr::get(kernel->getContext(), nameOf(kind)));
}
