// RUN: phasec-opt %s --expand-simt=target=sm_75 | FileCheck %s --check-prefixes=CHECK,OLD
// RUN: phasec-opt %s --expand-simt=target=sm_90 | FileCheck %s --check-prefixes=CHECK,NEW

// CHECK-LABEL: @reduce
// CHECK-COUNT-5: simt.shuffle xor
// CHECK-NEXT: arith.maxui
// CHECK-NEXT: llvm.return
llvm.func @reduce(%n: i32) -> i32 {
  %most = simt.reduce umax %n : i32
  llvm.return %most : i32
}

// CHECK-LABEL: @product
// OLD-NEXT: %[[A:.*]], %{{.*}}, %{{.*}}, %{{.*}} = simt.mma (%arg0, %arg0 : vector<2xf16>) * (%arg0 :
// OLD-NEXT: simt.mma (%arg1, %arg1 : vector<2xf16>) * (%arg1 : vector<2xf16>) + (%[[A]],
// NEW-NEXT: simt.mma (%arg0, %arg0, %arg1, %arg1 :
llvm.func @product(%low: vector<2xf16>, %high: vector<2xf16>, %c: f32) -> f32 {
  %d:4 = simt.mma (%low, %low, %high, %high : vector<2xf16>) * (%low, %high : vector<2xf16>)
                  + (%c, %c, %c, %c)
  llvm.return %d#0 : f32
}

// CHECK-LABEL: @bf16
// OLD-NOT: simt.{{round|mma}}
// OLD-COUNT-16: llvm.intr.fma
// OLD-NOT: simt.mma
// OLD: llvm.cond_br
// NEW: simt.round
// NEW: simt.mma
llvm.func @bf16(%c: f32) -> f32 {
  %a = simt.round %c, %c : vector<2xi16>
  %d:4 = simt.mma (%a, %a, %a, %a : vector<2xi16>) * (%a, %a : vector<2xi16>) + (%c, %c, %c, %c)
  llvm.return %d#0 : f32
}

// CHECK-LABEL: @copy
// OLD-NEXT: llvm.cond_br %arg2
// OLD: %[[WORDS:.*]] = llvm.load {{.*}} vector<4xi32>
// OLD: llvm.store %[[WORDS]]
// OLD-NOT: simt.
// NEW: simt.copy_async
// NEW: simt.await_copies
llvm.func @copy(%to: !llvm.ptr<3>, %from: !llvm.ptr<1>, %wanted: i1) {
  simt.copy_async %to + 0, %from + 16 if %wanted
  simt.commit_copies
  simt.await_copies 0
  llvm.return
}

// CHECK-LABEL: @add
// OLD: simt.atomic_add %{{.*}}, %arg1{{$}}
// OLD: %[[NEXT:.*]] = llvm.getelementptr %arg0[4]
// OLD: simt.atomic_add %[[NEXT]], %arg2{{$}}
// NEW: simt.atomic_add %arg0, %arg1, %arg2
llvm.func @add(%to: !llvm.ptr<1>, %x: f32, %y: f32) {
  simt.atomic_add %to, %x, %y
  llvm.return
}
