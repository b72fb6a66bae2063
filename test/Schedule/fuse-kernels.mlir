// RUN: phasec-opt %s --fuse-kernels | FileCheck %s

phase.tensor state @a : tensor<40xf32>
phase.tensor state @b : tensor<40xf32>
phase.tensor state @c : tensor<40xf32>
phase.tensor state @asked : tensor<i32>

// The clear has a count of its own, and writes only what was not zero. The fill
// is independent of both, and takes the next range.

// CHECK-LABEL: phase.kernel @copy.fused attributes {max_items = 104
// CHECK:       ^bb0(%[[ITEM:.*]]: i32):
// CHECK-DAG:     %[[A:.*]] = phase.table @a :
// CHECK-DAG:     %[[SINK:.*]] = phase.sink @a :
// CHECK:         %[[OLD:.*]] = phase.gather %[[A]][%[[ITEM]]]
// CHECK:         %[[DIRTY:.*]] = arith.cmpf une, %[[OLD]]
// CHECK:         phase.scatter set %{{.*}}[%[[ITEM]]], %[[OLD]]
// CHECK:         scf.if %[[DIRTY]]
// CHECK-NEXT:      phase.scatter set %[[SINK]][%[[ITEM]]]
// CHECK:         %[[OWN:.*]] = arith.addi %[[ITEM]], %c-64
// CHECK:         phase.scatter set %{{.*}}[%[[OWN]]]
phase.kernel @copy attributes {max_items = 40} count {
  %asked = phase.table @asked : !phase.table<i32>
  %n = phase.gather %asked[] : !phase.table<i32> -> i32
  phase.yield %n : i32
} body {
^bb0(%i: i32):
  %a = phase.table @a : !phase.table<40xf32>
  %x = phase.gather %a[%i] : !phase.table<40xf32> -> f32
  %b = phase.sink @b : !phase.sink<40xf32>
  phase.scatter set %b[%i], %x : !phase.sink<40xf32>, f32
  phase.yield
}

phase.kernel @clear attributes {max_items = 40} count {
  %n = arith.constant 40 : i32
  phase.yield %n : i32
} body {
^bb0(%i: i32):
  %zero = arith.constant 0.0 : f32
  %a = phase.sink @a : !phase.sink<40xf32>
  phase.scatter set %a[%i], %zero : !phase.sink<40xf32>, f32
  phase.yield
}

// CHECK-NOT: phase.kernel @fill
phase.kernel @fill attributes {max_items = 40} count {
  %n = arith.constant 40 : i32
  phase.yield %n : i32
} body {
^bb0(%i: i32):
  %one = arith.constant 1.0 : f32
  %c = phase.sink @c : !phase.sink<40xf32>
  phase.scatter set %c[%i], %one : !phase.sink<40xf32>, f32
  phase.yield
}

phase.kernel @spread attributes {max_items = 40} count {
  %n = arith.constant 40 : i32
  phase.yield %n : i32
} body {
^bb0(%i: i32):
  %first = arith.constant 0 : i32
  %a = phase.table @a : !phase.table<40xf32>
  %x = phase.gather %a[%first] : !phase.table<40xf32> -> f32
  %c = phase.sink @c : !phase.sink<40xf32>
  phase.scatter set %c[%i], %x : !phase.sink<40xf32>, f32
  phase.yield
}

phase.kernel @ask attributes {max_items = 1} count {
  %n = arith.constant 1 : i32
  phase.yield %n : i32
} body {
^bb0(%i: i32):
  %asked = phase.sink @asked : !phase.sink<i32>
  phase.scatter set %asked[], %i : !phase.sink<i32>, i32
  phase.yield
}

// CHECK: "joins" [@copy.fused]
phase.program "joins" [@copy, @fill, @clear] inputs [] outputs []

// CHECK: "reads a write" [@clear, @copy]
phase.program "reads a write" [@clear, @copy] inputs [] outputs []

// CHECK: "overwrites another item's read" [@spread, @clear]
phase.program "overwrites another item's read" [@spread, @clear] inputs [] outputs []

// CHECK: "writes a count" [@copy, @ask]
phase.program "writes a count" [@copy, @ask] inputs [] outputs []
