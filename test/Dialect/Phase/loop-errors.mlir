// RUN: phasec-opt %s --split-input-file --verify-diagnostics

phase.kernel @f body {
^bb0(%i: i32):
  // expected-error @+1 {{expects arguments}}
  phase.map %i bound 8 stacks 0 {
  ^bb0(%j: f32):
    phase.yield
  }
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  // expected-error @+1 {{stacks more values than it yields}}
  phase.map %i bound 8 stacks 1 {
  ^bb0(%j: i32):
    phase.yield
  }
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  // expected-error @+1 {{expects results}}
  %r = phase.map %i bound 8 stacks 1 -> (tensor<4xi32>) {
  ^bb0(%j: i32):
    phase.yield %j : i32
  }
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %x = arith.constant 1.0 : f32
  // expected-error @+1 {{expects arguments}}
  %r:2 = phase.scan %i bound 8 from(%x : f32) -> (f32, i32) {
  ^bb0(%j: i32):
    phase.yield %x : f32
  }
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %x = arith.constant 1.0 : f32
  // expected-error @+1 {{expects carried values}}
  %r:2 = phase.scan %i bound 8 from(%x : f32) -> (f32, i32) {
  ^bb0(%j: i32, %c: f32):
    phase.yield %j : i32
  }
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  // expected-error @+1 {{expects results}}
  %r = phase.scan %i bound 8 -> (f32) {
  ^bb0(%j: i32):
    phase.yield
  }
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %go = arith.constant true
  %r = phase.scan reverse %i bound 8 -> (i32) {
  ^bb0(%j: i32):
    // expected-error @+1 {{be in a reverse scan}}
    phase.guard %go
    phase.yield
  }
  phase.yield
}

// -----

phase.tensor param @w : tensor<2x3xf32>
phase.kernel @f body {
^bb0(%i: i32):
  %v = arith.constant dense<1.0> : tensor<3xf32>
  %go = arith.constant true
  %s = phase.sink @w : !phase.sink<2x3xf32>
  %r = phase.scan %i bound 8 -> (i32) {
  ^bb0(%j: i32):
    phase.scatter set %s[%j], %v : !phase.sink<2x3xf32>, tensor<3xf32>
    // expected-error @+1 {{cannot follow a write}}
    phase.guard %go
    phase.yield
  }
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  %go = arith.constant true
  // expected-error @+1 {{expects parent op 'phase.scan'}}
  phase.guard %go
  phase.yield
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  // expected-error @+1 {{must be the last operation}}
  phase.yield
  phase.yield
}
