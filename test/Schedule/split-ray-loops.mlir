// RUN: phasec-opt %s --choose-partitions --split-ray-loops | FileCheck %s

phase.tensor param @w : tensor<4x3xf32>
phase.tensor param @grid : tensor<64xf32>
phase.tensor argument @origin : tensor<?x3xf32>

// Generate stacks only t, and evaluate only the two words that accumulate needs.

// CHECK-LABEL: phase.kernel @march
// CHECK:         %[[GEN:.*]]:3 = phase.scan %{{.*}} bound 100 from(%{{[^,]*}} : f32) -> (f32, tensor<100xf32>, i32)
// CHECK:           phase.guard
// CHECK-NOT:       phase.guard
// CHECK-NOT:       phase.splat
// CHECK:         phase.map %[[GEN]]#2 bound 100 stacks 2 -> (tensor<100xf32>, tensor<100xf32>)
// CHECK:           phase.extract %[[GEN]]#1
// CHECK:           phase.splat
// CHECK:           phase.linear
// CHECK:           math.exp
// CHECK:         phase.scan %[[GEN]]#2 bound 100 from(%{{.*}} : f32, f32, i1)
// CHECK:           phase.guard %arg
// CHECK-NOT:       phase.guard
// CHECK-NOT:       phase.linear
// CHECK:         phase.backward
phase.kernel @march body {
^bb0(%item: i32):
  %n = arith.constant 100 : i32
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %true = arith.constant true
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %far = arith.sitofp %item : i32 to f32
  %origins = phase.table @origin : !phase.table<?x3xf32>
  %o = phase.gather %origins[%item] : !phase.table<?x3xf32> -> tensor<3xf32>
  %r:5 = phase.scan %n bound 100 from(%zero, %zero, %one, %true : f32, f32, f32, i1) -> (f32, f32, f32, i1, i32) {
  ^bb0(%i: i32, %t: f32, %color: f32, %light: f32, %alive: i1):
    %inside = arith.cmpf olt, %t, %far : f32
    %both = arith.andi %alive, %inside : i1
    phase.guard %both
    %ts = phase.splat %t : f32 -> tensor<3xf32>
    %x = arith.addf %o, %ts : tensor<3xf32>
    %w = phase.table @w : !phase.table<4x3xf32>
    %h = phase.linear %w, %x : !phase.table<4x3xf32>, tensor<3xf32> -> tensor<4xf32>
    %sigma = phase.extract %h[%c0] : tensor<4xf32> -> f32
    %shade = phase.extract %h[%c1] : tensor<4xf32> -> f32
    %clear = math.exp %sigma : f32
    %alpha = arith.subf %one, %clear : f32
    %weight = arith.mulf %light, %alpha : f32
    %term = arith.mulf %weight, %shade : f32
    %color2 = arith.addf %color, %term : f32
    %light2 = arith.mulf %light, %clear : f32
    // The step comes after the break, but no later iteration can tell.
    %lit = arith.cmpf ogt, %light2, %zero : f32
    %t2 = scf.if %lit -> f32 {
      %next = arith.addf %t, %one : f32
      scf.yield %next : f32
    } else {
      scf.yield %t : f32
    }
    phase.yield %t2, %color2, %light2, %lit : f32, f32, f32, i1
  }
  phase.backward %r#1, %one
  phase.yield
}

// With nothing to generate, the count stays constant. A condition that needs no
// heavy op stays around the table read.

// CHECK-LABEL: phase.kernel @even
// CHECK:         %[[N:.*]] = arith.constant 64 : i32
// CHECK-NOT:     phase.scan
// CHECK:         phase.map %[[N]] bound 64 stacks 1 -> (tensor<64xf32>)
// CHECK:           scf.if
// CHECK-NEXT:        phase.gather
// CHECK:         phase.scan %[[N]]
phase.kernel @even body {
^bb0(%item: i32):
  %n = arith.constant 64 : i32
  %one = arith.constant 1.0 : f32
  %r:2 = phase.scan %n bound 64 from(%one : f32) -> (f32, i32) {
  ^bb0(%i: i32, %light: f32):
    %near = arith.cmpi slt, %i, %item : i32
    %cell = arith.addi %i, %item : i32
    %light2 = scf.if %near -> f32 {
      %grid = phase.table @grid : !phase.table<64xf32>
      %clear = phase.gather %grid[%cell] : !phase.table<64xf32> -> f32
      %less = arith.mulf %light, %clear : f32
      scf.yield %less : f32
    } else {
      scf.yield %light : f32
    }
    phase.yield %light2 : f32
  }
  phase.backward %r#0, %one
  phase.yield
}

// Where the next position depends on the field, the loop stays whole.

// CHECK-LABEL: phase.kernel @trace
// CHECK-NOT:     phase.map
// CHECK:         phase.scan
// CHECK:           phase.gather
// CHECK-NOT:     phase.scan
// CHECK:         phase.backward
phase.kernel @trace body {
^bb0(%item: i32):
  %n = arith.constant 64 : i32
  %one = arith.constant 1.0 : f32
  %r:2 = phase.scan %n bound 64 from(%one : f32) -> (f32, i32) {
  ^bb0(%i: i32, %t: f32):
    %cell = arith.fptosi %t : f32 to i32
    %grid = phase.table @grid : !phase.table<64xf32>
    %distance = phase.gather %grid[%cell] : !phase.table<64xf32> -> f32
    %next = arith.addf %t, %distance : f32
    phase.yield %next : f32
  }
  phase.backward %r#0, %one
  phase.yield
}

// A loop in a branch has no iterations unless the branch is taken, and a product
// that is the same for all samples is hoisted.

// CHECK-LABEL: phase.kernel @hit
// CHECK:         %[[COUNT:.*]] = arith.select %{{.*}}, %c64_i32, %c0_i32
// CHECK:         phase.linear
// CHECK:         phase.map %[[COUNT]]
// CHECK-NOT:       phase.linear
// CHECK:         phase.backward
phase.kernel @hit body {
^bb0(%item: i32):
  %n = arith.constant 64 : i32
  %one = arith.constant 1.0 : f32
  %hit = arith.cmpi slt, %item, %n : i32
  %loss = scf.if %hit -> f32 {
    %r:2 = phase.scan %n bound 64 from(%one : f32) -> (f32, i32) {
    ^bb0(%i: i32, %light: f32):
      %origins = phase.table @origin : !phase.table<?x3xf32>
      %o = phase.gather %origins[%item] : !phase.table<?x3xf32> -> tensor<3xf32>
      %w = phase.table @w : !phase.table<4x3xf32>
      %h = phase.linear %w, %o : !phase.table<4x3xf32>, tensor<3xf32> -> tensor<4xf32>
      %tint = phase.extract %h[%i] : tensor<4xf32> -> f32
      %cell = arith.addi %i, %item : i32
      %grid = phase.table @grid : !phase.table<64xf32>
      %clear = phase.gather %grid[%cell] : !phase.table<64xf32> -> f32
      %tinted = arith.addf %clear, %tint : f32
      %less = arith.mulf %light, %tinted : f32
      phase.yield %less : f32
    }
    scf.yield %r#0 : f32
  } else {
    scf.yield %one : f32
  }
  phase.backward %loss, %one
  phase.yield
}

// A search gives t, not the position, and runs only in generate.

// CHECK-LABEL: phase.kernel @skip
// CHECK:         phase.scan %{{.*}} bound 64 {{.*}} -> (f32, tensor<64xf32>, i32)
// CHECK:           phase.scan %{{.*}} bound 8
// CHECK-NOT:         phase.splat
// CHECK:         phase.map
// CHECK-NOT:       phase.scan
// CHECK:           phase.splat
// CHECK:           phase.linear
phase.kernel @skip body {
^bb0(%item: i32):
  %n = arith.constant 64 : i32
  %tries = arith.constant 8 : i32
  %one = arith.constant 1.0 : f32
  %true = arith.constant true
  %false = arith.constant false
  %nowhere = arith.constant dense<0.0> : tensor<3xf32>
  %r:3 = phase.scan %n bound 64 from(%one, %one : f32, f32) -> (f32, f32, i32) {
  ^bb0(%i: i32, %start: f32, %light: f32):
    %s:4 = phase.scan %tries bound 8 from(%start, %false, %nowhere : f32, i1, tensor<3xf32>) -> (f32, i1, tensor<3xf32>, i32) {
    ^bb0(%j: i32, %t: f32, %found: i1, %old: tensor<3xf32>):
      %seeking = arith.xori %found, %true : i1
      phase.guard %seeking
      %wave = math.sin %t : f32
      %full = arith.cmpf olt, %wave, %one : f32
      %x = scf.if %full -> tensor<3xf32> {
        %ts = phase.splat %t : f32 -> tensor<3xf32>
        scf.yield %ts : tensor<3xf32>
      } else {
        scf.yield %old : tensor<3xf32>
      }
      %next = arith.addf %t, %one : f32
      phase.yield %next, %full, %x : f32, i1, tensor<3xf32>
    }
    phase.guard %s#1
    %w = phase.table @w : !phase.table<4x3xf32>
    %h = phase.linear %w, %s#2 : !phase.table<4x3xf32>, tensor<3xf32> -> tensor<4xf32>
    %clear = phase.sum %h : tensor<4xf32> -> f32
    %less = arith.mulf %light, %clear : f32
    phase.yield %s#0, %less : f32, f32
  }
  phase.backward %r#1, %one
  phase.yield
}
