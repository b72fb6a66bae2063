// RUN: phasec-opt %s --split-input-file --verify-diagnostics

phase.kernel @f body {
^bb0(%i: i32):
  // expected-error @+1 {{@missing is not a tensor}}
  %r = phase.table @missing : !phase.table<f32>
  phase.yield
}

// -----

phase.tensor param @w : tensor<2x3xf32>
phase.kernel @f body {
^bb0(%i: i32):
  // expected-error @+1 {{cannot view}}
  %r = phase.table @w : !phase.table<5xf32>
  phase.yield
}

// -----

phase.tensor param @w : tensor<2x3xf32>
phase.kernel @f body {
^bb0(%i: i32):
  // expected-error @+1 {{cannot view}}
  %r = phase.sink @w : !phase.sink<6xi32>
  phase.yield
}

// -----

phase.tensor param @w : tensor<2x3xf32>
phase.kernel @f body {
^bb0(%i: i32):
  %t = phase.table @w : !phase.table<2x3xf32>
  // expected-error @+1 {{more indices than the tensor has axes}}
  %r = phase.gather %t[%i, %i, %i] : !phase.table<2x3xf32> -> f32
  phase.yield
}

// -----

phase.tensor param @w : tensor<2x3xf32>
phase.kernel @f body {
^bb0(%i: i32):
  %t = phase.table @w : !phase.table<2x3xf32>
  // expected-error @+1 {{expects 'tensor<3xf32>'}}
  %r = phase.gather %t[%i] : !phase.table<2x3xf32> -> f32
  phase.yield
}

// -----

phase.tensor param @w : tensor<2x3xf32>
phase.kernel @f body {
^bb0(%i: i32):
  %x = arith.constant 1.0 : f32
  %s = phase.sink @w : !phase.sink<2x3xf32>
  // expected-error @+1 {{expects 'tensor<3xf32>'}}
  phase.scatter set %s[%i], %x : !phase.sink<2x3xf32>, f32
  phase.yield
}

// -----

phase.tensor param @w : tensor<2x3xf32>
phase.kernel @f body {
^bb0(%i: i32):
  %h = arith.constant 1.0 : f16
  %s = phase.sink @w : !phase.sink<2x3xf32>
  // expected-error @+1 {{can only combine f32 and i32}}
  phase.scatter add %s[%i, %i], %h : !phase.sink<2x3xf32>, f16
  phase.yield
}

// -----

phase.tensor param @w : tensor<2x3xf32>
phase.kernel @f body {
^bb0(%i: i32):
  %v = arith.constant dense<1.0> : tensor<3xf32>
  %t = phase.table @w : !phase.table<2x3xf32>
  // expected-error @+1 {{expects a matrix of 'tensor<3x2xf32>'}}
  %r = phase.linear transposed %t, %v : !phase.table<2x3xf32>, tensor<3xf32> -> tensor<2xf32>
  phase.yield
}

// -----

phase.tensor param @w : tensor<2x3xf32>
phase.kernel @f body {
^bb0(%i: i32):
  %v = arith.constant dense<1.0> : tensor<3xf32>
  %t = phase.table @w : !phase.table<2x3xf32>
  // expected-error @+1 {{expects a matrix of 'tensor<2x3xf32>'}}
  %r = phase.linear %t[%i], %v : !phase.table<2x3xf32>, tensor<3xf32> -> tensor<2xf32>
  phase.yield
}

// -----

phase.tensor param @w : tensor<2x3xf32>
phase.kernel @f body {
^bb0(%i: i32):
  %v = arith.constant dense<1.0> : tensor<3xf32>
  %s = phase.sink @w : !phase.sink<2x3xf32>
  // expected-error @+1 {{expects a matrix of 'tensor<3x3xf32>'}}
  phase.outer_add %s, %v, %v : !phase.sink<2x3xf32>, tensor<3xf32>, tensor<3xf32>
  phase.yield
}
