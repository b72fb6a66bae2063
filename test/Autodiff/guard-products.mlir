// RUN: phasec-opt %s --phase-guard-products | FileCheck %s --implicit-check-not=absorbs

phase.tensor extern @input : tensor<2x4xf32>
phase.tensor derived @sums : tensor<4x4xf32>

// CHECK-LABEL: @guards
// CHECK: %[[ZERO:.*]] = phase.gather
// CHECK: %[[OTHER:.*]] = phase.gather
// CHECK: %[[COUNTS:.*]] = arith.cmpf une, %[[ZERO]],
// CHECK: %[[ONE:.*]] = arith.constant dense<1.0
// CHECK: %[[DIVISOR:.*]] = arith.select %[[COUNTS]], %[[OTHER]], %[[ONE]]
// CHECK: %[[QUOTIENT:.*]] = arith.divf %[[ZERO]], %[[DIVISOR]]
// CHECK: math.absf %[[OTHER]]
// CHECK: %[[FINITE:.*]] = arith.select %{{.*}}, %[[OTHER]],
// CHECK: phase.outer_add %{{.*}}, %[[QUOTIENT]], %[[FINITE]]
phase.kernel @guards body {
^bb0(%item: i32):
  %one = arith.constant 1 : i32
  %table = phase.table @input : !phase.table<2x4xf32>
  %zero = phase.gather %table[%item] : !phase.table<2x4xf32> -> tensor<4xf32>
  %other = phase.gather %table[%one] : !phase.table<2x4xf32> -> tensor<4xf32>
  %quotient = arith.divf %zero, %other {absorbs = array<i8: 3, 0>} : tensor<4xf32>
  %sink = phase.sink @sums : !phase.sink<4x4xf32>
  phase.outer_add %sink, %quotient, %other {absorbs = array<i8: 0, 3, 0>} : !phase.sink<4x4xf32>, tensor<4xf32>, tensor<4xf32>
  phase.yield
}
