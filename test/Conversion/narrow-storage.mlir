// RUN: phasec-opt %s --narrow-storage | FileCheck %s

// CHECK-DAG: phase.tensor derived @w.packed : tensor<8x4x8x8xf16>
// CHECK-DAG: phase.tensor derived @w.transposed : tensor<4x8x8x8xf16>
// CHECK-DAG: phase.tensor derived @large.half : tensor<40000x2xf16>
// CHECK-NOT: @small.half
phase.tensor param @w : tensor<64x27xf32>
phase.tensor param @large : tensor<40000x2xf32>
phase.tensor param @small : tensor<400x2xf32>

// CHECK-LABEL: phase.kernel @read
// CHECK: tile.mma {{.*}} -> tensor<64xf32>
// CHECK: tile.mma {{.*}} -> tensor<27xf32>
// CHECK: phase.gather {{.*}} !phase.table<40000x2xf16>
// CHECK: phase.gather {{.*}} !phase.table<400x2xf32>
phase.kernel @read body {
^bb0(%item: i32):
  %x = arith.constant dense<1.0> : tensor<27xf32>
  %w = phase.table @w : !phase.table<64x27xf32>
  %y = phase.linear %w, %x : !phase.table<64x27xf32>, tensor<27xf32> -> tensor<64xf32>
  %z = phase.linear transposed %w, %y : !phase.table<64x27xf32>, tensor<64xf32> -> tensor<27xf32>
  %i = arith.muli %item, %item : i32
  %large = phase.table @large : !phase.table<40000x2xf32>
  %a = phase.gather %large[%i] : !phase.table<40000x2xf32> -> tensor<2xf32>
  %small = phase.table @small : !phase.table<400x2xf32>
  %b = phase.gather %small[%i] : !phase.table<400x2xf32> -> tensor<2xf32>
  phase.yield
}

// Setting an element sets its copies. Adding to a row cannot.
// CHECK-LABEL: phase.kernel @update
// CHECK: phase.sink @w.packed
// CHECK: phase.sink @w.transposed
// CHECK-NOT: @large.half
// CHECK: phase.program "step" [@update, @large.narrow]
// CHECK: phase.program "rare" [@sometimes, @sometimes.narrow]
phase.kernel @update attributes {max_items = 8} count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
} body {
^bb0(%item: i32):
  %one = arith.constant 1.0 : f32
  %w = phase.sink @w : !phase.sink<1728xf32>
  phase.scatter set %w[%item], %one : !phase.sink<1728xf32>, f32
  %row = arith.constant dense<1.0> : tensor<2xf32>
  %large = phase.sink @large : !phase.sink<40000x2xf32>
  phase.scatter add %large[%item], %row : !phase.sink<40000x2xf32>, tensor<2xf32>
  phase.yield
}

phase.program "step" [@update] inputs [] outputs []

// After an update that is not always due, the copy waits for the same condition.
// CHECK-LABEL: phase.kernel @sometimes.narrow
// CHECK: phase.table @due
// CHECK: arith.select
// CHECK: } body {
// CHECK: phase.sink @large.half
phase.tensor state @due : tensor<i32>
phase.kernel @sometimes attributes {max_items = 8} count {
  %due = phase.table @due : !phase.table<i32>
  %n = phase.gather %due[] : !phase.table<i32> -> i32
  phase.yield %n : i32
} body {
^bb0(%item: i32):
  %row = arith.constant dense<1.0> : tensor<2xf32>
  %large = phase.sink @large : !phase.sink<40000x2xf32>
  phase.scatter set %large[%item], %row : !phase.sink<40000x2xf32>, tensor<2xf32>
  phase.yield
}

phase.program "rare" [@sometimes] inputs [] outputs []
// CHECK: phase.program "@refresh" [@w.narrow, @large.narrow]
