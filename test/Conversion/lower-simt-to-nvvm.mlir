// RUN: phasec-opt %s --lower-simt-to-nvvm=target=sm_90 \
// RUN:   | FileCheck %s --check-prefixes=CHECK,WHOLE --implicit-check-not="= simt."
// RUN: phasec-opt %s --lower-simt-to-nvvm=target=sm_86 | FileCheck %s --check-prefix=WATCHDOG

// CHECK: llvm.mlir.global external @block_memory() {addr_space = 3
// CHECK-LABEL: @grid() -> i32
// CHECK-SAME: nvvm.kernel, nvvm.maxntid = array<i32: 64>, nvvm.minctasm = 2
// WHOLE: nvvm.read.ptx.sreg.nctaid.x

// A launch may be a part of the grid.
// WATCHDOG-LABEL: @grid(%arg0: i32, %arg1: i32)
// WATCHDOG-NEXT: %[[OWN:.*]] = nvvm.read.ptx.sreg.ctaid.x
// WATCHDOG-NEXT: %[[BLOCK:.*]] = llvm.add %[[OWN]], %arg0
// WATCHDOG-NEXT: arith.subi %arg1, %[[BLOCK]]
llvm.func @grid() -> i32 attributes {simt.threads = 64 : i32, simt.blocks = 2 : i32} {
  %block = simt.index block
  %blocks = simt.index blocks
  %left = arith.subi %blocks, %block : i32
  llvm.return %left : i32
}

// The second step's descriptor has distances of 256 and 1024 bytes, and starts 512 bytes on.
// CHECK-LABEL: @group
// CHECK: llvm.mlir.constant([[#0x4000100020]] : i64)
// CHECK: llvm.inline_asm {{.*}}"wgmma.fence.sync.aligned;
// CHECK-SAME: m64n8k16.f32.f16.f16 {$0, $1, $2, $3}, {$4, $5, $6, $7}, $8, 1, 1, 1, 1;
// CHECK-SAME: m64n8k16.f32.f16.f16 {$0, $1, $2, $3}, {$9, $10, $11, $12}, $13, 1, 1, 1, 1;
// CHECK-SAME: wgmma.wait_group.sync.aligned 0;"
// CHECK-SAME: r,r,r,r,l,0,1,2,3,~{memory}"
llvm.func @group(%a: vector<2xf16>, %c: f32) attributes {simt.threads = 128 : i32} {
  %b = simt.shared_memory
  %d:4 = simt.group_mma (%a, %a, %a, %a, %a, %a, %a, %a : vector<2xf16>) * %b + (%c, %c, %c, %c)
             {along_inputs = 256 : i32, along_outputs = 1024 : i32, transposed} : 4 x f32
  llvm.return
}

// The wait is a statement of its own, through which the sums pass.
// CHECK-LABEL: llvm.func @background
// CHECK: wgmma.commit_group.sync.aligned;"
// CHECK: "wgmma.wait_group.sync.aligned 0;", "=f,=f,=f,=f,0,1,2,3,~{memory}"
llvm.func @background(%a: vector<2xf16>) attributes {simt.threads = 128 : i32} {
  %b = simt.shared_memory
  %d:4 = simt.group_mma (%a, %a, %a, %a : vector<2xf16>) * %b
             {along_inputs = 256 : i32, along_outputs = 1024 : i32, async} : 4 x f32
  %e:4 = simt.await_mma %d#0, %d#1, %d#2, %d#3 : 4 x f32
  llvm.return
}

// What was copied may be read by wgmma, which needs a fence of its own.
// CHECK-LABEL: @copies
// CHECK: nvvm.cp.async.wait.group 1
// CHECK-NEXT: fence.proxy.async
llvm.func @copies() attributes {simt.threads = 32 : i32} {
  simt.await_copies 1
  simt.publish
  llvm.return
}

// The instruction takes the high half first.
// CHECK-LABEL: @round
// CHECK: "llvm.nvvm.ff2f16x2.rn.relu"(%arg1, %arg0)
// CHECK: "cvt.rn.bf16x2.f32 $0, $1, $2;", "=r,f,f" %arg1, %arg0
llvm.func @round(%low: f32, %high: f32) attributes {simt.threads = 32 : i32} {
  %f16 = simt.round %low, %high {relu} : vector<2xf16>
  %bf16 = simt.round %low, %high : vector<2xi16>
  llvm.return
}
