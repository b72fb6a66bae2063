// The variants of simt ops.

#ifndef PHASEC_SIMT_KINDS_TD
#define PHASEC_SIMT_KINDS_TD

include "mlir/IR/EnumAttr.td"

class Simt_Kind<string name, string summary, list<string> cases>
    : I32EnumAttr<name, summary, !foreach(number, !range(cases),
          I32EnumAttrCase<cases[number], number, !tolower(cases[number])>)> {
  let cppNamespace = "::phasec::simt";
}

def Simt_IndexKind : Simt_Kind<"IndexKind", "an index", ["Thread", "Block", "Blocks"]>;
def Simt_Scope : Simt_Kind<"Scope", "a group of threads", ["Subgroup", "Block"]>;
def Simt_ShuffleKind : Simt_Kind<"ShuffleKind", "a shuffle", ["Index", "Xor", "Up", "Down"]>;
def Simt_ReduceKind : Simt_Kind<"ReduceKind", "a reduction", ["Add", "Max", "UMax"]>;
def Simt_Function : Simt_Kind<"Function", "a special function",
                              ["Exp2", "Log2", "Sin", "Cos", "Sqrt", "Rsqrt", "Reciprocal"]>;

#endif // PHASEC_SIMT_KINDS_TD
