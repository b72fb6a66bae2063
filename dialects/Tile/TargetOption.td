// The option of passes that ask what the machine can do.

include "mlir/Pass/PassBase.td"

def TargetOption : Option<"target", "target", "::phasec::TargetInfo", "::phasec::TargetInfo()",
                          "The machine, as `--target` spells it">;
