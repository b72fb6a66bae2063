// RUN: phasec-opt %s --structure-branches | FileCheck %s --implicit-check-not=br

// Threads that leave the loop at different times meet again before the barrier.
// CHECK-LABEL: @search
// CHECK: scf.while
// CHECK:   scf.if
// CHECK:     llvm.store
// CHECK:   scf.condition
// CHECK: }{{$}}
// CHECK-NEXT: simt.barrier subgroup
// CHECK-NEXT: llvm.return
llvm.func @search(%flag: !llvm.ptr<1>) {
  llvm.br ^header
^header:
  %goes_on = llvm.load %flag : !llvm.ptr<1> -> i1
  llvm.cond_br %goes_on, ^body, ^exit
^body:
  llvm.store %goes_on, %flag : i1, !llvm.ptr<1>
  llvm.br ^header
^unreachable:
  llvm.br ^exit
^exit:
  simt.barrier subgroup
  llvm.return
}
