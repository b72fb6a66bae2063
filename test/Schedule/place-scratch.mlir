// RUN: phasec-opt %s --place-scratch | FileCheck %s
// RUN: phasec-opt %s --place-scratch --place-scratch | FileCheck %s

// CHECK-NOT: @unused
phase.tensor scratch @unused : tensor<8xf32>
// Of 128 rows, three halves take two words, so 1024 bytes; a flag takes a word, so 512.
phase.tensor scratch @halves : tensor<100x3xf16> {columnar}
phase.tensor scratch @flags : tensor<100xi1> {columnar}
phase.tensor scratch @bytes : tensor<100xi1>
phase.tensor scratch @later : tensor<200xf32>

tile.kernel @first count {
  %n = arith.constant 1 : i32
  phase.yield %n : i32
} body {
^bb0(%index: i32):
  %a = phase.sink @halves : !phase.sink<100x3xf16>
  %b = phase.sink @flags : !phase.sink<100xi1>
  phase.yield
}

tile.kernel @second count {
  %n = arith.constant 1 : i32
  phase.yield %n : i32
} body {
^bb0(%index: i32):
  %b = phase.table @flags : !phase.table<100xi1>
  %c = phase.table @bytes : !phase.table<100xi1>
  %d = phase.sink @later : !phase.sink<200xf32>
  phase.yield
}

// CHECK-LABEL: plan.program "p"
// CHECK-NEXT:    plan.reserve @bytes at 1536
// CHECK-NEXT:    plan.clear @bytes
// CHECK-NEXT:    plan.reserve @halves at 0
// CHECK-NEXT:    plan.reserve @flags at 1024
// CHECK-NEXT:    plan.launch @first
// CHECK-NEXT:    plan.release @halves
// CHECK-NEXT:    plan.reserve @later at 0
// CHECK-NEXT:    plan.launch @second
// CHECK-COUNT-3: plan.release
plan.program "p" inputs [] outputs [] {
  plan.clear @bytes
  plan.launch @first
  plan.launch @second
}

// A tensor has the same place in every program.

// CHECK-LABEL: plan.program "q"
// CHECK-NEXT:    plan.reserve @bytes at 1536
plan.program "q" inputs [] outputs [] {
  plan.clear @bytes
}

// What repeated steps get from before them lasts through all of them.

phase.tensor scratch @shared : tensor<8xf32>
phase.tensor scratch @own : tensor<8xf32>

// CHECK-LABEL: plan.program "r"
// CHECK:         plan.reserve @shared at 256
// CHECK:         plan.reserve @own at 0
// CHECK:         plan.release @own
// CHECK-NEXT:    plan.repeat
// CHECK-NEXT:    plan.release @shared
plan.program "r" inputs [] outputs [] {
  plan.clear @shared
  plan.clear @shared
  plan.clear @own
  plan.repeat 2 steps {times = 2}
}
