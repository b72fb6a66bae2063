// RUN: phasec-opt %s --lower-simt-to-spirv=target=vulkan_16 | FileCheck %s --implicit-check-not=llvm. --implicit-check-not=f16

// A module asks only for what its shaders use.
// CHECK: spirv.module PhysicalStorageBuffer64 Vulkan
// CHECK-NOT: Int8
// CHECK-SAME: AtomicFloat32AddEXT

// CHECK-LABEL: spirv.func @neighbours
// CHECK: spirv.mlir.addressof @SubgroupId
// CHECK: spirv.mlir.addressof @neighbours.shared : !spirv.ptr<!spirv.array<32 x i32>, Workgroup>
// CHECK: spirv.Store "Workgroup" {{.*}}NonPrivatePointer
// CHECK: spirv.ControlBarrier <Workgroup>, <Workgroup>, <{{.*}}MakeAvailable|MakeVisible>
// A lane beyond the subgroup's end reads itself.
// CHECK: %[[LANE:.*]] = spirv.Select
// CHECK: spirv.GroupNonUniformShuffle <Subgroup> %{{.*}}, %[[LANE]]
// CHECK: spirv.EXT.AtomicFAdd <Device>
// CHECK: spirv.ExecutionMode @neighbours "LocalSize", 32, 1, 1
llvm.func @neighbours(%to: !llvm.ptr<1>) attributes {simt.threads = 32 : i32, tile.local_bytes = 128} {
  %thread = simt.index thread
  %shared = simt.shared_memory
  %own = llvm.getelementptr %shared[%thread] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
  llvm.store %thread, %own : i32, !llvm.ptr<3>
  simt.barrier block
  %x = llvm.load %shared : !llvm.ptr<3> -> f32
  %y = simt.shuffle down %x, %thread : f32
  simt.atomic_add %to, %y
  llvm.return
}

// Vulkan's own sine is too rough, and its remainder has no negative operands.
// CHECK-LABEL: spirv.func @numbers
// CHECK-NOT: {{GL.Sin|SRem|FConvert}}
// CHECK: spirv.Return
llvm.func @numbers(%at: !llvm.ptr<1>) attributes {simt.threads = 16 : i32} {
  %half = llvm.load %at : !llvm.ptr<1> -> f16
  %x = arith.extf %half : f16 to f32
  %y = simt.approximate sin %x
  %word = simt.to_integer %y
  %left = arith.remsi %word, %word : i32
  %products = simt.pair_mul %left, %word
  %mask = simt.pair_positive %products
  %bytes = simt.permute %mask, %word by 0xa410
  %is_odd = arith.trunci %bytes : i32 to i1
  %any = simt.any block %is_odd
  %lanes = simt.ballot %any
  llvm.store %lanes, %at : i32, !llvm.ptr<1>
  llvm.return
}
