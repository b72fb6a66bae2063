// RUN: phasec-opt %s --vectorize-kernels | FileCheck %s

phase.tensor state @slope : tensor<1048576xf32>
phase.tensor state @value : tensor<1048576xf32>
phase.tensor state @asked : tensor<i32>

// Where no element is set, only the slopes are read. Elsewhere an element that
// is not set is written back.

// CHECK-LABEL: phase.kernel @sparse attributes {max_items = 262144
// CHECK:         %[[SLOPES:.*]] = phase.gather {{.*}} -> tensor<4xf32>
// CHECK:         %[[MOVES:.*]] = arith.cmpf une, %[[SLOPES]]
// CHECK-NOT:     phase.gather
// CHECK:         scf.if
// CHECK:           %[[OLD:.*]] = phase.gather {{.*}} -> tensor<4xf32>
// CHECK:           %[[NEW:.*]] = arith.subf %[[OLD]], %[[SLOPES]]
// CHECK:           %[[ROW:.*]] = arith.select %[[MOVES]], %[[NEW]], %[[OLD]]
// CHECK:           phase.scatter set {{.*}}, %[[ROW]] : !phase.sink<262144x4xf32>
phase.kernel @sparse attributes {max_items = 1048576} count {
  %n = arith.constant 1048576 : i32
  phase.yield %n : i32
} body {
^bb0(%i: i32):
  %slope = phase.table @slope : !phase.table<1048576xf32>
  %value = phase.table @value : !phase.table<1048576xf32>
  %g = phase.gather %slope[%i] : !phase.table<1048576xf32> -> f32
  %x = phase.gather %value[%i] : !phase.table<1048576xf32> -> f32
  %zero = arith.constant 0.0 : f32
  %moves = arith.cmpf une, %g, %zero : f32
  scf.if %moves {
    %new = arith.subf %x, %g : f32
    %sink = phase.sink @value : !phase.sink<1048576xf32>
    phase.scatter set %sink[%i], %new : !phase.sink<1048576xf32>, f32
  }
  phase.yield
}

// This count may end inside a vector.

// CHECK-LABEL: phase.kernel @counted attributes {max_items = 1048576
phase.kernel @counted attributes {max_items = 1048576} count {
  %asked = phase.table @asked : !phase.table<i32>
  %n = phase.gather %asked[] : !phase.table<i32> -> i32
  phase.yield %n : i32
} body {
^bb0(%i: i32):
  %zero = arith.constant 0.0 : f32
  %sink = phase.sink @value : !phase.sink<1048576xf32>
  phase.scatter set %sink[%i], %zero : !phase.sink<1048576xf32>, f32
  phase.yield
}

// CHECK-LABEL: phase.kernel @numbered attributes {max_items = 1048576
phase.kernel @numbered attributes {max_items = 1048576} count {
  %n = arith.constant 1048576 : i32
  phase.yield %n : i32
} body {
^bb0(%i: i32):
  %number = arith.sitofp %i : i32 to f32
  %sink = phase.sink @value : !phase.sink<1048576xf32>
  phase.scatter set %sink[%i], %number : !phase.sink<1048576xf32>, f32
  phase.yield
}
