// Each op prints as it is written here, and survives the generic form.
// RUN: phasec-opt %s | FileCheck %s
// RUN: phasec-opt %s --mlir-print-op-generic | phasec-opt | FileCheck %s

// CHECK: phase.tensor argument @x : tensor<?xf32>
phase.tensor argument @x : tensor<?xf32>
// CHECK: phase.tensor result @y : tensor<?xf32>
phase.tensor result @y : tensor<?xf32>
// CHECK: phase.tensor derived @call : tensor<3xi32>
phase.tensor derived @call : tensor<3xi32>
// CHECK: phase.tensor scratch @t : tensor<8xf32>
phase.tensor scratch @t : tensor<8xf32>

// CHECK: tile.kernel @k count {
tile.kernel @k count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
// CHECK: } body {
} body {
^bb0(%i: i32):
  phase.yield
}

// CHECK: plan.program "f" inputs [@x] outputs [@y] attributes {call = @call, chunked} {
plan.program "f" inputs [@x] outputs [@y] attributes {call = @call, chunked} {
  // CHECK: plan.reserve @t at 4096
  plan.reserve @t at 4096
  // CHECK: plan.clear @t
  plan.clear @t
  // CHECK: plan.launch @k
  plan.launch @k
  // CHECK: plan.release @t
  plan.release @t
}

// CHECK: plan.program "g" inputs [@x] outputs [] attributes {max_items = 64 : i64} {
plan.program "g" inputs [@x] outputs [] attributes {max_items = 64} {
  plan.launch @k
  // CHECK: plan.repeat 1 steps {times = 3 : i64}
  plan.repeat 1 steps {times = 3}
  plan.launch @k
  // CHECK: plan.repeat 1 steps {least_items = 8 : i64, progress = @call}
  plan.repeat 1 steps {least_items = 8, progress = @call}
}

// CHECK-LABEL: phase.kernel @bundled
phase.kernel @bundled attributes {bundle = 6} body {
^bb0(%item: i32):
  // CHECK: %[[MEMBER:.*]] = plan.member %{{.*}}
  %member = plan.member %item
  // CHECK: plan.exchange %[[MEMBER]] stride 2 : i32 -> tensor<3xi32>
  %all = plan.exchange %member stride 2 : i32 -> tensor<3xi32>
  phase.yield
}
