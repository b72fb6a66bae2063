// RUN: phasec-opt %s --choose-schedules=target=sm_90 | FileCheck %s --check-prefixes=CHECK,LARGE
// RUN: phasec-opt %s --choose-schedules=target=sm_86 | FileCheck %s --check-prefixes=CHECK,SMALL
// RUN: phasec-opt %s --choose-schedules=target=x86-64-v3 | FileCheck %s --check-prefixes=CHECK,CPU

phase.tensor derived @g : tensor<256x256xf32>

// A card with less shared memory gets fewer warps.
// LARGE: @gradient {{.*}}<width = 16, warps = 8,
// SMALL: @gradient {{.*}}<width = 16, warps = 4,
// CPU: @gradient {{.*}}<width = 8,
tile.kernel @gradient count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
} body {
^bb0(%index: i32):
  %x = arith.constant dense<1.0> : tensor<256xf32>
  %g = phase.sink @g : !phase.sink<256x256xf32>
  phase.outer_add %g, %x, %x : !phase.sink<256x256xf32>, tensor<256xf32>, tensor<256xf32>
  phase.yield
}

// CHECK: @given {{.*}}<width = 16, warps = 3, blocks = 1, unroll = 5,
tile.kernel @given attributes {
  schedule = #tile.schedule<width = 16, warps = 3, blocks = 1, unroll = 5, merge = false, resident = 0, staged = 0, warpgroups = false>
} count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
} body {
^bb0(%index: i32):
  phase.yield
}
