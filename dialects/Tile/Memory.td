// Where a buffer can lie.

#ifndef PHASEC_TILE_MEMORY_TD
#define PHASEC_TILE_MEMORY_TD

include "mlir/IR/EnumAttr.td"

def Tile_Memory : I32EnumAttr<"Memory", "where a buffer lies", [
    I32EnumAttrCase<"Registers", 0, "registers">,
    I32EnumAttrCase<"Shared", 1, "shared">,
    I32EnumAttrCase<"Stack", 2, "stack">,
    I32EnumAttrCase<"Tensor", 3, "tensor">]> {
  let cppNamespace = "::phasec::tile";
  let genSpecializedAttr = 0;
}

#endif // PHASEC_TILE_MEMORY_TD
