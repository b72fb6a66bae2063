// RUN: phasec-opt %s --choose-partitions=gpu | FileCheck %s --check-prefixes=CHECK,GPU
// RUN: phasec-opt %s --choose-partitions | FileCheck %s --check-prefixes=CHECK,CPU

phase.tensor param @grid : tensor<64xf32>
phase.tensor param @w : tensor<4096x4096xf32>
phase.tensor state @report : tensor<3xi32>

// CHECK-LABEL: phase.kernel @forward body
phase.kernel @forward body {
^bb0(%item: i32):
  phase.yield
}

// Rays of any length need little more room than their batch, if they keep all.

// CHECK-LABEL: phase.kernel @rays
// GPU-SAME: <split = true, cut_tables = true, activations = 320, half = true, items = 500, samples = 1250, weights = 24576>
// CPU-SAME: <split = true, cut_tables = true, activations = 1024, half = false, items = 500, samples = 1250>
phase.kernel @rays attributes {max_items = 500, batch = 1000, report = @report} count {
  %n = arith.constant 500 : i32
  phase.yield %n : i32
} body {
^bb0(%item: i32):
  %loss = phase.map %item bound 500 stacks 0 -> (f32) {
  ^bb0(%i: i32):
    %grid = phase.table @grid : !phase.table<64xf32>
    %x = phase.gather %grid[%item] : !phase.table<64xf32> -> f32
    phase.yield %x : f32
  }
  phase.backward %loss, %loss
  phase.yield
}

// Rays that stop on their field get room for samples that they will not keep. If
// they also search for their samples, two rounds share that room.

// CHECK-LABEL: phase.kernel @stops
// GPU-SAME: samples = 6000, weights = 24576>
// CPU-SAME: samples = 3000, rounds = [24]>
phase.kernel @stops attributes {max_items = 500, batch = 1000, report = @report} count {
  %n = arith.constant 500 : i32
  phase.yield %n : i32
} body {
^bb0(%item: i32):
  %zero = arith.constant 0.0 : f32
  %loss, %trips = phase.scan %item bound 500 from(%zero : f32) -> (f32, i32) {
  ^bb0(%i: i32, %sum: f32):
    %clear = arith.cmpf ole, %sum, %zero : f32
    phase.guard %clear
    %cell = phase.scan %item bound 500 -> (i32) {
    ^bb0(%j: i32):
      %empty = arith.cmpi slt, %j, %i : i32
      phase.guard %empty
      phase.yield
    }
    %grid = phase.table @grid : !phase.table<64xf32>
    %x = phase.gather %grid[%cell] : !phase.table<64xf32> -> f32
    %next = arith.addf %sum, %x : f32
    phase.yield %next : f32
  }
  phase.backward %loss, %loss
  phase.yield
}

// A call with wide products takes smaller chunks, and on a GPU stores its layers.

// CHECK-LABEL: phase.kernel @wide
// GPU-SAME: cut_tables = true, {{.*}} items = 262144, samples = 129055, weights = 24576, layered = true>
// CPU-SAME: cut_tables = false, {{.*}} items = 16384, samples = 10810>
phase.kernel @wide body {
^bb0(%item: i32):
  %x = arith.constant dense<1.0> : tensor<4096xf32>
  %w = phase.table @w : !phase.table<4096x4096xf32>
  %y = phase.linear %w, %x : !phase.table<4096x4096xf32>, tensor<4096xf32> -> tensor<4096xf32>
  %loss = phase.sum %y : tensor<4096xf32> -> f32
  phase.backward %loss, %loss
  phase.yield
}

// CHECK-LABEL: phase.kernel @given
// CHECK-SAME: <split = false, cut_tables = false, activations = 0, half = false, items = 1, samples = 2>
phase.kernel @given attributes {
    partition = #tile.partition<split = false, cut_tables = false, activations = 0,
                                half = false, items = 1, samples = 2>} body {
^bb0(%item: i32):
  %one = arith.constant 1.0 : f32
  phase.backward %one, %one
  phase.yield
}
