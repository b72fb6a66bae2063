// RUN: phasec-opt %s --lower-simt-to-spirv=target=vulkan --split-input-file --verify-diagnostics

// expected-error @+1 {{needs structure-branches first}}
llvm.func @branches() {
  llvm.br ^next
^next:
  llvm.return
}

// -----

llvm.func @copies() {
  // expected-error @+1 {{needs expand-simt first}}
  simt.commit_copies
  llvm.return
}

// -----

llvm.func @halves(%to: !llvm.ptr<1>) {
  %shared = simt.shared_memory
  // expected-error @+1 {{reads part of a word}}
  %x = llvm.load %shared : !llvm.ptr<3> -> f16
  llvm.store %x, %to : f16, !llvm.ptr<1>
  llvm.return
}
