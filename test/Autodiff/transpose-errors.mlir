// RUN: phasec-opt %s --phase-transpose --verify-diagnostics

phase.tensor param @w : tensor<f32> {gradient = @g}
phase.tensor derived @g : tensor<f32>
phase.kernel @f body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<f32>
  %x = phase.gather %w[] : !phase.table<f32> -> f32
  %dw = phase.tangent %w : !phase.table<f32>
  %dx = phase.gather %dw[] : !phase.table<f32> -> f32
  // expected-error @+1 {{'math.exp' is not linear in its tangents}}
  %y = math.exp %dx : f32
  phase.pullback %y, %x
  phase.yield
}
