// RUN: phasec-opt %s --phase-make-tangents | FileCheck %s

phase.tensor param @w : tensor<4xf32> {gradient = @w.gradient}
phase.tensor derived @w.gradient : tensor<4xf32>
phase.tensor state @s : tensor<4xf32>

// A factor without a tangent gives one term, and exp reuses its result.
// CHECK-LABEL: @formulas
// CHECK: %[[DW:.*]] = phase.tangent
// CHECK: %[[DX:.*]] = phase.gather %[[DW]]
// CHECK-NOT: phase.tangent
// CHECK: %[[K:.*]] = phase.gather
// CHECK-NEXT: %[[P:.*]] = arith.mulf
// CHECK-NEXT: %[[DP:.*]] = arith.mulf %[[DX]], %[[K]]
// CHECK-NEXT: %[[E:.*]] = math.exp %[[P]]
// CHECK-NEXT: %[[DE:.*]] = arith.mulf %[[DP]], %[[E]]
// CHECK-NEXT: phase.pullback %[[DE]], %[[K]]
phase.kernel @formulas body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<4xf32>
  %x = phase.gather %w[%item] : !phase.table<4xf32> -> f32
  %s = phase.table @s : !phase.table<4xf32>
  %k = phase.gather %s[%item] : !phase.table<4xf32> -> f32
  %p = arith.mulf %x, %k : f32
  %e = math.exp %p : f32
  phase.backward %e, %k
  phase.yield
}

// The product varies from the second iteration on. The time never does, and the
// loss does not read the sum.
// CHECK-LABEL: @carried
// CHECK: %[[R:.*]]:5 = phase.scan
// CHECK: phase.pullback %[[R]]#3
phase.kernel @carried body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<4xf32>
  %s = phase.sink @s : !phase.sink<4xf32>
  %one = arith.constant 1.0 : f32
  %r:4 = phase.scan %item bound 4 from(%one, %one, %one : f32, f32, f32) -> (f32, f32, f32, i32) {
  ^bb0(%i: i32, %time: f32, %product: f32, %sum: f32):
    %x = phase.gather %w[%i] : !phase.table<4xf32> -> f32
    %later = arith.addf %time, %one : f32
    %timed = arith.mulf %x, %time : f32
    %next = arith.mulf %product, %timed : f32
    %more = arith.addf %sum, %x : f32
    phase.yield %later, %next, %more : f32, f32, f32
  }
  phase.scatter set %s[%item], %r#2 : !phase.sink<4xf32>, f32
  phase.backward %r#1, %one
  phase.yield
}

// CHECK-LABEL: @detached
// CHECK-NEXT: ^bb0
// CHECK-NEXT: phase.yield
phase.kernel @detached body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<4xf32>
  %x = phase.gather %w[%item] : !phase.table<4xf32> -> f32
  %fixed = phase.detach %x : f32
  phase.backward %fixed, %x
  phase.yield
}
