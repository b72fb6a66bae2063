// RUN: phasec-opt %s --choose-schedules=target=sm_86 --split-input-file --verify-diagnostics

// expected-error @below {{the schedule of 'narrow' needs a width of at least 2}}
tile.kernel @narrow attributes {
  schedule = #tile.schedule<width = 1, warps = 1, blocks = 1, unroll = 0, merge = false, resident = 0, staged = 0, warpgroups = false>
} count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
} body {
^bb0(%index: i32):
  phase.yield
}

// -----

phase.tensor derived @g : tensor<2048x2048xf32>

tile.kernel @huge count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
} body {
^bb0(%index: i32):
  %x = arith.constant dense<1.0> : tensor<2048xf32>
  %g = phase.sink @g : !phase.sink<2048x2048xf32>
  // expected-error @below {{too wide for its gradient to fit in the 99 KiB}}
  phase.outer_add %g, %x, %x : !phase.sink<2048x2048xf32>, tensor<2048xf32>, tensor<2048xf32>
  phase.yield
}
