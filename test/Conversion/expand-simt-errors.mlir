// RUN: phasec-opt %s --expand-simt=target=sm_86 --split-input-file --verify-diagnostics

llvm.func @f(%row: !llvm.ptr<3>, %a: vector<2xf16>) {
  // expected-error @below {{cannot run on sm_86}}
  simt.store_matrix %row, (%a, %a, %a, %a : vector<2xf16>)
  llvm.return
}

// -----

llvm.func @f(%b: !llvm.ptr<3>, %a: vector<2xf16>) {
  // expected-error @below {{cannot run on sm_86}}
  %d:4 = simt.group_mma (%a, %a, %a, %a : vector<2xf16>) * %b
             {along_inputs = 128 : i32, along_outputs = 256 : i32} : 4 x f32
  llvm.return
}

// -----

llvm.func @f(%y: !llvm.ptr, %w: !llvm.ptr<1>, %scratch: !llvm.ptr<3>, %x: f32) {
  // expected-error @below {{cannot run on sm_86}}
  simt.product %y, %w * (%x) in %scratch {outputs = 8 : i32}
  llvm.return
}
