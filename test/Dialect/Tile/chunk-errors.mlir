// RUN: phasec-opt %s --split-input-file --verify-diagnostics

%c = arith.constant 0 : i32
%h = tile.alloc : !tile.buffer<16 x f16, stack>
// expected-error @+1 {{expects elements of 'f16'}}
%y = tile.load %h[%c] : !tile.buffer<16 x f16, stack> -> tensor<16xf32, #tile.fragments>

// -----

%c = arith.constant 0 : i32
%x = builtin.unrealized_conversion_cast to tensor<16xf32, #tile.fragments>
%h = tile.alloc : !tile.buffer<16 x f16, stack>
// expected-error @+1 {{expects elements of 'f16'}}
tile.store %x, %h[%c] : tensor<16xf32, #tile.fragments>, !tile.buffer<16 x f16, stack>

// -----

%c = arith.constant 0 : i32
%f = arith.constant 0.0 : f32
%x = builtin.unrealized_conversion_cast to tensor<16xf32, #tile.fragments>
%b = tile.alloc : !tile.buffer<16 x f32, stack>
// expected-error @+1 {{expects a buffer of f16}}
%u = tile.pack %x, %b[%c], %f {top = 8} : tensor<16xf32, #tile.fragments>, !tile.buffer<16 x f32, stack>

// -----

%c = arith.constant 0 : i32
%f = arith.constant 0.0 : f32
%x = builtin.unrealized_conversion_cast to tensor<16xf32, #tile.fragments>
%h = tile.alloc : !tile.buffer<16 x f16, stack>
// expected-error @+1 {{expects a top from 5 to 15}}
%u = tile.pack %x, %h[%c], %f {top = 16} : tensor<16xf32, #tile.fragments>, !tile.buffer<16 x f16, stack>

// -----

%c = arith.constant 0 : i32
%t = builtin.unrealized_conversion_cast to !phase.table<8x16xf32>
// expected-error @+1 {{expects rows of the buffer's halves}}
%v = tile.view %t[%c] : !phase.table<8x16xf32> -> !tile.buffer<16 x f16, tensor>

// -----

%true = arith.constant true
%t = builtin.unrealized_conversion_cast to !phase.table<8x16xf16>
%h = tile.alloc : !tile.buffer<16 x f16, stack>
// expected-error @+1 {{expects a buffer in shared memory}}
tile.copy_in %t, %h if %true : !phase.table<8x16xf16>, !tile.buffer<16 x f16, stack>

// -----

%c = arith.constant 0 : i32
%t = builtin.unrealized_conversion_cast to !phase.sink<8x16xf16>
%h = tile.alloc : !tile.buffer<17 x f16, shared>
// expected-error @+1 {{padded to a multiple of 8}}
tile.copy_out %h, %t part %c of 1 : !tile.buffer<17 x f16, shared>, !phase.sink<8x16xf16>

// -----

%c = arith.constant 0 : i32
%t = builtin.unrealized_conversion_cast to !phase.table<8x16xf32>
// expected-error @+1 {{expects fewer indices}}
%y = tile.read %t[%c, %c] at %c : !phase.table<8x16xf32> -> tensor<16xf32, #tile.fragments>

// -----

%c = arith.constant 0 : i32
%x = builtin.unrealized_conversion_cast to tensor<16xf32, #tile.fragments>
%s = builtin.unrealized_conversion_cast to !phase.sink<8x16xf32>
// expected-error @+1 {{can only set, or add f32}}
tile.write max %s[%c] at %c, %x : !phase.sink<8x16xf32>, tensor<16xf32, #tile.fragments>

// -----

%c = arith.constant 0 : i32
// expected-error @+1 {{expects elements of 'i32'}}
%y = tile.lookup dense<[1, 2]> : tensor<2xi32> at %c -> tensor<16xf32, #tile.fragments>

// -----

%c = arith.constant 0 : i32
// expected-error @+1 {{expects elements of 'i32'}}
%y = tile.broadcast %c : i32 -> tensor<16xf32, #tile.fragments>

// -----

%x = builtin.unrealized_conversion_cast to tensor<16xf32, #tile.fragments>
// expected-error @+1 {{expects a plain array and}}
%y = tile.convert %x : tensor<16xf32, #tile.fragments> -> tensor<17xf32>

// -----

%c = arith.constant 0 : i32
// expected-error @+1 {{must be chunk of i1}}
%y = tile.before 3 at %c : tensor<16xi1>

// -----

%c = arith.constant 0 : i32
%h = tile.alloc : !tile.buffer<16 x f16, stack>
%t = builtin.unrealized_conversion_cast to !phase.table<8x16xf32>
// expected-error @+1 {{expects a packed matrix}}
%y = tile.matmul %t[%c], %h : !phase.table<8x16xf32>, !tile.buffer<16 x f16, stack> -> tensor<16xf32, #tile.fragments>

// -----

%t = builtin.unrealized_conversion_cast to !phase.table<8x16xf32>
%s = builtin.unrealized_conversion_cast to !phase.sink<8x16xf32>
// expected-error @+1 {{expects rows of 8 halves}}
tile.outer_sum %s, %t, %t units() biases() : !phase.sink<8x16xf32>, !phase.table<8x16xf32>, !phase.table<8x16xf32>

// -----

%x = builtin.unrealized_conversion_cast to tensor<16xf32, #tile.fragments>
// expected-error @+1 {{expects runs that begin at multiples of 8}}
%y = tile.splice %x, %x from [0, 0] take [3, 8]
    : (tensor<16xf32, #tile.fragments>, tensor<16xf32, #tile.fragments>) -> tensor<11xf32, #tile.fragments>

// -----

%x = builtin.unrealized_conversion_cast to tensor<16xf32, #tile.fragments>
// expected-error @+1 {{reaches outside an array}}
%y = tile.splice %x from [8] take [9] : (tensor<16xf32, #tile.fragments>) -> tensor<9xf32, #tile.fragments>

// -----

%x = builtin.unrealized_conversion_cast to tensor<16xf32, #tile.fragments>
%s = builtin.unrealized_conversion_cast to !phase.sink<8x16xf32>
// expected-error @+1 {{expects a whole matrix of 16 by 16}}
tile.block_sum %s, %x, %x : !phase.sink<8x16xf32>, tensor<16xf32, #tile.fragments>, tensor<16xf32, #tile.fragments>

// -----

%x = builtin.unrealized_conversion_cast to tensor<16xf32, #tile.fragments>
%s = builtin.unrealized_conversion_cast to !phase.sink<8x16xf32>
// expected-error @+1 {{room for 16 elements}}
tile.block_sum %s, %x {offset = 120} : !phase.sink<8x16xf32>, tensor<16xf32, #tile.fragments>
