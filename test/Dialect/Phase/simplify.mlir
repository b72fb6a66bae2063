// RUN: phasec-opt %s --phase-simplify | FileCheck %s

phase.tensor state @in : tensor<8x4xf32>
phase.tensor state @out : tensor<8xf32>
phase.tensor state @ints : tensor<4xi32>

// CHECK-LABEL: @arithmetic
// CHECK: %[[X:.*]] = phase.gather
// CHECK-NEXT: %[[Z:.*]] = arith.mulf %[[X]], %[[ZERO:.*]] : f32
// CHECK-NEXT: %[[H:.*]] = arith.truncf %[[Z]]
// CHECK-NEXT: %[[W:.*]] = arith.extf %[[H]]
// CHECK-NEXT: %[[S:.*]] = arith.addf %[[W]], %[[Z]]
// CHECK-NEXT: phase.scatter set %{{.*}}, %[[S]]
phase.kernel @arithmetic body {
^bb0(%item: i32):
  %t = phase.table @in : !phase.table<8x4xf32>
  %s = phase.sink @out : !phase.sink<8xf32>
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %x = phase.gather %t[%item, %item] : !phase.table<8x4xf32> -> f32
  %a = arith.addf %zero, %x : f32
  %b = arith.mulf %one, %a : f32
  %c = arith.mulf %b, %zero : f32
  %again = arith.mulf %x, %zero : f32
  %h = arith.truncf %c : f32 to f16
  %w = arith.extf %h : f16 to f32
  %y = arith.addf %w, %again : f32
  phase.scatter set %s[%item], %y : !phase.sink<8xf32>, f32
  phase.yield
}

// CHECK-LABEL: @saturation
// CHECK: dense<[2147483647, -2147483648, 0, -2]>
// CHECK: dense<[-1, 0, 0, 0]>
phase.kernel @saturation body {
^bb0(%item: i32):
  %s = phase.sink @ints : !phase.sink<4xi32>
  %x = arith.constant dense<[1.0e20, -1.0e20, 0x7FC00000, -2.5]> : tensor<4xf32>
  %i = arith.fptosi %x : tensor<4xf32> to tensor<4xi32>
  %u = arith.fptoui %x : tensor<4xf32> to tensor<4xi32>
  phase.scatter add %s[], %i : !phase.sink<4xi32>, tensor<4xi32>
  phase.scatter add %s[], %u : !phase.sink<4xi32>, tensor<4xi32>
  phase.yield
}

// CHECK-LABEL: @arrays
// CHECK: %[[X:.*]] = arith.sitofp
// CHECK-NEXT: phase.scatter add %{{.*}}, %[[X]]
// CHECK-NEXT: %[[SEVEN:.*]] = arith.constant 7.0
// CHECK-NEXT: phase.scatter add %{{.*}}, %[[SEVEN]]
// CHECK-NEXT: %[[ZERO:.*]] = arith.constant 0.0
// CHECK-NEXT: phase.scatter add %{{.*}}, %[[ZERO]]
// CHECK-NEXT: phase.splat
// CHECK-NEXT: phase.extract
phase.kernel @arrays body {
^bb0(%item: i32):
  %s = phase.sink @out : !phase.sink<8xf32>
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %x = arith.sitofp %item : i32 to f32
  %k = arith.constant dense<[5.0, 7.0]> : tensor<2xf32>
  %pair = phase.stack %x, %x : (f32, f32) -> tensor<2xf32>
  %all = phase.concat %k, %pair : (tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  %square = phase.reshape %all : tensor<4xf32> -> tensor<2x2xf32>
  %flat = phase.reshape %square : tensor<2x2xf32> -> tensor<4xf32>
  %tail = phase.slice %flat from 1 : tensor<4xf32> -> tensor<3xf32>
  %a = phase.extract %tail[%c1] : tensor<3xf32> -> f32
  phase.scatter add %s[%item], %a : !phase.sink<8xf32>, f32
  %b = phase.extract %all[%c1] : tensor<4xf32> -> f32
  phase.scatter add %s[%item], %b : !phase.sink<8xf32>, f32
  %outside = phase.extract %tail[%c3] : tensor<3xf32> -> f32
  phase.scatter add %s[%item], %outside : !phase.sink<8xf32>, f32
  %same = phase.splat %x : f32 -> tensor<3xf32>
  %maybe = phase.extract %same[%item] : tensor<3xf32> -> f32
  phase.scatter add %s[%item], %maybe : !phase.sink<8xf32>, f32
  phase.yield
}

// A gather narrows, unless it is shared or would then follow a write.
// CHECK-LABEL: @gathers
// CHECK: phase.gather %{{.*}}[%arg0, %arg0] : !phase.table<8x4xf32> -> f32
// CHECK: phase.gather %{{.*}}[] : !phase.table<8xf32>
// CHECK-NEXT: phase.scatter
// CHECK-NEXT: phase.extract
phase.kernel @gathers body {
^bb0(%item: i32):
  %t = phase.table @in : !phase.table<8x4xf32>
  %u = phase.table @out : !phase.table<8xf32>
  %s = phase.sink @out : !phase.sink<8xf32>
  %row = phase.gather %t[%item] : !phase.table<8x4xf32> -> tensor<4xf32>
  %x = phase.extract %row[%item] : tensor<4xf32> -> f32
  %old = phase.gather %u[] : !phase.table<8xf32> -> tensor<8xf32>
  phase.scatter set %s[%item], %x : !phase.sink<8xf32>, f32
  %y = phase.extract %old[%item] : tensor<8xf32> -> f32
  phase.scatter add %s[%item], %y : !phase.sink<8xf32>, f32
  phase.yield
}

// Of a flag that stays true, a dead cycle and a sum, only the sum is carried.
// CHECK-LABEL: @carried
// CHECK: %[[R:.*]]:2 = phase.scan %arg0 bound 8 from(%{{[a-z_0-9]*}} : f32) -> (f32, i32)
// CHECK-NOT: phase.guard
// CHECK-NOT: math.sin
// CHECK: } {kept}
// CHECK-NEXT: phase.scatter set %{{.*}}[%arg0], %[[R]]#0
phase.kernel @carried body {
^bb0(%item: i32):
  %s = phase.sink @out : !phase.sink<8xf32>
  %true = arith.constant true
  %one = arith.constant 1.0 : f32
  %r:6 = phase.scan %item bound 8 from(%true, %one, %one, %one : i1, f32, f32, f32)
      -> (i1, f32, f32, f32, tensor<8xf32>, i32) {
  ^bb0(%i: i32, %go: i1, %a: f32, %b: f32, %sum: f32):
    phase.guard %go
    %yes = arith.constant true
    %sin = math.sin %b : f32
    %next = arith.addf %sum, %one : f32
    phase.yield %yes, %sin, %a, %next, %a : i1, f32, f32, f32, f32
  } {kept}
  phase.scatter set %s[%r#5], %r#3 : !phase.sink<8xf32>, f32
  phase.yield
}

// What a guard reads lives as long as the loop does, and no longer.
// CHECK-LABEL: @guards
// CHECK: phase.scan
// CHECK: phase.guard
// CHECK: math.sin
// CHECK-NOT: phase.scan
// CHECK: phase.scatter
phase.kernel @guards body {
^bb0(%item: i32):
  %s = phase.sink @out : !phase.sink<8xf32>
  %one = arith.constant 1.0 : f32
  %x, %trips = phase.scan %item bound 8 from(%one : f32) -> (f32, i32) {
  ^bb0(%i: i32, %a: f32):
    %go = arith.cmpf ole, %a, %one : f32
    phase.guard %go
    %next = math.sin %a : f32
    phase.yield %next : f32
  }
  %unused = phase.scan %item bound 8 -> (i32) {
  ^bb0(%i: i32):
    %go = arith.cmpi slt, %i, %trips : i32
    phase.guard %go
    phase.yield
  }
  phase.scatter set %s[%trips], %one : !phase.sink<8xf32>, f32
  phase.yield
}

// CHECK-LABEL: @results
// CHECK: phase.map %arg0 bound 8 stacks 0 -> (f32)
// CHECK: arith.select
// CHECK: scf.if %{{.*}} -> (f32)
// CHECK-NOT: math.cos
// CHECK-NOT: scf.if
phase.kernel @results body {
^bb0(%item: i32):
  %s = phase.sink @out : !phase.sink<8xf32>
  %true = arith.constant true
  %one = arith.constant 1.0 : f32
  %rows, %total = phase.map %item bound 8 stacks 1 -> (tensor<8xf32>, f32) {
  ^bb0(%i: i32):
    %x = arith.sitofp %i : i32 to f32
    phase.yield %x, %x : f32, f32
  }
  %small = arith.cmpf olt, %total, %one : f32
  %r:3 = scf.if %small -> (f32, f32, f32) {
    %a = math.sin %total : f32
    %b = math.cos %total : f32
    scf.yield %a, %b, %one : f32, f32, f32
  } else {
    scf.yield %one, %one, %total : f32, f32, f32
  }
  scf.if %true {
    %y = arith.addf %r#0, %r#2 : f32
    phase.scatter set %s[%item], %y : !phase.sink<8xf32>, f32
  }
  phase.yield
}

phase.tensor param @rows : tensor<8xf32>

// Nested sums become maps. A loop that uses its total so far stays a scan.
// CHECK-LABEL: @blends
// CHECK: phase.map
// CHECK: phase.map
// CHECK: phase.scan
phase.kernel @blends body {
^bb0(%item: i32):
  %t = phase.table @rows : !phase.table<8xf32>
  %two = arith.constant 2 : i32
  %one = arith.constant 1.0 : f32
  %outer:2 = phase.scan %two bound 2 from(%one : f32) -> (f32, i32) {
  ^bb0(%i: i32, %a: f32):
    %inner:2 = phase.scan %two bound 2 from(%a : f32) -> (f32, i32) {
    ^bb0(%j: i32, %b: f32):
      %at = arith.addi %i, %j : i32
      %row = phase.gather %t[%at] : !phase.table<8xf32> -> f32
      %next = arith.addf %row, %b : f32
      phase.yield %next : f32
    }
    phase.yield %inner#0 : f32
  }
  %grown:2 = phase.scan %two bound 2 from(%outer#0 : f32) -> (f32, i32) {
  ^bb0(%i: i32, %a: f32):
    %row = phase.gather %t[%i] : !phase.table<8xf32> -> f32
    %term = arith.mulf %a, %row : f32
    %next = arith.addf %a, %term : f32
    phase.yield %next : f32
  }
  %s = phase.sink @out : !phase.sink<8xf32>
  phase.scatter set %s[%item], %grown#0 : !phase.sink<8xf32>, f32
  phase.yield
}
