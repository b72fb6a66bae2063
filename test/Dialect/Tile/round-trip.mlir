// Each op prints as it is written here, and survives the generic form.
// RUN: phasec-opt %s | FileCheck %s
// RUN: phasec-opt %s --mlir-print-op-generic | phasec-opt | FileCheck %s

// CHECK: phase.tensor derived @w : tensor<8x4x8x8xf16>
phase.tensor derived @w : tensor<8x4x8x8xf16>

// CHECK: phase.kernel @whole attributes {partition = #tile.partition<split = true, cut_tables = false, activations = 256, half = true, items = 64, samples = 4096>} body {
phase.kernel @whole attributes {partition = #tile.partition<split = true, cut_tables = false, activations = 256, half = true, items = 64, samples = 4096>} body {
^bb0(%i: i32):
  phase.yield
}

// CHECK: tile.kernel @launch attributes {max_items = 8 : i64, schedule = #tile.schedule<width = 32, warps = 4, blocks = 1, unroll = 100, merge = true, resident = 0, staged = 0, warpgroups = false>} count {
tile.kernel @launch attributes {max_items = 8 : i64, schedule = #tile.schedule<width = 32, warps = 4, blocks = 1, unroll = 100, merge = true, resident = 0, staged = 0, warpgroups = false>} count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
// CHECK: } body {
} body {
^bb0(%i: i32):
  // CHECK: phase.table @w : !phase.table<8x4x8x8xf16>
  %w = phase.table @w : !phase.table<8x4x8x8xf16>
  %x = arith.constant dense<1.0> : tensor<27xf32>
  // CHECK: tile.mma %{{.*}}, %{{.*}} : !phase.table<8x4x8x8xf16>, tensor<27xf32> -> tensor<64xf32>
  %y = tile.mma %w, %x : !phase.table<8x4x8x8xf16>, tensor<27xf32> -> tensor<64xf32>
  phase.yield
}
