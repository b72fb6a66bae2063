// RUN: phasec-opt %s --narrow-storage --verify-diagnostics

phase.tensor param @w : tensor<4x4xf32>

phase.kernel @both body {
^bb0(%item: i32):
  %x = arith.constant dense<1.0> : tensor<4xf32>
  %w = phase.table @w : !phase.table<4x4xf32>
  // expected-error @below {{cannot multiply by a matrix that it also writes}}
  %y = phase.linear %w, %x : !phase.table<4x4xf32>, tensor<4xf32> -> tensor<4xf32>
  %sink = phase.sink @w : !phase.sink<4x4xf32>
  phase.scatter set %sink[%item], %y : !phase.sink<4x4xf32>, tensor<4xf32>
  phase.yield
}
