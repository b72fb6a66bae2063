// RUN: phasec-opt %s --assign-layouts | FileCheck %s
// RUN: not phasec-opt %s --lower-kernels=target=sm_90 2>&1 | FileCheck %s --check-prefix=REFUSED

// REFUSED: error: this kernel's products have no layout

#schedule = #tile.schedule<width = 32, warps = 4, blocks = 1, unroll = 64, merge = false,
                           resident = 96, staged = 0, warpgroups = false>
!matrix = !phase.table<2x2x8x8xf16>
!vector = tensor<16xf32>

phase.tensor derived @w : tensor<2x2x8x8xf16>
phase.tensor derived @bias : tensor<16xf32>
phase.tensor derived @g : tensor<16x16xf32>
phase.tensor derived @g.bias : tensor<16xf32>
phase.tensor scratch @x : tensor<8x16xf32>
phase.tensor scratch @short : tensor<8x3xf32>
phase.tensor scratch @y : tensor<8x16xf32>
phase.tensor scratch @first : tensor<8xf32>

// From a read to a write, nothing moves between lanes. Only the element that is wanted
// alone needs the plain layout, and the bias is added in both.
// CHECK-LABEL: tile.kernel @chain
// CHECK-NOT: tile.convert
// CHECK: [[X:%.*]] = tile.read
// CHECK: [[Y:%.*]] = tile.mma {{.*}}, [[X]]
// CHECK-NEXT: [[PLAIN:%.*]] = tile.convert [[Y]] : tensor<16xf32, #tile.fragments> -> tensor<16xf32>
// CHECK: arith.addf [[PLAIN]], {{.*}} : tensor<16xf32>
// CHECK-NEXT: [[H:%.*]] = arith.addf [[Y]], {{.*}} : tensor<16xf32, #tile.fragments>
// CHECK-NEXT: [[Z:%.*]] = tile.mma {{.*}}, [[H]]
// CHECK-NOT: tile.convert
// CHECK: tile.write set {{.*}}, [[Z]]
tile.kernel @chain attributes {max_items = 8, schedule = #schedule} count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
} body {
^bb0(%item: i32):
  %inputs = phase.table @x : !phase.table<8x16xf32>
  %x = phase.gather %inputs[%item] : !phase.table<8x16xf32> -> !vector
  %w = phase.table @w : !matrix
  %y = tile.mma %w, %x : !matrix, !vector -> !vector
  %biases = phase.table @bias : !phase.table<16xf32>
  %bias = phase.gather %biases[] : !phase.table<16xf32> -> !vector
  %h = arith.addf %y, %bias : !vector
  %z = tile.mma %w, %h : !matrix, !vector -> !vector
  %out = phase.sink @y : !phase.sink<8x16xf32>
  phase.scatter set %out[%item], %z : !phase.sink<8x16xf32>, !vector
  %zero = arith.constant 0 : i32
  %first = phase.extract %h[%zero] : !vector -> f32
  %firsts = phase.sink @first : !phase.sink<8xf32>
  phase.scatter set %firsts[%item], %first : !phase.sink<8xf32>, f32
  phase.yield
}

// The first eight columns pass through. The others come from two parts, and meet in the lanes.
// CHECK-LABEL: tile.kernel @joined
// CHECK: [[Y:%.*]] = tile.mma
// CHECK: [[PART:%.*]] = tile.splice [[Y]] from [0] take [13]
// CHECK: [[WHOLE:%.*]] = phase.concat
// CHECK-NEXT: [[MOVED:%.*]] = tile.convert [[WHOLE]]
// CHECK-NEXT: [[INPUT:%.*]] = tile.splice [[PART]], [[MOVED]] from [0, 8] take [8, 8]
// CHECK-NEXT: tile.mma {{.*}}, [[INPUT]]
tile.kernel @joined attributes {max_items = 8, schedule = #schedule} count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
} body {
^bb0(%item: i32):
  %w = phase.table @w : !matrix
  %ones = arith.constant dense<1.0> : !vector
  %y = tile.mma %w, %ones : !matrix, !vector -> !vector
  %part = phase.slice %y from 0 : !vector -> tensor<13xf32>
  %shorts = phase.table @short : !phase.table<8x3xf32>
  %short = phase.gather %shorts[%item] : !phase.table<8x3xf32> -> tensor<3xf32>
  %whole = phase.concat %part, %short : (tensor<13xf32>, tensor<3xf32>) -> !vector
  %z = tile.mma %w, %whole : !matrix, !vector -> !vector
  %out = phase.sink @y : !phase.sink<8x16xf32>
  phase.scatter set %out[%item], %z : !phase.sink<8x16xf32>, !vector
  phase.yield
}

// A branch reads again what was read before it, and its result is plain. A bias's gradient
// joins its layer's. A tensor that the kernel writes is read at once, in the lanes.
// CHECK-LABEL: tile.kernel @branch
// CHECK-NOT: phase.gather
// CHECK: [[CHOSEN:%.*]] = scf.if
// CHECK: tile.read
// CHECK: tile.mma
// CHECK-NEXT: tile.convert
// CHECK: [[ROWS:%.*]] = tile.convert [[CHOSEN]]
// CHECK: [[OLD:%.*]] = phase.gather
// CHECK-NEXT: [[COLUMNS:%.*]] = tile.convert [[OLD]]
// CHECK: tile.block_sum {{.*}}, [[ROWS]], [[COLUMNS]] biases(
// CHECK-NOT: phase.scatter add
tile.kernel @branch attributes {max_items = 8, schedule = #schedule} count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
} body {
^bb0(%item: i32):
  %inputs = phase.table @x : !phase.table<8x16xf32>
  %x = phase.gather %inputs[%item] : !phase.table<8x16xf32> -> !vector
  %three = arith.constant 3 : i32
  %early = arith.cmpi slt, %item, %three : i32
  %zeros = arith.constant dense<0.0> : !vector
  %chosen = scf.if %early -> !vector {
    %w = phase.table @w : !matrix
    %y = tile.mma %w, %x : !matrix, !vector -> !vector
    scf.yield %y : !vector
  } else {
    scf.yield %zeros : !vector
  }
  %before = phase.table @y : !phase.table<8x16xf32>
  %old = phase.gather %before[%item] : !phase.table<8x16xf32> -> !vector
  %g = phase.sink @g : !phase.sink<16x16xf32>
  phase.outer_add %g, %chosen, %old : !phase.sink<16x16xf32>, !vector, !vector
  %b = phase.sink @g.bias : !phase.sink<16xf32>
  phase.scatter add %b[], %chosen : !phase.sink<16xf32>, !vector
  %out = phase.sink @y : !phase.sink<8x16xf32>
  phase.scatter set %out[%item], %chosen : !phase.sink<8x16xf32>, !vector
  phase.yield
}
