// RUN: phasec-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{cannot be chunked without a call tensor}}
plan.program "p" inputs [] outputs [] attributes {chunked} {
^bb0:
}

// -----

// expected-error @+1 {{@y is not a tensor}}
plan.program "p" inputs [] outputs [@y] {
^bb0:
}

// -----

phase.kernel @f body {
^bb0(%i: i32):
  phase.yield
}
plan.program "p" inputs [] outputs [] {
  // expected-error @+1 {{@f is not a tile.kernel}}
  plan.launch @f
}

// -----

phase.tensor state @s : tensor<f32>
// expected-error @+1 {{expects parent op 'plan.program'}}
plan.clear @s

// -----

plan.program "p" inputs [] outputs [] {
  // expected-error @+1 {{@s is not a tensor}}
  plan.clear @s
}

// -----

phase.tensor state @s : tensor<f32>
plan.program "p" inputs [] outputs [] {
  // expected-error @+1 {{@s is not scratch}}
  plan.reserve @s at 0
}

// -----

phase.tensor state @s : tensor<f32>
plan.program "p" inputs [] outputs [] {
  // expected-error @+1 {{@s is not scratch}}
  plan.release @s
}

// -----

plan.program "p" inputs [] outputs [] {
  // expected-error @+1 {{needs either times or least_items}}
  plan.repeat 1 steps
}

// -----

plan.program "p" inputs [] outputs [] {
  // expected-error @+1 {{can count items only in a program with max_items}}
  plan.repeat 1 steps {least_items = 4}
}

// -----

phase.kernel @k attributes {bundle = 4} body {
^bb0(%item: i32):
  // expected-error @below {{has a digit that does not divide the bundle}}
  %all = plan.exchange %item stride 2 : i32 -> tensor<3xi32>
  phase.yield
}

// -----

phase.kernel @k body {
^bb0(%item: i32):
  %zero = arith.constant 0 : i32
  // expected-error @below {{takes the item of a phase.kernel}}
  %member = plan.member %zero
  phase.yield
}

// -----

// expected-error @+1 {{needs to be chunked}}
plan.program "p" inputs [] outputs [] attributes {chunk_items = 8} {
}
