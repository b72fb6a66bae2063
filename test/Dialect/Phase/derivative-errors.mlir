// RUN: phasec-opt %s --split-input-file --verify-diagnostics

phase.kernel @f body {
^bb0(%i: i32):
  %x = arith.constant 1.0 : f32
  phase.map %i bound 8 stacks 0 {
  ^bb0(%j: i32):
    // expected-error @+1 {{expects parent op 'phase.kernel'}}
    phase.backward %x, %x
    phase.yield
  }
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %x = arith.constant 1.0 : f32
  phase.map %i bound 8 stacks 0 {
  ^bb0(%j: i32):
    // expected-error @+1 {{expects parent op 'phase.kernel'}}
    phase.pullback %x, %x
    phase.yield
  }
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %x = arith.constant 1.0 : f32
  // expected-error @+1 {{have same type}}
  %r = "phase.detach"(%x) : (f32) -> i32
  phase.yield
}

// -----

phase.tensor param @w : tensor<2x3xf32>
phase.kernel @f body {
^bb0(%i: i32):
  %t = phase.table @w : !phase.table<2x3xf32>
  // expected-error @+1 {{have same type}}
  %r = "phase.tangent"(%t) : (!phase.table<2x3xf32>) -> !phase.table<6xf32>
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %x = arith.constant 1.0 : f32
  // expected-error @+1 {{expects primal arguments}}
  %r = phase.custom %x : (f32) -> f32 primal {
  ^bb0(%a: i32):
    phase.yield %a : i32
  } tangent {
  ^bb0(%a: f32, %da: f32):
    phase.yield %da : f32
  }
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %x = arith.constant 1.0 : f32
  // expected-error @+1 {{expects primal results}}
  %r = phase.custom %x : (f32) -> f32 primal {
  ^bb0(%a: f32):
    phase.yield
  } tangent {
  ^bb0(%a: f32, %da: f32):
    phase.yield %da : f32
  }
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %x = arith.constant 1.0 : f32
  // expected-error @+1 {{expects tangent arguments}}
  %r = phase.custom %x : (f32) -> f32 primal {
  ^bb0(%a: f32):
    phase.yield %a : f32
  } tangent {
  ^bb0(%a: f32):
    phase.yield %a : f32
  }
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %x = arith.constant 1.0 : f32
  // expected-error @+1 {{expects tangent results}}
  %r = phase.custom %x : (f32) -> f32 primal {
  ^bb0(%a: f32):
    phase.yield %a : f32
  } tangent {
  ^bb0(%a: f32, %da: f32):
    phase.yield
  }
  phase.yield
}
