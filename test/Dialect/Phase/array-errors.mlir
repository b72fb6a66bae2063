// RUN: phasec-opt %s --split-input-file --verify-diagnostics

phase.kernel @f body {
^bb0(%i: i32):
  %x = arith.constant 1.0 : f32
  // expected-error @+1 {{expects 'i32', not 'f32'}}
  %r = phase.splat %x : f32 -> tensor<3xi32>
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %v = arith.constant dense<1.0> : tensor<3xf32>
  // expected-error @+1 {{expects 'f32', not 'i32'}}
  %r = phase.sum %v : tensor<3xf32> -> i32
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %x = arith.constant 1.0 : f32
  // expected-error @+1 {{one or more inputs of one type}}
  %r = phase.stack %x, %i : (f32, i32) -> tensor<2xf32>
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %x = arith.constant 1.0 : f32
  // expected-error @+1 {{expects 'tensor<1xf32>'}}
  %r = phase.stack %x : (f32) -> tensor<2xf32>
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  // expected-error @+1 {{one or more arrays}}
  %r = phase.concat : () -> tensor<2xf32>
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %v = arith.constant dense<1.0> : tensor<3xf32>
  // expected-error @+1 {{expects 'tensor<6xf32>'}}
  %r = phase.concat %v, %v : (tensor<3xf32>, tensor<3xf32>) -> tensor<5xf32>
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %v = arith.constant dense<1.0> : tensor<3xf32>
  // expected-error @+1 {{reaches outside its input}}
  %r = phase.slice %v from 2 : tensor<3xf32> -> tensor<2xf32>
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %v = arith.constant dense<1.0> : tensor<3xf32>
  // expected-error @+1 {{changes the number or the type}}
  %r = phase.reshape %v : tensor<3xf32> -> tensor<2x2xf32>
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %v = arith.constant dense<1.0> : tensor<3xf32>
  // expected-error @+1 {{expects 'f32'}}
  %r = phase.extract %v[%i] : tensor<3xf32> -> tensor<1xf32>
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %v = arith.constant dense<1.0> : tensor<3xf32>
  // expected-error @+1 {{expects 'f32', not 'i32'}}
  %r = phase.insert %i, %v[%i] : i32 into tensor<3xf32>
  phase.yield
}
