// RUN: phasec-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{has a size '?'}}
phase.tensor param @w : tensor<?xf32>

// -----

// expected-error @+1 {{or lacks that one}}
phase.tensor argument @x : tensor<3xf32>

// -----

// expected-error @+1 {{is not a scratch array}}
phase.tensor state @s : tensor<3xf32> {columnar}

// -----

// expected-error @+1 {{needs both 'count' and 'max_items'}}
phase.kernel @f attributes {max_items = 8} body {
^bb0(%i: i32):
  phase.yield
}

// -----

// expected-error @+1 {{cannot have a report without a count}}
phase.kernel @f attributes {report = @r} body {
^bb0(%i: i32):
  phase.yield
}

// -----

// expected-error @+1 {{needs a body from one i32 to nothing}}
phase.kernel @f body {
^bb0(%i: f32):
  phase.yield
}

// -----

// expected-error @+1 {{needs a count from nothing to one i32}}
phase.kernel @f attributes {max_items = 8} count {
  phase.yield
} body {
^bb0(%i: i32):
  phase.yield
}

// -----

// expected-error @+1 {{@f is not a kernel}}
phase.program "p" [@f] inputs [] outputs []

// -----

// expected-error @+1 {{@x is not a tensor}}
phase.program "p" [] inputs [@x] outputs []

// -----

phase.kernel @f body {
^bb0(%i: i32):
  phase.yield
}
// expected-error @+1 {{a second kernel without a count}}
phase.program "p" [@f, @f] inputs [] outputs []
