// RUN: phasec-opt %s --split-input-file --verify-diagnostics --phase-expand-derivatives | FileCheck %s

// The gradient multiplies by the transposed matrix, and needs no sink.
// CHECK-LABEL: @product
// CHECK: %[[W:.*]] = phase.table
// CHECK: phase.linear %[[W]]
// CHECK: math.cos
// CHECK: phase.linear transposed %[[W]]
// CHECK-NOT: phase.grad
phase.tensor param @w : tensor<4x2xf32>
phase.kernel @product body {
^bb0(%item: i32):
  %x = arith.constant dense<1.0> : tensor<2xf32>
  %y, %slope = phase.grad %x : (tensor<2xf32>) -> (f32, tensor<2xf32>) {
  ^bb0(%a: tensor<2xf32>):
    %w = phase.table @w : !phase.table<4x2xf32>
    %h = phase.linear %w, %a : !phase.table<4x2xf32>, tensor<2xf32> -> tensor<4xf32>
    %s = math.sin %h : tensor<4xf32>
    %r = phase.sum %s : tensor<4xf32> -> f32
    phase.yield %r : f32
  }
  phase.yield
}

// -----

// What the region captures is fixed, even if it is also the input.
// CHECK-LABEL: @captured
// CHECK: %[[X:.*]] = arith.sitofp
// CHECK: %[[D:.*]] = math.exp
// CHECK-NEXT: arith.mulf %[[X]], %[[X]]
// CHECK-NEXT: arith.mulf %[[D]], %[[X]]
// CHECK-NEXT: phase.yield
phase.kernel @captured body {
^bb0(%item: i32):
  %x = arith.sitofp %item : i32 to f32
  %d = math.exp %x : f32
  %y, %dy = phase.jvp %x, %d : (f32, f32) -> (f32, f32) {
  ^bb0(%a: f32):
    %r = arith.mulf %a, %x : f32
    phase.yield %r : f32
  }
  phase.yield
}

// -----

phase.kernel @integer body {
^bb0(%item: i32):
  // expected-error @+1 {{differentiates only floats}}
  %y, %dy = phase.jvp %item, %item : (i32, i32) -> (i32, i32) {
  ^bb0(%a: i32):
    phase.yield %a : i32
  }
  phase.yield
}

// -----

phase.kernel @array body {
^bb0(%item: i32):
  %x = arith.constant dense<1.0> : tensor<2xf32>
  // expected-error @+1 {{must yield an f32 first}}
  %y, %dy = phase.grad %x : (tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  ^bb0(%a: tensor<2xf32>):
    phase.yield %a : tensor<2xf32>
  }
  phase.yield
}
