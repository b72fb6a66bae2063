// RUN: phasec-opt %s --narrow-storage | FileCheck %s

// CHECK-DAG: phase.tensor derived @w.packed : tensor<8x4x8x8xf16>
// CHECK-DAG: phase.tensor derived @w.transposed : tensor<4x8x8x8xf16>
// CHECK-DAG: phase.tensor derived @large.half : tensor<40000x2xf16>
// CHECK-DAG: phase.tensor derived @large.unit : tensor<f32>
// CHECK-NOT: @small.half
phase.tensor param @w : tensor<64x27xf32>
phase.tensor param @large : tensor<40000x2xf32>
phase.tensor param @small : tensor<400x2xf32>

// CHECK-LABEL: phase.kernel @read
// CHECK: [[PRODUCT:%.*]] = tile.mma {{.*}} -> tensor<64xf32>
// CHECK: phase.table @w.unit
// CHECK: tile.scale [[PRODUCT]]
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
// CHECK: phase.sink @w.written
// CHECK-NOT: @large.half
// CHECK: phase.sink @large.written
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

// The copies are renewed before they are next read.
// CHECK: phase.program "step" [@w.watch, @large.watch, @update,
// CHECK-SAME: @w.measure, @large.measure, @w.narrow, @large.narrow, @read]
phase.program "step" [@update, @read] inputs [] outputs []

// CHECK-LABEL: phase.kernel @w.measure
// CHECK: phase.table @w.written
// CHECK: } body {
// CHECK: phase.scatter max

// A refresh copies a table while it measures it, and again only for a new unit.
// CHECK-LABEL: phase.kernel @large.attempt
// CHECK: phase.sink @large.peak
// CHECK: phase.sink @large.half
// CHECK-LABEL: phase.kernel @large.correct
// CHECK: phase.table @large.attempted
// CHECK: } body {
// CHECK: phase.sink @large.half
// CHECK: phase.program "@refresh" [@w.expire, @large.expire,
// CHECK-SAME: @w.measure, @large.attempt, @w.narrow, @large.correct]
