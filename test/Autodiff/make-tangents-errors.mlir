// RUN: phasec-opt %s --phase-make-tangents --split-input-file --verify-diagnostics

phase.tensor param @w : tensor<f32> {gradient = @g}
phase.tensor derived @g : tensor<f32>
phase.kernel @f body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<f32>
  %x = phase.gather %w[] : !phase.table<f32> -> f32
  %y = phase.custom %x : (f32) -> f32 primal {
  ^bb0(%a: f32):
    phase.yield %a : f32
  } tangent {
  ^bb0(%a: f32, %da: f32):
    // expected-error @+1 {{must be linear in its tangents, and this is not}}
    %d = arith.mulf %da, %da : f32
    phase.yield %d : f32
  }
  phase.backward %y, %x
  phase.yield
}

// -----

phase.tensor param @w : tensor<f32> {gradient = @g}
phase.tensor derived @g : tensor<f32>
phase.kernel @f body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<f32>
  %x = phase.gather %w[] : !phase.table<f32> -> f32
  %y = phase.custom %x : (f32) -> f32 primal {
  ^bb0(%a: f32):
    phase.yield %a : f32
  } tangent {
  ^bb0(%a: f32, %da: f32):
    // expected-error @+1 {{must be linear in its tangents, and this is not}}
    %d = arith.divf %a, %da : f32
    phase.yield %d : f32
  }
  phase.backward %y, %x
  phase.yield
}

// -----

phase.tensor param @w : tensor<f32> {gradient = @g}
phase.tensor derived @g : tensor<f32>
phase.kernel @f body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<f32>
  %x = phase.gather %w[] : !phase.table<f32> -> f32
  %y = phase.custom %x : (f32) -> f32 primal {
  ^bb0(%a: f32):
    phase.yield %a : f32
  } tangent {
  ^bb0(%a: f32, %da: f32):
    // expected-error @+1 {{must be linear in its tangents, and this is not}}
    %d = arith.addf %da, %a : f32
    phase.yield %d : f32
  }
  phase.backward %y, %x
  phase.yield
}

// -----

phase.tensor param @w : tensor<f32> {gradient = @g}
phase.tensor derived @g : tensor<f32>
phase.kernel @f body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<f32>
  %x = phase.gather %w[] : !phase.table<f32> -> f32
  %y = phase.custom %x : (f32) -> f32 primal {
  ^bb0(%a: f32):
    phase.yield %a : f32
  } tangent {
  ^bb0(%a: f32, %da: f32):
    // expected-error @+1 {{must be linear in its tangents, and this is not}}
    %up = arith.cmpf ogt, %da, %a : f32
    %d = arith.select %up, %da, %da : f32
    phase.yield %d : f32
  }
  phase.backward %y, %x
  phase.yield
}

// -----

phase.tensor param @w : tensor<f32> {gradient = @g}
phase.tensor derived @g : tensor<f32>
phase.kernel @f body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<f32>
  %x = phase.gather %w[] : !phase.table<f32> -> f32
  %y = phase.custom %x : (f32) -> f32 primal {
  ^bb0(%a: f32):
    phase.yield %a : f32
  } tangent {
  ^bb0(%a: f32, %da: f32):
    %up = arith.cmpf ogt, %a, %a : f32
    // expected-error @+1 {{must be linear in its tangents, and this is not}}
    %d = scf.if %up -> f32 {
      scf.yield %da : f32
    } else {
      scf.yield %a : f32
    }
    phase.yield %d : f32
  }
  phase.backward %y, %x
  phase.yield
}

// -----

phase.tensor param @w : tensor<f32> {gradient = @g}
phase.tensor derived @g : tensor<f32>
phase.kernel @f body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<f32>
  %x = phase.gather %w[] : !phase.table<f32> -> f32
  %y = phase.custom %x : (f32) -> f32 primal {
  ^bb0(%a: f32):
    phase.yield %a : f32
  } tangent {
  ^bb0(%a: f32, %da: f32):
    // expected-error @+1 {{this result does not use them}}
    %d = math.cos %a : f32
    phase.yield %d : f32
  }
  phase.backward %y, %x
  phase.yield
}

// -----

phase.tensor param @w : tensor<f32> {gradient = @g}
phase.tensor derived @g : tensor<f32>
phase.kernel @f body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<f32>
  %x = phase.gather %w[] : !phase.table<f32> -> f32
  // expected-error @+1 {{reads a trained tensor that its derivative rule does not cover}}
  %y = phase.custom : () -> f32 primal {
    %hidden = phase.table @w : !phase.table<f32>
    %a = phase.gather %hidden[] : !phase.table<f32> -> f32
    phase.yield %a : f32
  } tangent {
    %zero = arith.constant 0.0 : f32
    phase.yield %zero : f32
  }
  phase.backward %y, %x
  phase.yield
}

// -----

phase.tensor param @w : tensor<f32> {gradient = @g}
phase.tensor derived @g : tensor<f32>
phase.kernel @f body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<f32>
  %x = phase.gather %w[] : !phase.table<f32> -> f32
  // expected-error @+1 {{'math.erf' has no derivative}}
  %y = math.erf %x : f32
  phase.backward %y, %x
  phase.yield
}

// -----

// expected-error @+1 {{'w' and its gradient must be f32 tensors of one shape}}
phase.tensor param @w : tensor<f32> {gradient = @g}
phase.tensor derived @g : tensor<2xf32>
phase.kernel @f body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<f32>
  %x = phase.gather %w[] : !phase.table<f32> -> f32
  phase.backward %x, %x
  phase.yield
}
