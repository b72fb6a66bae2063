// RUN: phasec-opt %s --expand-simt=target=vulkan_mma | FileCheck %s --check-prefix=LOADS
// RUN: phasec-opt %s --expand-simt=target=vulkan_mma --lower-simt-to-spirv=target=vulkan_mma | FileCheck %s

// A lane can work out the others' addresses, unless they come from memory.
// LOADS-LABEL: @loads
// LOADS-NOT: simt.shuffle
// LOADS-COUNT-4: llvm.load {{.*}} -> vector<2xf16>
// LOADS-COUNT-8: simt.shuffle
// LOADS-COUNT-8: llvm.load {{.*}} -> f16
// LOADS-NOT: simt.load_matrix
llvm.func @loads(%at: !llvm.ptr<1>) attributes {simt.threads = 32 : i32, tile.local_bytes = 512} {
  %thread = simt.index thread
  %shared = simt.shared_memory
  %own = llvm.getelementptr %shared[%thread] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, vector<8xf16>
  %a:4 = simt.load_matrix %own : vector<2xf16>
  %bytes = llvm.load %at : !llvm.ptr<1> -> i32
  %given = llvm.getelementptr %shared[%bytes] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i8
  %b:4 = simt.load_matrix %given {transposed} : vector<2xf16>
  llvm.return
}

// The left matrix takes its blocks row by row, as the runtime's probe does. Sums stay a matrix.
// CHECK-LABEL: spirv.func @product
// CHECK: %[[RIGHT:.*]] = spirv.FConvert
// CHECK: %[[ELEMENT:.*]] = spirv.CompositeExtract %[[RIGHT]][0
// CHECK: spirv.CompositeInsert %[[ELEMENT]], %{{.*}}[2 : i32] {{.*}}MatrixA
// CHECK: %[[SUMS:.*]] = spirv.KHR.CooperativeMatrixMulAdd
// CHECK: spirv.KHR.CooperativeMatrixMulAdd %{{.*}}, %{{.*}}, %[[SUMS]]
llvm.func @product(%at: !llvm.ptr<1>) attributes {simt.threads = 32 : i32} {
  %x = llvm.load %at : !llvm.ptr<1> -> f32
  %p = llvm.load %at : !llvm.ptr<1> -> vector<2xf16>
  %right = simt.round %x, %x : vector<2xf16>
  %c:4 = simt.mma (%p, %p, %right, %p : vector<2xf16>) * (%p, %p : vector<2xf16>) + (%x, %x, %x, %x)
  %d:4 = simt.mma (%p, %p, %p, %p : vector<2xf16>) * (%p, %p : vector<2xf16>) + (%c#0, %c#1, %c#2, %c#3)
  llvm.store %d#3, %at : f32, !llvm.ptr<1>
  llvm.return
}
