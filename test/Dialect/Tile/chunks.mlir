// RUN: phasec-opt %s | phasec-opt | FileCheck %s

!floats = tensor<16xf32, #tile.fragments>
!halves = tensor<16xf16, #tile.fragments>

phase.tensor derived @w : tensor<4x2x8x8xf16>
phase.tensor derived @g : tensor<32x16xf32>
phase.tensor derived @b : tensor<32xf32>
phase.tensor scratch @x : tensor<8x16xf16> {columnar}
phase.tensor scratch @dy : tensor<8x32xf16> {columnar}

// CHECK-LABEL: tile.kernel @chunks
// CHECK-SAME: columns = 16
tile.kernel @chunks attributes {schedule = #tile.schedule<width = 16, warps = 4, blocks = 1,
    unroll = 0, merge = false, resident = 0, staged = 2048, warpgroups = false, columns = 16>} count {
  %n = arith.constant 8 : i32
  phase.yield %n : i32
} body {
^bb0(%i: i32):
  %c = arith.constant 0 : i32
  %zero = arith.constant 0.0 : f32
  %true = arith.constant true
  %w = phase.table @w : !phase.table<4x2x8x8xf16>
  %x = phase.table @x : !phase.table<8x16xf16>
  %b = phase.sink @b : !phase.sink<32xf32>
  // CHECK: tile.alloc {start = 64 : i64} : !tile.buffer<16 x f16, shared>
  %h = tile.alloc {start = 64} : !tile.buffer<16 x f16, shared>
  // CHECK: tile.view {{.*}} -> !tile.buffer<16 x f16, tensor>
  %v = tile.view %x[%i] : !phase.table<8x16xf16> -> !tile.buffer<16 x f16, tensor>
  // CHECK: tile.copy_in {{.*}} if %true : !phase.table<8x16xf16>, !tile.buffer<16 x f16, shared>
  tile.copy_in %x, %h if %true : !phase.table<8x16xf16>, !tile.buffer<16 x f16, shared>
  // CHECK: tile.await
  tile.await
  %out = phase.sink @x : !phase.sink<8x16xf16>
  // CHECK: tile.copy_out {{.*}} part {{.*}} of 2 : !tile.buffer<16 x f16, shared>, !phase.sink<8x16xf16>
  tile.copy_out %h, %out part %c of 2 : !tile.buffer<16 x f16, shared>, !phase.sink<8x16xf16>
  // CHECK: tile.read {{.*}} at {{.*}} -> tensor<16xf16, #tile.fragments>
  %r = tile.read %x[%i] at %c : !phase.table<8x16xf16> -> !halves
  // CHECK: tile.store
  tile.store %r, %h[%c] : !halves, !tile.buffer<16 x f16, shared>
  // CHECK: tile.load {{.*}} {offset = -3 : i64}
  %l = tile.load %v[%c] {offset = -3} : !tile.buffer<16 x f16, tensor> -> !halves
  // CHECK: tile.matmul {{.*}} ahead {
  // CHECK-NEXT: tile.request {{.*}} {offset = 16 : i64, width = 16 : i64}
  %y = tile.matmul %w[%c], %h ahead {
    tile.request %w[%c], %true {offset = 16, width = 16} : !phase.table<4x2x8x8xf16>
  } : !phase.table<4x2x8x8xf16>, !tile.buffer<16 x f16, shared> -> !floats
  // CHECK: tile.pack {{.*}} {top = 8 : i64}
  %unit = tile.pack %y, %h[%c], %zero {top = 8} : !floats, !tile.buffer<16 x f16, shared>
  // CHECK: tile.broadcast
  %units = tile.broadcast %unit : f32 -> !floats
  // CHECK: tile.lookup dense<[1, 2, 3]>
  %k = tile.lookup dense<[1, 2, 3]> : tensor<3xi32> at %c -> tensor<16xi32, #tile.fragments>
  // CHECK: tile.before 3 at
  %first = tile.before 3 at %c : tensor<16xi1, #tile.fragments>
  // CHECK: tile.row_max {{.*}} {size = 9 : i64}
  %most = tile.row_max %y at %c, %zero {size = 9} : !floats
  // CHECK: tile.row_sum {{.*}} {size = 9 : i64}
  %sum = tile.row_sum %y at %c, %zero {size = 9} : !floats
  // CHECK: tile.convert {{.*}} -> tensor<3xf32>
  %plain = tile.convert %y : !floats -> tensor<3xf32>
  // CHECK: tile.greatest {{.*}} : tensor<3xf32>
  %greatest = tile.greatest %plain : tensor<3xf32>
  // CHECK: tile.write add
  tile.write add %b[] at %c, %y : !phase.sink<32xf32>, !floats
  %g = phase.sink @g : !phase.sink<32x16xf32>
  // CHECK: tile.splice {{.*}} from [0, 0] take [16, 16]
  %both = tile.splice %y, %units from [0, 0] take [16, 16] : (!floats, !floats) -> tensor<32xf32, #tile.fragments>
  // CHECK: tile.block_sum {{.*}} biases({{.*}} : !phase.sink<32xf32>)
  tile.block_sum %g, %both, %y biases(%b : !phase.sink<32xf32>)
      : !phase.sink<32x16xf32>, tensor<32xf32, #tile.fragments>, !floats
  %dy = phase.table @dy : !phase.table<8x32xf16>
  // CHECK: tile.outer_sum {{.*}} units() biases({{.*}}) {finite_columns}
  tile.outer_sum %g, %dy, %x units() biases(%b : !phase.sink<32xf32>) {finite_columns}
      : !phase.sink<32x16xf32>, !phase.table<8x32xf16>, !phase.table<8x16xf16>
  phase.yield
}
