// RUN: phasec-opt %s --split-input-file --verify-diagnostics

llvm.func @f() {
  // expected-error @below {{expected string or keyword containing one of}}
  %i = simt.index lane
  llvm.return
}

// -----

llvm.func @f() {
  // expected-error @below {{must be LLVM pointer in address space 3}}
  %p = "simt.shared_memory"() : () -> !llvm.ptr<1>
  llvm.return
}

// -----

llvm.func @f() {
  // expected-error @below {{expected string or keyword containing one of}}
  simt.barrier grid
  llvm.return
}

// -----

llvm.func @f(%w: i32) {
  // expected-error @below {{must be 1-bit signless integer}}
  %r = "simt.any"(%w) <{scope = 0 : i32}> : (i32) -> i1
  llvm.return
}

// -----

llvm.func @f(%c: i1) {
  // expected-error @below {{must be 32-bit signless integer}}
  %r = "simt.ballot"(%c) : (i1) -> i64
  llvm.return
}

// -----

llvm.func @f(%w: i32, %wide: i64) {
  // expected-error @below {{must be 32-bit signless integer or 32-bit float}}
  %r = simt.shuffle up %wide, %w : i64
  llvm.return
}

// -----

llvm.func @f(%x: f32) {
  // expected-error @below {{has no unsigned maximum of floats}}
  %r = simt.reduce umax %x : f32
  llvm.return
}

// -----

llvm.func @f(%x: f32) {
  // expected-error @below {{requires zero operands}}
  "simt.pin"(%x) : (f32) -> ()
  llvm.return
}

// -----

llvm.func @f(%wide: i64) {
  // expected-error @below {{must be 16-bit signless integer or}}
  simt.keep %wide : i64
  llvm.return
}

// -----

llvm.func @f(%shared: !llvm.ptr<3>) {
  // expected-error @below {{must be LLVM pointer in address space 1}}
  "simt.prefetch"(%shared) : (!llvm.ptr<3>) -> ()
  llvm.return
}

// -----

llvm.func @f(%global: !llvm.ptr<1>, %x: f32) {
  // expected-error @below {{needs 1, 2 or 4 floats}}
  simt.atomic_add %global, %x, %x, %x
  llvm.return
}

// -----

llvm.func @f(%global: !llvm.ptr<1>, %c: i1) {
  // expected-error @below {{must be LLVM pointer in address space 3}}
  "simt.copy_async"(%global, %global, %c) <{from_offset = 0 : i32, to_offset = 0 : i32}>
      : (!llvm.ptr<1>, !llvm.ptr<1>, i1) -> ()
  llvm.return
}

// -----

llvm.func @f() {
  // expected-error @below {{requires zero results}}
  %r = "simt.commit_copies"() : () -> i32
  llvm.return
}

// -----

llvm.func @f() {
  // expected-error @below {{non-negative}}
  simt.await_copies -1
  llvm.return
}

// -----

llvm.func @f(%shared: !llvm.ptr<3>) {
  // expected-error @below {{positive}}
  simt.init_signal %shared for 0
  llvm.return
}

// -----

llvm.func @f(%shared: !llvm.ptr<3>) {
  // expected-error @below {{of length 2}}
  %r:4 = simt.load_matrix %shared : vector<4xf16>
  llvm.return
}

// -----

llvm.func @f(%shared: !llvm.ptr<3>, %a: vector<2xf16>) {
  // expected-error @below {{needs four blocks}}
  simt.store_matrix %shared, (%a, %a : vector<2xf16>)
  llvm.return
}

// -----

llvm.func @f(%x: f32, %a: vector<2xf16>) {
  // expected-error @below {{needs one or two blocks on the right}}
  %r:4 = simt.mma (%a, %a, %a, %a : vector<2xf16>) * (%a, %a, %a, %a : vector<2xf16>) + (%x, %x, %x, %x)
  llvm.return
}

// -----

llvm.func @f(%x: f32, %a: vector<2xf16>) {
  // expected-error @below {{needs twice as many blocks on the left}}
  %r:4 = simt.mma (%a, %a, %a, %a : vector<2xf16>) * (%a : vector<2xf16>) + (%x, %x, %x, %x)
  llvm.return
}

// -----

llvm.func @f(%x: f32, %a: vector<2xf16>) {
  // expected-error @below {{needs four sums}}
  %r:4 = simt.mma (%a, %a, %a, %a : vector<2xf16>) * (%a, %a : vector<2xf16>) + (%x)
  llvm.return
}

// -----

llvm.func @f(%x: f32, %a: vector<2xf16>, %b: vector<2xi16>) {
  // expected-error @below {{mixes pairs of f16 and of bf16}}
  %r:4 = simt.mma (%a, %a, %a, %a : vector<2xf16>) * (%b, %b : vector<2xi16>) + (%x, %x, %x, %x)
  llvm.return
}

// -----

llvm.func @f(%shared: !llvm.ptr<3>, %a: vector<2xf16>) {
  // expected-error @below {{needs four blocks for each sixteen inputs}}
  %r:4 = simt.group_mma (%a, %a : vector<2xf16>) * %shared
      {along_inputs = 128 : i32, along_outputs = 256 : i32} : 4 x f32
  llvm.return
}

// -----

llvm.func @f(%shared: !llvm.ptr<3>, %a: vector<2xf16>) {
  // expected-error @below {{needs four results for each of 1 to 32 tiles}}
  %r:132 = simt.group_mma (%a, %a, %a, %a : vector<2xf16>) * %shared
      {along_inputs = 128 : i32, along_outputs = 256 : i32} : 132 x f32
  llvm.return
}

// -----

llvm.func @f(%shared: !llvm.ptr<3>, %x: f32, %a: vector<2xf16>) {
  // expected-error @below {{needs a sum for each result, or none}}
  %r:4 = simt.group_mma (%a, %a, %a, %a : vector<2xf16>) * %shared + (%x)
      {along_inputs = 128 : i32, along_outputs = 256 : i32} : 4 x f32
  llvm.return
}

// -----

llvm.func @f(%shared: !llvm.ptr<3>, %a: vector<2xf16>) -> f32 {
  // expected-error @below {{must be awaited before its results are used}}
  %r:4 = simt.group_mma (%a, %a, %a, %a : vector<2xf16>) * %shared
      {along_inputs = 128 : i32, along_outputs = 256 : i32, async} : 4 x f32
  llvm.return %r#0 : f32
}

// -----

llvm.func @f(%x: f32) {
  // expected-error @below {{needs all the results of one async product}}
  %r = simt.await_mma %x : 1 x f32
  llvm.return
}

// -----

llvm.func @f(%shared: !llvm.ptr<3>, %a: vector<2xf16>) {
  // expected-error @below {{multiples of 16 bytes}}
  %r:4 = simt.group_mma (%a, %a, %a, %a : vector<2xf16>) * %shared
      {along_inputs = 8 : i32, along_outputs = 256 : i32} : 4 x f32
  llvm.return
}

// -----

llvm.func @f(%x: f32) {
  // expected-error @below {{of length 2}}
  %r = simt.round %x, %x : vector<2xf32>
  llvm.return
}

// -----

llvm.func @f(%x: f32, %w: i32) {
  // expected-error @below {{must be 32-bit signless integer}}
  %r = "simt.pair_mul"(%x, %w) : (f32, i32) -> i32
  llvm.return
}

// -----

llvm.func @f(%x: f32, %w: i32) {
  // expected-error @below {{must be 32-bit signless integer}}
  %r = "simt.pair_max"(%w, %x) : (i32, f32) -> i32
  llvm.return
}

// -----

llvm.func @f(%x: f32) {
  // expected-error @below {{must be 32-bit signless integer}}
  %r = "simt.pair_positive"(%x) : (f32) -> i32
  llvm.return
}

// -----

llvm.func @f(%w: i32) {
  // expected-error @below {{maximum value is 65535}}
  %r = simt.permute %w, %w by 0x12345
  llvm.return
}

// -----

llvm.func @f(%x: f32) {
  // expected-error @below {{expected string or keyword containing one of}}
  %r = simt.approximate tan %x
  llvm.return
}

// -----

llvm.func @f(%x: f32, %w: i32) {
  // expected-error @below {{must be 32-bit float}}
  %r = "simt.divide"(%w, %x) : (i32, f32) -> f32
  llvm.return
}

// -----

llvm.func @f(%w: i32) {
  // expected-error @below {{must be 32-bit float}}
  %r = "simt.to_integer"(%w) : (i32) -> i32
  llvm.return
}

// -----

llvm.func @f(%y: !llvm.ptr, %w: !llvm.ptr<1>, %scratch: !llvm.ptr<3>, %x: f32) {
  // expected-error @below {{whose value is positive}}
  simt.product %y, %w * (%x) in %scratch {outputs = 0 : i32}
  llvm.return
}
