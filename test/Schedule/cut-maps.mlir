// RUN: phasec-opt %s --cut-maps | FileCheck %s

#cut = #tile.partition<split = true, cut_tables = true, activations = 12,
                       half = true, items = 64, samples = 4096>

phase.tensor param @grid : tensor<64x4xf32>
phase.tensor param @w : tensor<8x8xf32>
phase.tensor argument @cell : tensor<?xi32>

// The table's row crosses alone, as f16, and the wave is computed where it is
// used. The activation is stored after its maximum, and as f32, since the last
// piece also adds it.

// CHECK-LABEL: phase.kernel @samples
// CHECK:         %[[ROWS:.*]] = phase.map %[[N:.*]] bound 100 stacks 1 -> (tensor<100x4xf16>)
// CHECK-NOT:       math.sin
// CHECK:           phase.gather
// CHECK-NEXT:      arith.truncf
// CHECK:         %[[HIDDEN:.*]] = phase.map %[[N]] bound 100 stacks 1 -> (tensor<100x8xf32>)
// CHECK:           phase.extract %[[ROWS]]
// CHECK-NEXT:      arith.extf
// CHECK:           math.sin
// CHECK:           phase.linear
// CHECK:           arith.maxnumf
// CHECK:         phase.map %[[N]] bound 100 stacks 0 -> (f32)
// CHECK:           phase.extract %[[HIDDEN]]
// CHECK:           phase.linear
phase.kernel @samples attributes {partition = #cut} body {
^bb0(%item: i32):
  %one = arith.constant 1.0 : f32
  %loss = phase.map %item bound 100 stacks 0 -> (f32) {
  ^bb0(%i: i32):
    %zeros = arith.constant dense<0.0> : tensor<8xf32>
    %cell = arith.addi %i, %item : i32
    %t = arith.sitofp %cell : i32 to f32
    %ts = phase.splat %t : f32 -> tensor<4xf32>
    %wave = math.sin %ts : tensor<4xf32>
    %grid = phase.table @grid : !phase.table<64x4xf32>
    %row = phase.gather %grid[%cell] : !phase.table<64x4xf32> -> tensor<4xf32>
    %x = phase.concat %row, %wave : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
    %w = phase.table @w : !phase.table<8x8xf32>
    %h = phase.linear %w, %x : !phase.table<8x8xf32>, tensor<8xf32> -> tensor<8xf32>
    %a = arith.maxnumf %h, %zeros : tensor<8xf32>
    %y = phase.linear %w, %a : !phase.table<8x8xf32>, tensor<8xf32> -> tensor<8xf32>
    %z = arith.addf %y, %a : tensor<8xf32>
    %term = phase.sum %z : tensor<8xf32> -> f32
    phase.yield %term : f32
  }
  phase.backward %loss, %one
  phase.yield
}

// Without a ray loop, the argument is read outside, the table in a map of one
// iteration, and the product stays with the item.

// CHECK-LABEL: phase.kernel @points
// CHECK:         phase.table @cell
// CHECK:         %[[ROW:.*]] = phase.map %{{.*}} bound 1 stacks 1 -> (tensor<1x4xf16>)
// CHECK:           arith.muli
// CHECK:           phase.table @grid
// CHECK:           phase.yield
// CHECK-NOT:     phase.map
// CHECK:         phase.extract %[[ROW]]
// CHECK:         phase.linear
// CHECK:         phase.backward
phase.kernel @points attributes {partition = #cut} body {
^bb0(%item: i32):
  %one = arith.constant 1.0 : f32
  %cells = phase.table @cell : !phase.table<?xi32>
  %cell = phase.gather %cells[%item] : !phase.table<?xi32> -> i32
  %hash = arith.muli %cell, %cell : i32
  %grid = phase.table @grid : !phase.table<64x4xf32>
  %row = phase.gather %grid[%hash] : !phase.table<64x4xf32> -> tensor<4xf32>
  %w = phase.table @w : !phase.table<16x4xf32>
  %y = phase.linear %w, %row : !phase.table<16x4xf32>, tensor<4xf32> -> tensor<16xf32>
  %loss = phase.sum %y : tensor<16xf32> -> f32
  phase.backward %loss, %one
  phase.yield
}

// A narrow sum of table rows crosses as it is, so the backward pass of the sine
// does not read the table.

// CHECK-LABEL: phase.kernel @slopes
// CHECK:         %[[SUMS:.*]] = phase.map %{{.*}} bound 100 stacks 1 -> (tensor<100x4xf32>)
// CHECK-NOT:       math.sin
// CHECK:         phase.map %{{.*}} bound 100 stacks 0 -> (f32)
// CHECK:           phase.extract %[[SUMS]]
// CHECK:           math.sin
// CHECK:           phase.linear
phase.kernel @slopes attributes {partition = #cut} body {
^bb0(%item: i32):
  %one = arith.constant 1.0 : f32
  %eight = arith.constant 8 : i32
  %loss = phase.map %item bound 100 stacks 0 -> (f32) {
  ^bb0(%i: i32):
    %blend = phase.map %eight bound 8 stacks 0 -> (tensor<4xf32>) {
    ^bb0(%corner: i32):
      %cell = arith.addi %i, %corner : i32
      %grid = phase.table @grid : !phase.table<64x4xf32>
      %row = phase.gather %grid[%cell] : !phase.table<64x4xf32> -> tensor<4xf32>
      phase.yield %row : tensor<4xf32>
    }
    %wave = math.sin %blend : tensor<4xf32>
    %w = phase.table @w : !phase.table<16x4xf32>
    %y = phase.linear %w, %wave : !phase.table<16x4xf32>, tensor<4xf32> -> tensor<16xf32>
    %term = phase.sum %y : tensor<16xf32> -> f32
    phase.yield %term : f32
  }
  phase.backward %loss, %one
  phase.yield
}

// A short loop that only reads a table is a lookup, unless it is marked. So the
// pieces of a short ray keep its mark.

// CHECK-LABEL: phase.kernel @short_ray
// CHECK:         phase.map %{{.*}} bound 8 stacks 1 -> (tensor<8x4xf16>)
// CHECK:           phase.yield
// CHECK-NEXT:    } {samples = true}
// CHECK:           phase.linear
phase.kernel @short_ray attributes {partition = #cut} body {
^bb0(%item: i32):
  %one = arith.constant 1.0 : f32
  %count = arith.constant 8 : i32
  %loss = phase.map %count bound 8 stacks 0 -> (f32) {
  ^bb0(%i: i32):
    %cell = arith.addi %i, %item : i32
    %grid = phase.table @grid : !phase.table<64x4xf32>
    %row = phase.gather %grid[%cell] : !phase.table<64x4xf32> -> tensor<4xf32>
    %x = phase.concat %row, %row : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
    %w = phase.table @w : !phase.table<8x8xf32>
    %h = phase.linear %w, %x : !phase.table<8x8xf32>, tensor<8xf32> -> tensor<8xf32>
    %term = phase.sum %h : tensor<8xf32> -> f32
    phase.yield %term : f32
  } {samples = true}
  phase.backward %loss, %one
  phase.yield
}
