// RUN: phasec-opt %s --narrow-storage --flatten-kernels --choose-schedules=target=sm_80 --assign-layouts \
// RUN:   --lower-kernels=target=sm_80 | FileCheck %s --check-prefix=GPU
// RUN: phasec-opt %s --flatten-kernels --choose-schedules=target=x86-64-v4 --lower-kernels \
// RUN:   | FileCheck %s --check-prefix=CPU
// RUN: phasec-opt %s --flatten-kernels --choose-schedules=target=x86-64-v3 --lower-kernels --lower-arithmetic \
// RUN:   | FileCheck %s --check-prefix=LLVM --implicit-check-not=arith. --implicit-check-not=vector.

phase.tensor param @w : tensor<16x16xf32>
phase.tensor derived @g : tensor<16x16xf32>
phase.tensor argument @x : tensor<?x16xf16> {label = "x"}
phase.tensor result @y : tensor<?x16xf32> {label = "y"}

// Nothing is stored from one layer to the next.
// GPU-LABEL: llvm.func @k0_two_layers
// GPU: simt.mma
// GPU-NOT: llvm.store
// GPU: simt.round {{.*}} {relu}
// GPU-NOT: llvm.store
// GPU: simt.mma

// CPU-LABEL: llvm.func @k0_two_layers
// CPU: math.fma {{.*}} vector<16xf32>

// LLVM: llvm.intr.fma{{.*}} vector<8xf32>
phase.kernel @"two layers" body {
^bb0(%item: i32):
  %zero = arith.constant dense<0.0> : tensor<16xf32>
  %xs = phase.table @x : !phase.table<?x16xf16>
  %half = phase.gather %xs[%item] : !phase.table<?x16xf16> -> tensor<16xf16>
  %x = arith.extf %half : tensor<16xf16> to tensor<16xf32>
  %w = phase.table @w : !phase.table<16x16xf32>
  %z = phase.linear %w, %x : !phase.table<16x16xf32>, tensor<16xf32> -> tensor<16xf32>
  %h = arith.maxnumf %z, %zero : tensor<16xf32>
  %y = phase.linear %w, %h : !phase.table<16x16xf32>, tensor<16xf32> -> tensor<16xf32>
  %ys = phase.sink @y : !phase.sink<?x16xf32>
  phase.scatter set %ys[%item], %y : !phase.sink<?x16xf32>, tensor<16xf32>
  phase.yield
}
phase.program "forward" [@"two layers"] inputs [@x] outputs [@y]

// GPU-LABEL: llvm.func @k1_gradient
// GPU: simt.barrier block
// GPU: simt.load_matrix
// GPU: simt.mma
// GPU: simt.atomic_add
phase.kernel @gradient body {
^bb0(%item: i32):
  %xs = phase.table @x : !phase.table<?x16xf16>
  %half = phase.gather %xs[%item] : !phase.table<?x16xf16> -> tensor<16xf16>
  %x = arith.extf %half : tensor<16xf16> to tensor<16xf32>
  %g = phase.sink @g : !phase.sink<16x16xf32>
  phase.outer_add %g, %x, %x : !phase.sink<16x16xf32>, tensor<16xf32>, tensor<16xf32>
  phase.yield
}
phase.program "backward" [@gradient] inputs [@x] outputs []
