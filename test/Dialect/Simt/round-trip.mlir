// RUN: phasec-opt %s --mlir-print-op-generic | phasec-opt | phasec-opt | FileCheck %s

llvm.func @threads(%c: i1, %x: f32, %n: i32) {
  // CHECK: simt.index blocks
  %blocks = simt.index blocks
  // CHECK: simt.shared_memory
  %shared = simt.shared_memory
  // CHECK: simt.barrier subgroup
  simt.barrier subgroup
  // CHECK: simt.any block %arg0
  %any = simt.any block %c
  // CHECK: simt.ballot %arg0
  %ballot = simt.ballot %c
  // CHECK: simt.shuffle xor %arg1, %arg2 : f32
  %other = simt.shuffle xor %x, %n : f32
  // CHECK: simt.reduce umax %arg2 : i32
  %most = simt.reduce umax %n : i32
  // CHECK: simt.pin
  simt.pin
  // CHECK: simt.keep %arg1 : f32
  simt.keep %x : f32
  llvm.return
}

llvm.func @memory(%global: !llvm.ptr<1>, %shared: !llvm.ptr<3>, %c: i1, %x: f32) {
  // CHECK: simt.prefetch %arg0
  simt.prefetch %global
  // CHECK: simt.atomic_add %arg0, %arg3, %arg3
  simt.atomic_add %global, %x, %x
  // CHECK: simt.copy_async %arg1 + 128, %arg0 + 512 if %arg2
  simt.copy_async %shared + 128, %global + 512 if %c
  // CHECK: simt.commit_copies
  simt.commit_copies
  // CHECK: simt.await_copies 2
  simt.await_copies 2
  llvm.return
}

llvm.func @bulk(%global: !llvm.ptr<1>, %shared: !llvm.ptr<3>, %n: i32) {
  // CHECK: simt.publish
  simt.publish
  // CHECK: simt.part 128 {copies}
  simt.part 128 {copies}
  // CHECK: simt.init_signal %arg1 for 8
  simt.init_signal %shared for 8
  // CHECK: simt.arrive %arg1, %arg2
  simt.arrive %shared, %n
  // CHECK: simt.load_bulk %arg1, %arg0, %arg2, %arg1
  simt.load_bulk %shared, %global, %n, %shared
  // CHECK: simt.await_signal %arg1, %arg2
  simt.await_signal %shared, %n
  llvm.return
}

llvm.func @matrices(%row: !llvm.ptr<3>, %a: vector<2xf16>, %c: f32) {
  // CHECK: simt.load_matrix %arg0 {transposed} : vector<2xi16>
  %b:4 = simt.load_matrix %row {transposed} : vector<2xi16>
  // CHECK: simt.store_matrix %arg0, (%arg1, %arg1, %arg1, %arg1 : vector<2xf16>)
  simt.store_matrix %row, (%a, %a, %a, %a : vector<2xf16>)
  // CHECK: simt.mma (%arg1, %arg1 : vector<2xf16>) * (%arg1 : vector<2xf16>) + (%arg2, %arg2, %arg2, %arg2)
  %d:4 = simt.mma (%a, %a : vector<2xf16>) * (%a : vector<2xf16>) + (%c, %c, %c, %c)
  // CHECK: simt.group_mma ({{.*}} : vector<2xf16>) * %arg0 {along_inputs = 128 : i32, along_outputs = 256 : i32} : 8 x f32
  %e:8 = simt.group_mma (%a, %a, %a, %a : vector<2xf16>) * %row
             {along_inputs = 128 : i32, along_outputs = 256 : i32} : 8 x f32
  // CHECK: simt.group_mma {{.*}} + (%arg2, %arg2, %arg2, %arg2) {{.*}} transposed} : 4 x f32
  %f:4 = simt.group_mma (%a, %a, %a, %a : vector<2xf16>) * %row + (%c, %c, %c, %c)
             {along_inputs = 128 : i32, along_outputs = 256 : i32, transposed} : 4 x f32
  // CHECK: simt.group_mma {{.*}} async} : 4 x f32
  %g:4 = simt.group_mma (%a, %a, %a, %a : vector<2xf16>) * %row
             {along_inputs = 128 : i32, along_outputs = 256 : i32, async} : 4 x f32
  // CHECK: simt.await_mma {{.*}} : 4 x f32
  %h:4 = simt.await_mma %g#0, %g#1, %g#2, %g#3 : 4 x f32
  llvm.return
}

llvm.func @numbers(%x: f32, %w: i32) {
  // CHECK: simt.round %arg0, %arg0 {relu} : vector<2xf16>
  %pair = simt.round %x, %x {relu} : vector<2xf16>
  // CHECK: simt.pair_mul %arg1, %arg1
  %product = simt.pair_mul %w, %w
  // CHECK: simt.pair_max %arg1, %arg1
  %peak = simt.pair_max %w, %w
  // CHECK: simt.pair_positive %arg1
  %mask = simt.pair_positive %w
  // CHECK: simt.permute %arg1, %arg1 by 21520
  %bytes = simt.permute %w, %w by 0x5410
  // CHECK: simt.approximate rsqrt %arg0
  %y = simt.approximate rsqrt %x
  // CHECK: simt.divide %arg0, %arg0
  %quotient = simt.divide %x, %x
  // CHECK: simt.to_integer %arg0 {is_unsigned}
  %n = simt.to_integer %x {is_unsigned}
  llvm.return
}

// CHECK-LABEL: @product
// CHECK: simt.product %arg0, %arg1 * (%arg3, %arg3) in %arg2 {outputs = 8 : i32, transposed}
llvm.func @product(%y: !llvm.ptr, %w: !llvm.ptr<1>, %scratch: !llvm.ptr<3>, %x: f32) {
  simt.product %y, %w * (%x, %x) in %scratch {outputs = 8 : i32, transposed}
  llvm.return
}
