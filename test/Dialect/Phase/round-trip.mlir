// Each op prints as it is written here, and survives the generic form.
// RUN: phasec-opt %s | FileCheck %s
// RUN: phasec-opt %s --mlir-print-op-generic | phasec-opt | FileCheck %s

// CHECK: phase.tensor param @w : tensor<2x3xf32> {gradient = @g}
phase.tensor param @w : tensor<2x3xf32> {gradient = @g}
// CHECK: phase.tensor derived @g : tensor<2x3xf32>
phase.tensor derived @g : tensor<2x3xf32>
// CHECK: phase.tensor state @report : tensor<3xi32> {is_unsigned}
phase.tensor state @report : tensor<3xi32> {is_unsigned}
// CHECK: phase.tensor extern @e : tensor<f32>
phase.tensor extern @e : tensor<f32>
// CHECK: phase.tensor scratch @t : tensor<8x2xf16> {columnar}
phase.tensor scratch @t : tensor<8x2xf16> {columnar}
// CHECK: phase.tensor argument @x : tensor<?x3xf32> {label = "x"}
phase.tensor argument @x : tensor<?x3xf32> {label = "x"}
// CHECK: phase.tensor result @y : tensor<?xi1> {label = "y"}
phase.tensor result @y : tensor<?xi1> {label = "y"}

// CHECK: phase.program "f" [@f] inputs [@x] outputs [@y]
phase.program "f" [@f] inputs [@x] outputs [@y]

// CHECK: phase.kernel @counted attributes {batch = 4 : i64, max_items = 8 : i64, report = @report} count {
phase.kernel @counted attributes {batch = 4 : i64, max_items = 8 : i64, report = @report} count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
// CHECK: } body {
} body {
^bb0(%i: i32):
  phase.yield
}

// CHECK: phase.kernel @f body {
phase.kernel @f body {
^bb0(%i: i32):
  // CHECK: phase.table @w : !phase.table<2x3xf32>
  %w = phase.table @w : !phase.table<2x3xf32>
  // CHECK: phase.table @e : !phase.table<f32>
  %e = phase.table @e : !phase.table<f32>
  // CHECK: phase.table @x : !phase.table<?x3xf32>
  %in = phase.table @x : !phase.table<?x3xf32>
  // CHECK: phase.sink @g : !phase.sink<3x2xf32>
  %g = phase.sink @g : !phase.sink<3x2xf32>
  // CHECK: phase.gather %{{.*}}[] : !phase.table<f32> -> f32
  %x = phase.gather %e[] : !phase.table<f32> -> f32
  // CHECK: phase.gather %{{.*}}[%{{.*}}] : !phase.table<?x3xf32> -> tensor<3xf32>
  %v = phase.gather %in[%i] : !phase.table<?x3xf32> -> tensor<3xf32>
  // CHECK: phase.linear %{{.*}}, %{{.*}} : !phase.table<2x3xf32>, tensor<3xf32> -> tensor<2xf32>
  %h = phase.linear %w, %v : !phase.table<2x3xf32>, tensor<3xf32> -> tensor<2xf32>
  // CHECK: phase.linear transposed %{{.*}}, %{{.*}} : !phase.table<2x3xf32>, tensor<2xf32> -> tensor<3xf32>
  %u = phase.linear transposed %w, %h : !phase.table<2x3xf32>, tensor<2xf32> -> tensor<3xf32>
  // CHECK: phase.outer_add %{{.*}}, %{{.*}}, %{{.*}} : !phase.sink<3x2xf32>, tensor<3xf32>, tensor<2xf32>
  phase.outer_add %g, %v, %h : !phase.sink<3x2xf32>, tensor<3xf32>, tensor<2xf32>
  %all = phase.table @w : !phase.table<1x2x3xf32>
  // CHECK: phase.linear %{{.*}}[%{{.*}}], %{{.*}} : !phase.table<1x2x3xf32>, tensor<3xf32> -> tensor<2xf32>
  %picked = phase.linear %all[%i], %v : !phase.table<1x2x3xf32>, tensor<3xf32> -> tensor<2xf32>
  %each = phase.sink @w : !phase.sink<1x2x3xf32>
  // CHECK: phase.outer_add %{{.*}}[%{{.*}}], %{{.*}}, %{{.*}} : !phase.sink<1x2x3xf32>
  phase.outer_add %each[%i], %h, %v : !phase.sink<1x2x3xf32>, tensor<2xf32>, tensor<3xf32>
  // CHECK: phase.scatter set %{{.*}}[%{{.*}}], %{{.*}} : !phase.sink<3x2xf32>, tensor<2xf32>
  phase.scatter set %g[%i], %h : !phase.sink<3x2xf32>, tensor<2xf32>
  // CHECK: phase.scatter add %{{.*}}[%{{.*}}, %{{.*}}], %{{.*}} : !phase.sink<3x2xf32>, f32
  phase.scatter add %g[%i, %i], %x : !phase.sink<3x2xf32>, f32
  // CHECK: phase.scatter max %{{.*}}[%{{.*}}, %{{.*}}], %{{.*}} : !phase.sink<3x2xf32>, f32
  phase.scatter max %g[%i, %i], %x : !phase.sink<3x2xf32>, f32

  // CHECK: phase.splat %{{.*}} : f32 -> tensor<3xf32>
  %same = phase.splat %x : f32 -> tensor<3xf32>
  // CHECK: phase.sum %{{.*}} : tensor<3xf32> -> f32
  %sum = phase.sum %v : tensor<3xf32> -> f32
  // CHECK: phase.stack %{{.*}}, %{{.*}} : (tensor<3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  %rows = phase.stack %u, %v : (tensor<3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  // CHECK: phase.concat %{{.*}}, %{{.*}} : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  %long = phase.concat %h, %v : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  // CHECK: phase.slice %{{.*}} from 1 : tensor<5xf32> -> tensor<4xf32>
  %tail = phase.slice %long from 1 : tensor<5xf32> -> tensor<4xf32>
  // CHECK: phase.reshape %{{.*}} : tensor<4xf32> -> tensor<2x2xf32>
  %square = phase.reshape %tail : tensor<4xf32> -> tensor<2x2xf32>
  // CHECK: phase.extract %{{.*}}[%{{.*}}] : tensor<2x3xf32> -> tensor<3xf32>
  %row = phase.extract %rows[%i] : tensor<2x3xf32> -> tensor<3xf32>
  // CHECK: phase.insert %{{.*}}, %{{.*}}[%{{.*}}] : f32 into tensor<3xf32>
  %changed = phase.insert %x, %v[%i] : f32 into tensor<3xf32>

  // CHECK: phase.map %{{.*}} bound 8 stacks 1 -> (tensor<8xi32>, f32) {
  %m:2 = phase.map %i bound 8 stacks 1 -> (tensor<8xi32>, f32) {
  ^bb0(%j: i32):
    phase.yield %j, %x : i32, f32
  }
  // CHECK: phase.scan %{{.*}} bound 8 from(%{{.*}} : f32) -> (f32, tensor<8xf32>, i32) {
  %s:3 = phase.scan %i bound 8 from(%x : f32) -> (f32, tensor<8xf32>, i32) {
  ^bb0(%j: i32, %carried: f32):
    %go = arith.constant true
    // CHECK: phase.guard %{{.*}}
    phase.guard %go
    phase.yield %carried, %carried : f32, f32
  }
  // CHECK: phase.scan reverse %{{.*}} bound 8 -> (i32) {
  %trips = phase.scan reverse %i bound 8 -> (i32) {
  ^bb0(%j: i32):
    phase.yield
  }

  // CHECK: phase.detach %{{.*}} : f32
  %fixed = phase.detach %x : f32
  // CHECK: phase.custom %{{.*}}, %{{.*}} : (f32, i32) -> f32 primal {
  %c = phase.custom %x, %i : (f32, i32) -> f32 primal {
  ^bb0(%a: f32, %k: i32):
    phase.yield %a : f32
  // CHECK: } tangent {
  } tangent {
  ^bb0(%a: f32, %k: i32, %da: f32):
    phase.yield %da : f32
  }
  // CHECK: phase.backward %{{.*}}, %{{.*}}
  phase.backward %c, %x
  // CHECK: phase.tangent %{{.*}} : !phase.table<2x3xf32>
  %dw = phase.tangent %w : !phase.table<2x3xf32>
  // CHECK: phase.pullback %{{.*}}, %{{.*}}
  phase.pullback %c, %x
  phase.yield
}
