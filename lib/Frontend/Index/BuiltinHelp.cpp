// How the names that no source file declares are used.

#include "Index/BuiltinHelp.h"

using namespace phasec;
using namespace phasec::frontend;

llvm::ArrayRef<BuiltinHelp> frontend::helpOnBuiltins() {
  static constexpr BuiltinHelp help[] = {
      {"bool(x)",
       "The type of truth values. A call tests each element against zero."},
      {"i32(x)", "The type of signed 32-bit integers. A call converts each "
                 "element; a float truncates and saturates."},
      {"u32(x)", "The type of unsigned 32-bit integers. A call converts each "
                 "element; an i32 keeps its bits."},
      {"f32(x)", "The type of 32-bit floats. A call converts each element."},
      {"f16", "Storage for an argument, a result, a state or an extern. It "
              "reads as f32."},
      {"device: (gpu: bool)",
       "`device.gpu` says at compile time whether defaults should suit a GPU."},
      {"exp(x)", "e to the power of each element."},
      {"log(x)", "The natural logarithm of each element."},
      {"sin(x)", "The sine of each element, in radians."},
      {"cos(x)", "The cosine of each element, in radians."},
      {"tanh(x)", "The hyperbolic tangent of each element."},
      {"sqrt(x)", "The square root of each element."},
      {"abs(x)", "The magnitude of each element."},
      {"floor(x)", "Each element, rounded down."},
      {"atan2(y, x)", "The angle of the point (x, y), from -pi to pi."},
      {"min(a, b, ...)",
       "The least, element by element. Of one array, its least element, or the "
       "least along an `axis:`."},
      {"max(a, b, ...)",
       "The greatest, element by element. Of one array, its greatest element, "
       "or the greatest along an `axis:`."},
      {"sum(x, axis = none, keepdims = false)",
       "The sum of an array's elements, of those along one axis, or of the "
       "terms in `sum(f(i) for i in 0..n)`."},
      {"product(x, axis = none, keepdims = false)",
       "The product of an array's elements, of those along one axis, or of a "
       "comprehension's terms."},
      {"select(condition, a, b)",
       "`a` where the condition holds, and `b` elsewhere. Both are computed."},
      {"int(x)",
       "A 64-bit integer if `x` is known at compile time, and else an i32."},
      {"len(x)", "The length of a list, or of an array's first axis."},
      {"concat(a, b, ...)", "Joins arrays, scalars or lists along the first "
                            "axis, or along an `axis:`."},
      {"reshape(x, shape)",
       "The same elements in another shape, such as `[2, 3]`."},
      {"unroll(xs)",
       "A range or an array as a list, so that a loop over it is unrolled."},
      {"detach(x)", "`x` with no derivative, of any order."},
      {"with_tangent(f, rule, x, ...)",
       "`f(x, ...)` with a derivative of your own. `rule` takes the arguments "
       "and then their tangents, and returns the result's tangent."},
      {"jvp(f, x, direction)",
       "`(value, tangent)`: `f(x)` and its derivative along `direction`."},
      {"value_and_grad(f, x)", "`(value, gradient)` of a function that returns "
                               "an f32, from one evaluation."},
      {"parameters(field)", "All of a field's params, as one array."},
      {"with_parameters(field, values)",
       "A copy of the field that reads `values` in place of its params."},
      {"optimizer_states(param)",
       "A list of the states that its optimisers keep for each element, with "
       "the param's rows."},
      {"batch_mean(x, record = none)",
       "The mean of `x` over the step's items. The state `record` gets it too, "
       "for update blocks to read."},
      {"shape_of(x)", "The extents of an array or of its type."},
      {"size_of(x)", "The number of elements of an array or of its type."},
      {"type_of(x)", "The type of a number, an array, a struct or a tuple."},
      {"element_of(x)", "The type of one element."},
      {"is_const(x)", "Whether `x` is known at compile time."},
      {"is_function(x)", "Whether `x` can be called."},
      {"is_inference()", "Whether the code runs in a kernel that the host "
                         "called, and not in training."},
      {"require(condition, message)", "A check at compile time."},
      {"print(...)", "Prints a line for each item, after the call or step."},
      {"assert(condition, ...)",
       "Fails the call or step if the condition is false for any item, and "
       "shows the other arguments."},
      {"scratch(type)", "A tensor that lasts for one call or step. An element "
                        "has no value until a sweep writes it."},
      {"sweep(count, limit, body)",
       "Runs `body(i)` for each `i` below `count`, once, before the kernel's "
       "own items."},
      {"claim(counters, index)",
       "In a sweep: adds one to a counter in scratch, and gives what it held."},
      {"map_members(f, x)", "`x`, with `f` of each member of its tuples, "
                            "structs and lists, at any depth."},
      {"pack(x)", "`(form, floats, integers)`: zeros in the form of `x`, and "
                  "its numbers in two arrays."},
      {"unpack(form, floats, integers)", "The value that `pack` took apart."},
      {"random_counters()", "What a random number follows from: the chain of "
                            "calls, the item and the loops' indices."}};
  return help;
}

llvm::ArrayRef<BuiltinHelp> frontend::helpOnOptimizers() {
  static constexpr BuiltinHelp help[] = {
      {"size: i32", "The number of the parameter's elements."},
      {"dims", "The parameter's shape."},
      {"value: f32[size]", "The parameter, flattened."},
      {"gradient: f32[size]",
       "The parameter's gradient: the mean over the step's items."}};
  return help;
}
