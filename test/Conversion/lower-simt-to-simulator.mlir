// RUN: phasec-opt %s --lower-simt-to-simulator | FileCheck %s --implicit-check-not=nvvm --implicit-check-not=inline_asm

// Two equal barriers have different numbers.
// CHECK-LABEL: @barriers(%arg0: !llvm.ptr)
// CHECK: %[[FIRST:.*]] = arith.constant 0
// CHECK: llvm.call @simulator.barrier.block(%arg0, %[[FIRST]])
// CHECK: %[[SECOND:.*]] = arith.constant 1
// CHECK: llvm.call @simulator.barrier.block(%arg0, %[[SECOND]])
llvm.func @barriers() attributes {simt.threads = 64 : i32} {
  simt.barrier block
  simt.barrier block
  llvm.return
}

// CHECK-LABEL: @add
// CHECK: llvm.call @simulator.approximate.sin(%arg1)
// CHECK: llvm.atomicrmw fadd {{.*}} {alignment = 8
// CHECK: llvm.atomicrmw fadd {{.*}} {alignment = 4
llvm.func @add(%to: !llvm.ptr<1>, %x: f32) attributes {simt.threads = 32 : i32} {
  %y = simt.approximate sin %x
  simt.atomic_add %to, %x, %y
  llvm.return
}

// CHECK: llvm.func @simulator.barrier.block({{.*}} attributes {convergent
// CHECK: llvm.func @simulator.approximate.sin({{.*}}memory_effects
