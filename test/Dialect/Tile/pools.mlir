// RUN: phasec-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: %[[FIRST:.*]], %[[SHARE:.*]] = tile.deal {most = 8 : i64, words = 2 : i64}
%first, %share = tile.deal {most = 8, words = 2}
// CHECK: tile.pool %[[FIRST]], %[[SHARE]]
tile.pool %first, %share {
^bb0(%turn: i32):
  // CHECK: %[[T:.*]] = tile.get %[[FIRST]][%{{.*}}] {word = 0 : i64} : f32
  %t = tile.get %first[%turn] {word = 0} : f32
  // CHECK: tile.put %[[FIRST]][%{{.*}}], %[[T]] {word = 1 : i64} : f32
  tile.put %first[%turn], %t {word = 1} : f32
  phase.yield
}

// -----

%count = arith.constant 4 : i32
%trips = phase.scan %count bound 4 -> (i32) {
^bb0(%index: i32):
  // CHECK: %[[WAITING:.*]] = tile.backlog
  %waiting = tile.backlog
  %seen = arith.constant true
  // CHECK: tile.enqueue %{{.*}} (%[[WAITING]] : i32)
  tile.enqueue %seen (%waiting : i32)
  // CHECK: tile.deal {most = 16 : i64, queued, words = 1 : i64}
  %first, %share = tile.deal {most = 16, queued, words = 1}
  phase.yield
}

// -----

// expected-error @+1 {{needs a scan around it that enqueues}}
%first, %share = tile.deal {most = 16, queued, words = 1}

// -----

%count = arith.constant 4 : i32
%trips = phase.scan %count bound 4 -> (i32) {
^bb0(%index: i32):
  %seen = arith.constant true
  tile.enqueue %seen (%index, %index : i32, i32)
  // expected-error @+1 {{has fewer words than the queue's entries}}
  %first, %share = tile.deal {most = 16, queued, words = 1}
  phase.yield
}

// -----

%first, %share = tile.deal {most = 8, words = 3}
// expected-error @+1 {{does not fit in a slot}}
%t = tile.get %first[%share] {word = 1} : tensor<3xf32>

// -----

%first, %share = tile.deal {most = 8, words = 3}
// expected-error @+1 {{needs the first slot of a deal}}
tile.put %share[%share], %share {word = 0} : i32

// -----

%first, %share = tile.deal {most = 8, words = 0}
tile.pool %first, %share {
^bb0(%turn: i32):
  // expected-error @+1 {{needs the first slot of a deal in its block}}
  tile.pool %first, %turn {
  ^bb0(%inner: i32):
    phase.yield
  }
  phase.yield
}

// -----

%first, %share = tile.deal {most = 8, words = 0}
// expected-error @+1 {{needs a body that takes the turn}}
tile.pool %first, %share {
  phase.yield
}
