// RUN: phasec-opt %s --hoist-padding | FileCheck %s

phase.tensor scratch @x : tensor<8x16xf32>
phase.tensor scratch @y : tensor<8x2x4x16xf32>

// The place of the first sum's row is the same in each iteration, and the second's is not.
// CHECK-LABEL: tile.kernel @f
// CHECK:       [[SUMS:%.*]]:2 = phase.map {{.*}} -> (tensor<16xf32>, tensor<4x16xf32>)
// CHECK:       phase.insert [[SUMS]]#0
// CHECK:       phase.stack
tile.kernel @f count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
} body {
^bb0(%i: i32):
  %n = arith.constant 4 : i32
  %zeros = arith.constant dense<0.0> : tensor<4x16xf32>
  %x = phase.table @x : !phase.table<8x16xf32>
  %sums:2 = phase.map %n bound 4 stacks 0 -> (tensor<2x4x16xf32>, tensor<4x16xf32>) {
  ^bb0(%j: i32):
    %row = phase.gather %x[%j] : !phase.table<8x16xf32> -> tensor<16xf32>
    %fixed = phase.insert %row, %zeros[%i] : tensor<16xf32> into tensor<4x16xf32>
    %both = phase.stack %zeros, %fixed : (tensor<4x16xf32>, tensor<4x16xf32>) -> tensor<2x4x16xf32>
    %moving = phase.insert %row, %zeros[%j] : tensor<16xf32> into tensor<4x16xf32>
    phase.yield %both, %moving : tensor<2x4x16xf32>, tensor<4x16xf32>
  }
  %y = phase.sink @y : !phase.sink<8x2x4x16xf32>
  phase.scatter add %y[%i], %sums#0 : !phase.sink<8x2x4x16xf32>, tensor<2x4x16xf32>
  phase.scatter add %y[%i, %i], %sums#1 : !phase.sink<8x2x4x16xf32>, tensor<4x16xf32>
  phase.yield
}
