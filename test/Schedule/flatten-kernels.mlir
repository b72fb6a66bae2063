// RUN: phasec-opt %s --split-input-file --flatten-kernels | FileCheck %s

// A called kernel is one launch, which reads its range from the call tensor.

// CHECK:       phase.tensor derived @copy.call : tensor<3xi32>
// CHECK:       tile.kernel @f count
// CHECK:         %[[ONE:.*]] = arith.constant 1 : i32
// CHECK:         %[[LEFT:.*]] = phase.gather %{{.*}}[%[[ONE]]]
// CHECK:         phase.yield %[[LEFT]]
// CHECK:       ^bb0(%[[INDEX:.*]]: i32):
// CHECK:         %[[ITEM:.*]] = arith.addi %{{.*}}, %[[INDEX]]
// CHECK:         phase.scatter set %{{.*}}[%[[ITEM]]]
// CHECK:       plan.program "copy" inputs [] outputs [@f.y] attributes {call = @copy.call} {
// CHECK-NEXT:    plan.launch @f
// CHECK-NEXT:  }
phase.tensor result @f.y : tensor<?xi32> {label = "y"}
phase.kernel @f body {
^bb0(%item: i32):
  %y = phase.sink @f.y : !phase.sink<?xi32>
  phase.scatter set %y[%item], %item : !phase.sink<?xi32>, i32
  phase.yield
}
phase.program "copy" [@f] inputs [] outputs [@f.y]

// -----

// A ray kernel as autodiff leaves it.

// CHECK-LABEL: phase.tensor scratch @fit.sums0
// The sampler runs once to count, and writes only its count and the prefix sums.
// CHECK:       tile.kernel @fit.1.items attributes {max_items = 1000
// CHECK:         phase.guard
// CHECK-NOT:     @fit.rows
// CHECK-NOT:     @loss
// CHECK:         phase.sink @fit.sums0
// It runs again, without its guard, for the items that fit.
// CHECK:       phase.tensor scratch @[[T:fit.rows[0-9]+]] : tensor<4128xf32> {columnar}
// CHECK:       tile.kernel @fit.3.samples attributes {max_items = 4096
// CHECK-NOT:     phase.map
// CHECK-NOT:     arith.select
// CHECK:         phase.table @[[T]]
// CHECK:         phase.table @grid
// CHECK:       tile.kernel @fit.4.items
// CHECK:         phase.guard
// CHECK:         phase.sink @loss
// CHECK:       tile.kernel @fit.5.items
// CHECK:         phase.scan reverse
// CHECK:       tile.kernel @fit.6.samples
// CHECK-NOT:     arith.select
// CHECK:         phase.table @[[T]]
// CHECK:         phase.sink @grid.gradient
// CHECK:       tile.kernel @fit.7.report attributes {max_items = 1
// CHECK:         phase.sink @report
// CHECK:       plan.program "step" inputs [] outputs [] attributes {max_items = 1000 : i64} {
// CHECK-NEXT:    plan.clear @fit.progress
// CHECK-NEXT:    plan.clear @fit.sums0
// CHECK-COUNT-7: plan.launch
// CHECK-NEXT:    plan.repeat 8 steps {least_items = 40 : i64, progress = @fit.progress}
// CHECK-NEXT:  }
phase.tensor param @grid : tensor<64xf32>
phase.tensor derived @grid.gradient : tensor<64xf32>
phase.tensor state @loss : tensor<f32>
phase.tensor state @report : tensor<3xi32>
phase.kernel @fit attributes {max_items = 1000, report = @report,
    partition = #tile.partition<split = true, cut_tables = true, activations = 0,
                                half = false, items = 1000, samples = 4096>} count {
  %n = arith.constant 1000 : i32
  phase.yield %n : i32
} body {
^bb0(%item: i32):
  %most = arith.constant 100 : i32
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %far = arith.sitofp %item : i32 to f32
  %end, %ts, %n = phase.scan %most bound 100 from(%zero : f32) -> (f32, tensor<100xf32>, i32) {
  ^bb0(%i: i32, %t: f32):
    %inside = arith.cmpf olt, %t, %far : f32
    phase.guard %inside
    %next = arith.addf %t, %one : f32
    phase.yield %next, %t : f32, f32
  }
  %sigmas = phase.map %n bound 100 stacks 1 -> (tensor<100xf32>) {
  ^bb0(%i: i32):
    %t = phase.extract %ts[%i] : tensor<100xf32> -> f32
    %cell = arith.fptosi %t : f32 to i32
    %grid = phase.table @grid : !phase.table<64xf32>
    %sigma = phase.gather %grid[%cell] : !phase.table<64xf32> -> f32
    phase.yield %sigma : f32
  }
  %light, %lights, %kept = phase.scan %n bound 100 from(%one : f32) -> (f32, tensor<100xf32>, i32) {
  ^bb0(%i: i32, %l: f32):
    %lit = arith.cmpf ogt, %l, %zero : f32
    phase.guard %lit
    %sigma = phase.extract %sigmas[%i] : tensor<100xf32> -> f32
    %next = arith.mulf %l, %sigma : f32
    phase.yield %next, %l : f32, f32
  }
  %loss = phase.sink @loss : !phase.sink<f32>
  phase.scatter add %loss[], %light : !phase.sink<f32>, f32
  %first, %dsigmas, %trips = phase.scan reverse %kept bound 100 from(%one : f32) -> (f32, tensor<100xf32>, i32) {
  ^bb0(%i: i32, %dl: f32):
    %sigma = phase.extract %sigmas[%i] : tensor<100xf32> -> f32
    %l = phase.extract %lights[%i] : tensor<100xf32> -> f32
    %previous = arith.mulf %dl, %sigma : f32
    %dsigma = arith.mulf %dl, %l : f32
    phase.yield %previous, %dsigma : f32, f32
  }
  phase.map %kept bound 100 stacks 0 {
  ^bb0(%i: i32):
    %t = phase.extract %ts[%i] : tensor<100xf32> -> f32
    %cell = arith.fptosi %t : f32 to i32
    %dsigma = phase.extract %dsigmas[%i] : tensor<100xf32> -> f32
    %gradient = phase.sink @grid.gradient : !phase.sink<64xf32>
    phase.scatter add %gradient[%cell], %dsigma : !phase.sink<64xf32>, f32
    phase.yield
  }
  phase.yield
}
phase.program "step" [@fit] inputs [] outputs []

// -----

// A constant count needs no prefix sums. A read of a neighbour is checked against the
// item's length, and a sum is taken by the item.

// CHECK-LABEL: phase.tensor derived @g.call
// CHECK-NOT:   .sums
// CHECK:       tile.kernel @g.1.samples attributes {max_items = 400
// CHECK:         arith.minsi %{{.*}}, %c10_i32
// CHECK:         arith.muli %{{.*}}, %c40_i32
// CHECK:         phase.linear
// CHECK:       tile.kernel @g.2.items attributes {max_items = 10
// CHECK:         phase.map %{{.*}} bound 40 stacks 0 -> (tensor<2xf32>)
// CHECK:         %[[AT:.*]] = arith.select %{{.*}}, %{{.*}}, %c-1_i32
// CHECK:         phase.gather %{{.*}}[%[[AT]]]
// CHECK-NOT:   report
// CHECK:       plan.program "g" {{.*}} attributes {call = @g.call, chunk_items = 10 : i64, chunked}
phase.tensor param @w : tensor<2x2xf32>
phase.tensor result @g.y : tensor<?x2xf32> {label = "y"}
phase.kernel @g attributes {
    partition = #tile.partition<split = true, cut_tables = true, activations = 0,
                                half = false, items = 1000, samples = 400>} body {
^bb0(%item: i32):
  %n = arith.constant 40 : i32
  %rows, %total = phase.map %n bound 40 stacks 1 -> (tensor<40x2xf32>, tensor<2xf32>) {
  ^bb0(%i: i32):
    %t = arith.sitofp %i : i32 to f32
    %x = phase.splat %t : f32 -> tensor<2xf32>
    %w = phase.table @w : !phase.table<2x2xf32>
    %h = phase.linear %w, %x : !phase.table<2x2xf32>, tensor<2xf32> -> tensor<2xf32>
    phase.yield %h, %h : tensor<2xf32>, tensor<2xf32>
  }
  %row = phase.extract %rows[%item] : tensor<40x2xf32> -> tensor<2xf32>
  %both = arith.addf %row, %total : tensor<2xf32>
  %y = phase.sink @g.y : !phase.sink<?x2xf32>
  phase.scatter set %y[%item], %both : !phase.sink<?x2xf32>, tensor<2xf32>
  phase.yield
}
phase.program "g" [@g] inputs [] outputs [@g.y]
