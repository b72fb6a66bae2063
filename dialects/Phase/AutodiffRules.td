// What autodiff asks of an op. lib/Autodiff attaches these from outside, so that
// upstream ops have rules in the same way as ours.

include "mlir/IR/OpBase.td"

def TangentRule : OpInterface<"TangentRule"> {
  let cppNamespace = "::phasec::autodiff";
  let description = "An op that has a derivative.";
  let methods = [
    InterfaceMethod<"Gives tangents to the results. It may replace the op.",
                    "::mlir::LogicalResult", "makeTangents", (ins "Tangents &":$tangents)>
  ];
}

def TransposeRule : OpInterface<"TransposeRule"> {
  let cppNamespace = "::phasec::autodiff";
  let description = "An op that can be linear in some of its operands.";
  let methods = [
    InterfaceMethod<"Whether the op is linear in `linear`, if its other terms are zero.",
                    "bool", "isLinearIn", (ins "const Dependence &":$linear)>,
    InterfaceMethod<"The values that are added or moved into the linear results.",
                    "::llvm::SmallVector<::mlir::Value>", "getTerms",
                    (ins "const Dependence &":$linear)>,
    InterfaceMethod<"Passes the cotangents of the results on to the linear operands.",
                    "void", "transpose", (ins "Transposer &":$transposer)>
  ];
}
