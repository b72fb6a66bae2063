// The phase dialect, its types and its enumerations.

#ifndef PHASEC_PHASE_BASE_TD
#define PHASEC_PHASE_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Phase_Dialect : Dialect {
  let name = "phase";
  let cppNamespace = "::phasec::phase";
  let summary = "What one item computes";
  let description = [{
    A program as the front end leaves it: specialised, inlined, and written for
    one item (a ray, a point, a tensor element). Values are scalars (`f32`,
    `i32`, `i1`, and `f16` and `bf16` for storage) and statically shaped arrays of
    them (`tensor<16x2xf32>`). Arithmetic is upstream `arith` and `math`,
    elementwise on arrays, and branches are `scf.if`.

    Every op is total. Reading outside an array or a table gives zero, writing
    outside one does nothing, and a float converts to the nearest integer that
    exists. So any op without a write may be moved, repeated or speculated.

    | Attribute of the module | Means |
    |---|---|
    | `phase.narrow` | The type of a GPU's product operands and copies: `f16` if absent, `bf16` or `f32` |
    | `phase.deterministic` | No sum may depend on the order in which items run |
    | `phase.checked` | Kernels note where a NaN or an infinity arises |
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect"];
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
}

class Phase_Handle<string name, string typeMnemonic>
    : TypeDef<Phase_Dialect, name> {
  let mnemonic = typeMnemonic;
  let parameters = (ins "::mlir::RankedTensorType":$contents);
  let hasCustomAssemblyFormat = 1;
}

def Phase_TableType : Phase_Handle<"Table", "table"> {
  let summary = "read-only view of a tensor";
  let description = [{
    `!phase.table<64x32xf32>` is the tensor as it was when the kernel began.
  }];
}

def Phase_SinkType : Phase_Handle<"Sink", "sink"> {
  let summary = "write-only view of a tensor";
  let description = [{
    `!phase.sink<64x32xf32>` takes writes that later kernels see. A parameter's
    gradient is a sink that is only added to.
  }];
}

def Phase_Role : I32EnumAttr<"Role", "what a tensor is for", [
    I32EnumAttrCase<"Param", 0, "param">,
    I32EnumAttrCase<"State", 1, "state">,
    I32EnumAttrCase<"Extern", 2, "extern">,
    I32EnumAttrCase<"Derived", 3, "derived">,
    I32EnumAttrCase<"Scratch", 4, "scratch">,
    I32EnumAttrCase<"Argument", 5, "argument">,
    I32EnumAttrCase<"Result", 6, "result">]> {
  let cppNamespace = "::phasec::phase";
}

def Phase_Combine : I32EnumAttr<"Combine", "how a write meets the old value", [
    I32EnumAttrCase<"Set", 0, "set">,
    I32EnumAttrCase<"Add", 1, "add">,
    I32EnumAttrCase<"Max", 2, "max">,
    I32EnumAttrCase<"Append", 3, "append">]> {
  let cppNamespace = "::phasec::phase";
}

def Phase_Occasion : I32EnumAttr<"Occasion", "why a message is shown", [
    I32EnumAttrCase<"Print", 0, "print">,
    I32EnumAttrCase<"Assert", 1, "assert">,
    I32EnumAttrCase<"NonFinite", 2, "non_finite">]> {
  let cppNamespace = "::phasec::phase";
}

def Phase_Scalar : AnyTypeOf<[F32, F16, BF16, I32, I1]>;
def Phase_Array : StaticShapeTensorOf<[F32, F16, BF16, I32, I1]>;
def Phase_Value : AnyTypeOf<[Phase_Scalar, Phase_Array], "scalar or array">;
def Phase_Vector : Type<And<[StaticShapeTensorOf<[F32]>.predicate,
                             HasAnyRankOfPred<[1]>]>,
                        "one-dimensional f32 array", "::mlir::RankedTensorType">;

class Phase_Op<string mnemonic, list<Trait> traits = []>
    : Op<Phase_Dialect, mnemonic, traits>;

#endif // PHASEC_PHASE_BASE_TD
