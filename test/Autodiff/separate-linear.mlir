// RUN: phasec-opt %s --phase-make-tangents --phase-separate-linear | FileCheck %s

phase.tensor param @w : tensor<4xf32> {gradient = @w.gradient}
phase.tensor derived @w.gradient : tensor<4xf32>
phase.tensor state @s : tensor<4xf32>

// The primal scan keeps its guard and its write, and stacks the product but not
// the sum, which no derivative reads.
// CHECK-LABEL: @scan
// CHECK: %[[DW:.*]] = phase.tangent
// CHECK: %[[P:.*]]:4 = phase.scan %{{.*}} -> (f32, f32, tensor<4xf32>, i32)
// CHECK-NOT: %[[DW]]
// CHECK: phase.guard
// CHECK-NOT: %[[DW]]
// CHECK: phase.scatter
// CHECK: %[[L:.*]]:3 = phase.scan %[[P]]#3
// CHECK-NEXT: ^bb0(%[[I:[a-z0-9]*]]: i32
// CHECK-NEXT: phase.extract %[[P]]#2[%[[I]]]
// CHECK-NOT: phase.{{guard|scatter}}
// CHECK: %[[DX:.*]] = phase.gather %[[DW]]
// CHECK-NEXT: arith.mulf %{{.*}}, %[[DX]]
// CHECK-NOT: phase.{{guard|scatter}}
// CHECK: phase.pullback %[[L]]#1
phase.kernel @scan body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<4xf32>
  %s = phase.sink @s : !phase.sink<4xf32>
  %one = arith.constant 1.0 : f32
  %r:3 = phase.scan %item bound 4 from(%one, %one : f32, f32) -> (f32, f32, i32) {
  ^bb0(%i: i32, %product: f32, %sum: f32):
    %go = arith.cmpf oge, %sum, %one : f32
    phase.guard %go
    %x = phase.gather %w[%i] : !phase.table<4xf32> -> f32
    phase.scatter set %s[%i], %x : !phase.sink<4xf32>, f32
    %next = arith.mulf %product, %x : f32
    %more = arith.addf %sum, %next : f32
    phase.yield %next, %more : f32, f32
  }
  phase.backward %r#1, %one
  phase.yield
}

// Nothing is stored for a map: the linear one computes the exponential again.
// CHECK-LABEL: @map
// CHECK: phase.map %{{.*}} stacks 0 -> (f32)
// CHECK: math.exp
// CHECK-NEXT: phase.yield
// CHECK: %[[L:.*]] = phase.map %{{.*}} stacks 0 -> (f32)
// CHECK: math.exp
// CHECK: phase.pullback %[[L]]
phase.kernel @map body {
^bb0(%item: i32):
  %w = phase.table @w : !phase.table<4xf32>
  %sum = phase.map %item bound 4 stacks 0 -> (f32) {
  ^bb0(%i: i32):
    %x = phase.gather %w[%i] : !phase.table<4xf32> -> f32
    %e = math.exp %x : f32
    phase.yield %e : f32
  }
  phase.backward %sum, %sum
  phase.yield
}
