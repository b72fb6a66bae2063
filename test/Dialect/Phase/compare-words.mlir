// RUN: phasec-opt %s --phase-simplify | FileCheck %s

phase.tensor state @words : tensor<1xi32>
phase.tensor state @tests : tensor<1x6xi1>

// A quarter is 2^22 in 24 bits, and 0.1 lies between 1677721 and 1677722.
// CHECK-DAG: %[[QUARTER:.*]] = arith.constant 1073741824 : i32
// CHECK-DAG: %[[ABOVE:.*]] = arith.constant 1073742080 : i32
// CHECK-DAG: %[[TENTH:.*]] = arith.constant 429496832 : i32
// CHECK-DAG: arith.cmpi ult, %{{.*}}, %[[QUARTER]]
// CHECK-DAG: arith.cmpi ult, %{{.*}}, %[[ABOVE]]
// CHECK-DAG: arith.cmpi uge, %{{.*}}, %[[ABOVE]]
// CHECK-DAG: arith.cmpi uge, %{{.*}}, %[[QUARTER]]
// CHECK-DAG: arith.cmpi ult, %{{.*}}, %[[TENTH]]
// No word is as large as 1.
// CHECK-DAG: arith.cmpf olt
phase.kernel @k body {
^bb0(%item: i32):
  %eight = arith.constant 8 : i32
  %scale = arith.constant 16777216.0 : f32
  %quarter = arith.constant 0.25 : f32
  %tenth = arith.constant 0.1 : f32
  %one = arith.constant 1.0 : f32
  %words = phase.table @words : !phase.table<1xi32>
  %word = phase.gather %words[%item] : !phase.table<1xi32> -> i32
  %bits = arith.shrui %word, %eight : i32
  %whole = arith.uitofp %bits : i32 to f32
  %u = arith.divf %whole, %scale : f32
  %a = arith.cmpf olt, %u, %quarter : f32
  %b = arith.cmpf ole, %u, %quarter : f32
  %c = arith.cmpf ogt, %u, %quarter : f32
  %d = arith.cmpf oge, %u, %quarter : f32
  %e = arith.cmpf olt, %u, %tenth : f32
  %f = arith.cmpf olt, %u, %one : f32
  %all = phase.stack %a, %b, %c, %d, %e, %f : (i1, i1, i1, i1, i1, i1) -> tensor<6xi1>
  %tests = phase.sink @tests : !phase.sink<1x6xi1>
  phase.scatter set %tests[%item], %all : !phase.sink<1x6xi1>, tensor<6xi1>
  phase.yield
}
