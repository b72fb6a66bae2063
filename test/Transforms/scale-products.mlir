// RUN: phasec-opt %s --scale-scratch --scale-products | FileCheck %s

phase.tensor derived @w : tensor<2x2x8x8xf16>
phase.tensor derived @w.unit : tensor<f32>
phase.tensor derived @g : tensor<16x16xf32>
phase.tensor scratch @x : tensor<8x16xf32>
// CHECK: phase.tensor scratch @rows.units : tensor<8xf32>
// CHECK: phase.tensor scratch @pairs : tensor<8x2xf32>
phase.tensor scratch @rows : tensor<8x16xf16>
phase.tensor scratch @pairs : tensor<8x2xf16>

// The unit goes past a product and a rectifier, whose result is bounded. So it is
// rounded as it is, and measured afterwards.
// CHECK-LABEL: tile.kernel @forward
// CHECK: [[X:%.*]], [[UNIT:%.*]] = tile.narrow
// CHECK: [[Y:%.*]] = tile.mma {{.*}}, [[X]]
// CHECK: [[BOTH:%.*]] = arith.mulf [[UNIT]]
// CHECK: [[H:%.*]] = arith.maxnumf [[Y]]
// CHECK-NEXT: {{%.*}}, [[NEXT:%.*]] = tile.narrow [[H]], [[BOTH]] {fits
// CHECK: phase.sink @rows.units
// CHECK: phase.scatter set {{.*}}, [[NEXT]]
tile.kernel @forward attributes {max_items = 8} count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
} body {
^bb0(%item: i32):
  %inputs = phase.table @x : !phase.table<8x16xf32>
  %x = phase.gather %inputs[%item] : !phase.table<8x16xf32> -> tensor<16xf32>
  %w = phase.table @w : !phase.table<2x2x8x8xf16>
  %y = tile.mma %w, %x : !phase.table<2x2x8x8xf16>, tensor<16xf32> -> tensor<16xf32>
  %units = phase.table @w.unit : !phase.table<f32>
  %unit = phase.gather %units[] : !phase.table<f32> -> f32
  %scaled = tile.scale %y, %unit : tensor<16xf32>
  %zero = arith.constant dense<0.0> : tensor<16xf32>
  %h = arith.maxnumf %scaled, %zero : tensor<16xf32>
  %half = arith.truncf %h : tensor<16xf32> to tensor<16xf16>
  %rows = phase.sink @rows : !phase.sink<8x16xf16>
  phase.scatter set %rows[%item], %half : !phase.sink<8x16xf16>, tensor<16xf16>
  %two = phase.slice %x from 0 : tensor<16xf32> -> tensor<2xf32>
  %pair = arith.truncf %two : tensor<2xf32> to tensor<2xf16>
  %pairs = phase.sink @pairs : !phase.sink<8x2xf16>
  phase.scatter set %pairs[%item], %pair : !phase.sink<8x2xf16>, tensor<2xf16>
  phase.yield
}

// What was stored is not narrowed again.
// CHECK-LABEL: tile.kernel @gradient
// CHECK-NOT: tile.narrow
// CHECK: phase.table @rows.units
// CHECK-NOT: tile.narrow
// CHECK: phase.outer_add
tile.kernel @gradient attributes {max_items = 8} count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
} body {
^bb0(%item: i32):
  %rows = phase.table @rows : !phase.table<8x16xf16>
  %half = phase.gather %rows[%item] : !phase.table<8x16xf16> -> tensor<16xf16>
  %row = arith.extf %half : tensor<16xf16> to tensor<16xf32>
  %g = phase.sink @g : !phase.sink<16x16xf32>
  phase.outer_add %g, %row, %row : !phase.sink<16x16xf32>, tensor<16xf32>, tensor<16xf32>
  phase.yield
}
