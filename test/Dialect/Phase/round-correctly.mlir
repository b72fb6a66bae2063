// RUN: phasec-opt %s --phase-round-correctly | FileCheck %s

phase.tensor extern @input : tensor<8xf32>
phase.tensor scratch @between : tensor<8xf32>

// CHECK-LABEL: @writes
// CHECK: math.sqrt %{{[0-9]+}} : f32
// CHECK: math.exp
// CHECK: arith.divf {{.*}} {correctly_rounded}
// CHECK: arith.divf %{{[0-9]+}}, %{{[0-9]+}} : f32
phase.kernel @writes body {
^bb0(%item: i32):
  %table = phase.table @input : !phase.table<8xf32>
  %x = phase.gather %table[%item] : !phase.table<8xf32> -> f32
  %root = math.sqrt %x : f32
  %approximate = math.exp %root : f32
  %stored = arith.divf %approximate, %x : f32
  %sink = phase.sink @between : !phase.sink<8xf32>
  phase.scatter set %sink[%item], %stored : !phase.sink<8xf32>, f32
  %signed = arith.divf %x, %root : f32
  %zero = arith.constant 0.0 : f32
  %positive = arith.cmpf ogt, %signed, %zero : f32
  phase.yield
}

phase.kernel @floors body {
^bb0(%item: i32):
  %table = phase.table @between : !phase.table<8xf32>
  %x = phase.gather %table[%item] : !phase.table<8xf32> -> f32
  %whole = math.floor %x : f32
  phase.yield
}
