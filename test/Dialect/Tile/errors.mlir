// RUN: phasec-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{needs a count from nothing to one i32}}
tile.kernel @f count {
  phase.yield
} body {
^bb0(%i: i32):
  phase.yield
}

// -----

// expected-error @+1 {{must be a power of two}}
module attributes {tile.s = #tile.schedule<width = 24, warps = 4, blocks = 1, unroll = 0, merge = false, resident = 0, staged = 0, warpgroups = false>} {}

// -----

// expected-error @+1 {{must be from 1 to 32}}
module attributes {tile.s = #tile.schedule<width = 32, warps = 0, blocks = 1, unroll = 0, merge = false, resident = 0, staged = 0, warpgroups = false>} {}

// -----

// expected-error @+1 {{cannot be negative}}
module attributes {tile.s = #tile.schedule<width = 32, warps = 4, blocks = 1, unroll = -1, merge = false, resident = 0, staged = 0, warpgroups = false>} {}

// -----

// expected-error @+1 {{needs room for an item}}
module attributes {tile.p = #tile.partition<split = true, cut_tables = true, activations = 0, half = true, items = 0, samples = 1>} {}

// -----

phase.tensor param @w : tensor<2x3xf32>
phase.kernel @f body {
^bb0(%i: i32):
  %v = arith.constant dense<1.0> : tensor<3xf32>
  %t = phase.table @w : !phase.table<2x3xf32>
  // expected-error @+1 {{expects a matrix of 'tensor<2x2x8x8xf16>'}}
  %r = tile.mma %t, %v : !phase.table<2x3xf32>, tensor<3xf32> -> tensor<2xf32>
  phase.yield
}

// -----

// expected-error @+1 {{'rounds' must be positive and increasing}}
module attributes {tile.p = #tile.partition<split = true, cut_tables = true, activations = 0, half = true, items = 1, samples = 1, rounds = [8, 8]>} {}
