// RUN: phasec-opt %s --split-input-file --flatten-kernels --verify-diagnostics

phase.tensor param @grid : tensor<64x64xf32>
phase.tensor state @out : tensor<64xf32>

// expected-error @below {{'big' would keep 67108896 rows of 64 values between two launches, which is 2^31 or more}}
phase.kernel @big attributes {max_items = 65536,
    partition = #tile.partition<split = true, cut_tables = true, activations = 0,
                                half = false, items = 1, samples = 1>} count {
  %n = arith.constant 65536 : i32
  phase.yield %n : i32
} body {
^bb0(%item: i32):
  %n = arith.constant 1024 : i32
  %rows = phase.map %n bound 1024 stacks 1 -> (tensor<1024x64xf32>) {
  ^bb0(%i: i32):
    %grid = phase.table @grid : !phase.table<64x64xf32>
    %row = phase.gather %grid[%item] : !phase.table<64x64xf32> -> tensor<64xf32>
    phase.yield %row : tensor<64xf32>
  }
  %row = phase.extract %rows[%item] : tensor<1024x64xf32> -> tensor<64xf32>
  %out = phase.sink @out : !phase.sink<64xf32>
  phase.scatter add %out[], %row : !phase.sink<64xf32>, tensor<64xf32>
  phase.yield
}

// -----

phase.tensor state @report : tensor<2xi32>

// expected-error @below {{needs a report of 'tensor<3xi32>'}}
phase.kernel @fit attributes {max_items = 1, report = @report} count {
  %n = arith.constant 1 : i32
  phase.yield %n : i32
} body {
^bb0(%item: i32):
  phase.yield
}
