// The Phase spelling of what people write in NumPy, PyTorch and GLSL.

#include "phasec/Syntax/Hints.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace phasec;
using namespace phasec::syntax;

namespace {
struct Habit {
  /// Separated by spaces. Case does not matter.
  llvm::StringLiteral words;
  llvm::StringLiteral advice;
};
} // namespace

static constexpr Habit foreignNames[] = {
    {"np numpy torch jnp jax math F tf glm",
     "functions need no prefix in Phase: write exp(x)"},
    {"self this", "a field's members are read by their names alone"},
    {"True", "write true"},
    {"False", "write false"},
    {"None null nil", "write none"},
    {"inf", "write infinity"},
    {"M_PI", "write pi"},
    {"float float32 double float64 f64", "write f32"},
    {"half float16", "write f16, which is for storage"},
    {"int32 int64 i64 long short", "write i32"},
    {"uint uint32", "write u32"},
    {"float2", "write vec2"},
    {"float3", "write vec3"},
    {"float4", "write vec4"},
    {"ivec2 ivec3 ivec4 int2 int3 int4", "write an array type, such as i32[3]"},
    {"uvec2 uvec3 uvec4", "write an array type, such as u32[3]"},
    {"mat2 mat3 mat4 float3x3 float4x4",
     "write an array type, such as f32[3, 3], which is indexed by row"},

    {"range", "write 0..n, or a..b"},
    {"arange", "write iota(n)"},
    {"linspace", "write mix(a, b, f32(iota(n)) / (n - 1))"},
    {"array asarray", "write the elements in brackets: [a, b, c]"},
    {"tensor ndarray",
     "an array's type is written f32[3], and its elements [a, b, c]"},
    {"zeros empty", "call the array's type: f32[n](0)"},
    {"ones full", "call the array's type: f32[n](1)"},
    {"zeros_like ones_like full_like", "write type_of(x)(0), or another value"},
    {"cat concatenate hstack append", "write concat(a, b)"},
    {"stack vstack", "write the rows in brackets: [a, b]"},
    {"view squeeze", "write reshape(x, [rows, columns])"},
    {"unsqueeze expand_dims newaxis",
     "an index of none adds an axis: x[.., none]"},
    {"expand expand_as broadcast_to",
     "leave it out: operators broadcast as in NumPy"},
    {"ravel", "write flatten(x)"},
    {"permute swapaxes", "write transpose(m), or a comprehension"},
    {"shape", "write shape_of(x)"},
    {"numel", "write size_of(x)"},
    {"zip", "index both: for i in 0..len(a)"},
    {"where", "write select(c, a, b)"},
    {"matmul mm mv bmm", "write a @ b"},
    {"einsum tensordot", "write a @ b, or sum(a[k] * b[k] for k in 0..n)"},
    {"norm", "write length(v)"},
    {"prod", "write product(x)"},
    {"average", "write mean(x)"},
    {"std", "write sqrt(mean(square(x - mean(x))))"},
    {"median", "write sort(x)[len(x) / 2]"},
    {"diag diagonal", "write [m[i, i] for i in 0..len(m)]"},
    {"trace", "write sum(m[i, i] for i in 0..len(m))"},
    {"flip", "write [x[len(x) - 1 - i] for i in 0..len(x)]"},
    {"roll", "write concat(x[k..], x[..k])"},
    {"tile repeat", "write flatten([x for i in 0..n])"},
    {"cumprod", "keep a running 'var' in a loop"},
    {"split chunk narrow", "write slices: x[..n] and x[n..]"},
    {"pad", "write concat(x, f32[n](0))"},
    {"gather take index_select", "write [x[i] for i in indices]"},
    {"one_hot", "write f32(iota(n) == i)"},
    {"sorted", "write sort(x)"},
    {"topk", "write argsort(-x)[..k] for their indices"},
    {"inv", "write inverse(m), from module 'linalg'"},
    {"pinv pinverse lstsq",
     "write solve(transpose(m) @ m, b @ m), from module 'linalg'"},
    {"det", "write determinant(m), from module 'linalg'"},

    {"maximum fmax fmaxf amax clamp_min", "write max(a, b)"},
    {"minimum fmin fminf amin clamp_max", "write min(a, b)"},
    {"clip", "write clamp(x, low, high)"},
    {"lerp", "write mix(a, b, t)"},
    {"frac", "write fract(x)"},
    {"fmod remainder", "write mod(x, period), which has the period's sign"},
    {"trunc", "write f32(i32(x))"},
    {"fabs fabsf absolute", "write abs(x)"},
    {"power powf", "write pow(x, y)"},
    {"sqr", "write square(x) for a square, or sqrt(x) for a root"},
    {"cbrt", "write sign(x) * pow(abs(x), 1.0 / 3)"},
    {"exp10", "write pow(10.0, x)"},
    {"rcp reciprocal", "write 1 / x"},
    {"smootherstep",
     "for t in [0, 1], write t * t * t * (t * (6 * t - 15) + 10)"},
    {"lessThan lessThanEqual greaterThan greaterThanEqual equal notEqual",
     "comparisons work element by element: write a < b"},
    {"texture texture2D textureLod texelFetch grid_sample",
     "index a tensor, as in table[y, x], or use a grid from the library"},
    {"ln", "write log(x)"},
    {"log1p", "write log(1 + x)"},
    {"expm1", "write exp(x) - 1"},
    {"inversesqrt", "write rsqrt(x)"},
    {"fma mad", "write a * b + c"},
    {"radians deg2rad", "write x * pi / 180"},
    {"degrees rad2deg", "write x * 180 / pi"},
    {"arcsin", "write asin(x)"},
    {"arccos", "write acos(x)"},
    {"arctan", "write atan(x)"},
    {"arctan2", "write atan2(y, x)"},
    {"sinh", "write (exp(x) - exp(-x)) / 2"},
    {"cosh", "write (exp(x) + exp(-x)) / 2"},
    {"sinc", "write select(x == 0, 1, sin(x) / x)"},
    {"asinh arcsinh", "write log(x + sqrt(x * x + 1))"},
    {"atanh arctanh", "write log((1 + x) / (1 - x)) / 2"},
    {"hypot", "write length([a, b])"},
    {"nan_to_num", "write select(is_finite(x), x, 0)"},
    {"cosine_similarity", "write dot(normalize(a), normalize(b))"},
    {"sinf cosf tanf expf logf sqrtf", "leave out the last 'f'"},
    {"isnan isinf", "write not is_finite(x)"},

    {"elu celu", "an ELU is select(x > 0, x, exp(x) - 1)"},
    {"selu", "write 1.0507 * select(x > 0, x, 1.6733 * (exp(x) - 1))"},
    {"glu", "write x[..n] * sigmoid(x[n..])"},
    {"geglu", "write x[..n] * gelu(x[n..])"},
    {"swiglu", "write x[..n] * silu(x[n..])"},
    {"hardtanh", "write clamp(x, -1, 1)"},
    {"softsign", "write x / (1 + abs(x))"},
    {"rrelu", "write leaky_relu(x, uniform(low, high))"},
    {"prelu", "write leaky_relu(x, slope), with a param as the slope"},
    {"relu6", "write clamp(x, 0, 6)"},
    {"swish", "write silu(x)"},
    {"mish", "write x * tanh(softplus(x))"},
    {"expit", "write sigmoid(x)"},
    {"logit", "write log(p / (1 - p))"},
    {"softmin", "write softmax(-x)"},
    {"log_softmax", "write x - logsumexp(x)"},
    {"layer_norm", "use LayerNorm(width), from module 'nn'"},
    {"BatchNorm1d batch_norm", "use BatchNorm(width), from module 'nn'"},
    {"weight_norm", "use WeightNorm(inputs, outputs), from module 'nn'"},
    {"MultiheadAttention",
     "write SelfAttention(width, heads), from module 'attention'"},
    {"scaled_dot_product_attention",
     "write attend(queries, keys, values), from module 'attention'"},
    {"clip_grad_norm_ clip_by_global_norm",
     "write Adam(clip: Clip(norm)), from module 'optim'"},
    {"functional_call", "write with_parameters(field, values)(x)"},
    {"mse_loss MSELoss mse", "write mean(square(a - b))"},
    {"l1_loss L1Loss", "write mean(abs(a - b))"},
    {"smooth_l1_loss SmoothL1Loss huber_loss HuberLoss",
     "write huber(a, b, delta: 1), from module 'losses'"},
    {"Conv1d Conv2d Conv3d",
     "Phase has no convolutions; leave that part in PyTorch"},

    {"rand", "write random(f32), or random(f32[n])"},
    {"rand_like", "write random(type_of(x))"},
    {"randn_like", "write normal(0 * x)"},
    {"randn", "write normal(), or normal(f32[n](0))"},
    {"randint", "write random_below(n)"},
    {"stop_gradient no_grad", "write detach(x)"},
    {"backward", "a train block returns its loss, and the compiler derives it"},
    {"jacfwd jacrev", "write jacobian(f, x)"},
    {"vmap", "code describes one item, and the compiler runs the batch"},
    {"dFdx dFdy", "write jacobian(f, x)"},
    {"Module", "declare a 'field' with an 'fn call'"},
    {"Parameter", "declare it: param w: f32[n]"},
    {"Sequential", "use nn's Mlp, or a field with a list of layers"},
    {"Dense", "write Linear(inputs, outputs), from module 'nn'"},
    {"Embedding", "declare param table: f32[n, d], and read table[i]"},
    {"AdamW", "write Adam(weight_decay: w), from module 'optim'"},
    {"printf", "write print(\"x is\", x)"}};

/// Names that Phase has too, with another meaning.
static constexpr Habit foreignCalls[] = {
    {"step",
     "'step' counts training steps; for a threshold, write f32(x >= edge)"},
    {"atan", "write atan2(y, x)"}};

static constexpr Habit foreignMembers[] = {
    {"T mT", "write transpose(x)"},
    {"size", "write size_of(x), or shape_of(x)"},
    {"ndim dim", "write len(shape_of(x))"},
    {"dtype", "write element_of(x)"},
    {"astype to float", "call the type: f32(x)"},
    {"item cpu cuda numpy clone copy contiguous",
     "leave it out: a value needs no copy or move"}};

static constexpr Habit foreignMethods[] = {
    {"forward", "call the instance itself: net(x)"},
    {"parameters", "write parameters(net), which is one array"},
    {"append push push_back extend",
     "build a list with a comprehension, or with concat(list, [x])"}};

/// Functions in Phase that are methods elsewhere.
static constexpr llvm::StringLiteral functionsOfArrays =
    "abs all any argmax argmin argsort clamp cos cumsum detach dot erf exp "
    "flatten floor inverse length log logsumexp max mean min normalize pow "
    "relu reshape sigmoid sin softmax sort sqrt square sum tanh transpose";

/// The advice is the parameter's name in Phase.
static constexpr Habit foreignArguments[] = {{"dim", "axis"},
                                             {"keepdim keep_dims", "keepdims"},
                                             {"lr learning_rate", "rate"},
                                             {"eps", "epsilon"},
                                             {"betas b1", "beta1"},
                                             {"b2", "beta2"},
                                             {"bias use_bias", "biased"},
                                             {"in_features", "inputs"},
                                             {"out_features", "outputs"},
                                             {"negative_slope", "slope"},
                                             {"min a_min minval", "low"},
                                             {"max a_max maxval", "high"},
                                             {"std stddev scale", "deviation"}};

static bool isAmong(StringRef word, StringRef words) {
  return llvm::is_contained(llvm::split(words, ' '), word);
}

static StringRef adviceOn(StringRef name, ArrayRef<Habit> habits) {
  // A single letter is too easily a variable in the other case.
  auto matches = [&](StringRef word) {
    return name.size() > 1 ? word.equals_insensitive(name) : word == name;
  };
  for (const Habit &habit : habits)
    if (llvm::any_of(llvm::split(habit.words, ' '), matches))
      return habit.advice;
  return {};
}

std::string syntax::hintForName(StringRef name, ArrayRef<StringRef> visible) {
  StringRef advice = adviceOn(name, foreignNames);
  bool differsInCase = llvm::any_of(
      visible, [&](StringRef each) { return each.equals_insensitive(name); });
  return advice.empty() || differsInCase ? suggest(name, visible)
                                         : ("; " + advice).str();
}

std::string syntax::hintForCall(StringRef name) {
  StringRef advice = adviceOn(name, foreignCalls);
  return advice.empty() ? "" : ("; " + advice).str();
}

StringRef syntax::hintForOperator(StringRef symbol, bool hasBool) {
  if (symbol == "^")
    return "; a power is pow(x, y)";
  if (hasBool && isAmong(symbol, "< <= > >="))
    return "; comparisons do not chain: write 'a < x and x < b'";
  if (hasBool && isAmong(symbol, "+ - * /"))
    return "; to count it as 0 or 1, write f32(c)";
  return symbol == "%" ? "; for floats, write mod(x, period)" : "";
}

std::string syntax::hintForArrayMember(StringRef name) {
  if (isAmong(name, functionsOfArrays))
    return ("; it is a function in Phase: " + name + "(x)").str();
  StringRef advice = adviceOn(name, foreignMembers);
  if (advice.empty())
    advice = adviceOn(name, foreignNames);
  return advice.empty() ? "" : ("; " + advice).str();
}

std::string syntax::hintForObjectMember(StringRef name) {
  StringRef advice = adviceOn(name, foreignMethods);
  return advice.empty() ? "" : ("; " + advice).str();
}

std::string syntax::hintForArgument(StringRef name,
                                    ArrayRef<StringRef> parameters) {
  StringRef own = adviceOn(name, foreignArguments);
  if (!own.empty() && llvm::is_contained(parameters, own))
    return ("; it is called '" + own + "'").str();
  return suggest(name, parameters);
}

static StringRef hintForStatement(ArrayRef<Token> tokens) {
  auto text = [&](size_t i) { return i < tokens.size() ? tokens[i].text : ""; };
  constexpr llvm::StringLiteral types =
      "void auto float double half int uint bool f32 i32 u32 vec2 vec3 vec4 "
      "ivec2 ivec3 ivec4 mat2 mat3 mat4 float2 float3 float4";
  size_t type = isAmong(text(0), "const uniform");
  bool declares = isAmong(text(type), types) && isName(text(type + 1));
  if ((isAmong(text(0), "def function func") && isName(text(1))) ||
      (declares && text(type + 2) == "("))
    return "; a function is written 'fn name(x: vec3) -> f32 { ... }'";
  if (declares)
    return "; a type follows its name, or is left out: 'let x: f32 = 1'";
  if (text(0) == "class" && isName(text(1)))
    return "; a 'field' holds tensors and their code, and a 'struct' data";
  if (text(0) == "let" && text(1) == "mut")
    return "; write 'var' for what is assigned later";
  if (isAmong(text(0), "let var") && text(2) == ",")
    return "; a tuple is taken apart in brackets: 'let (a, b) = f(x)'";
  if ((text(0) == "from" && isName(text(1))) ||
      (text(0) == "import" && isAmong(text(2), "as .")))
    return "; a module is imported whole and under its own name: 'import nn'";
  if (text(0) == "for" && text(1) == "(" &&
      (isAmong(text(2), types) || text(3) == "="))
    return "; a counted loop is written 'for i in 0..n { ... }'";
  return text(0) == "elif" ? "; write 'else if'" : "";
}

/// The bracket that is open at `tokens[position]`.
static StringRef openBracketAt(ArrayRef<Token> tokens, size_t position) {
  int closed = 0;
  for (const Token &token : llvm::reverse(tokens.take_front(position))) {
    closed += isAmong(token.text, ") ] }");
    if (isAmong(token.text, "( [ {") && closed-- == 0)
      return token.text;
  }
  return {};
}

StringRef syntax::hintForSyntax(ArrayRef<Token> tokens, size_t error) {
  if (StringRef hint = hintForStatement(tokens); !hint.empty())
    return hint;
  const Token &next = tokens[std::min(error + 1, tokens.size() - 1)];
  StringRef found = tokens[error].text;
  StringRef before = error ? tokens[error - 1].text : "";
  if (found == "&&")
    return "; write 'and'";
  if (found == "||")
    return "; write 'or'";
  if (found == "!")
    return "; write 'not'";
  if (found == "**")
    return "; write 'pow(x, y)'";
  if (found == "var" && next.text == "(" && error && !tokens[error].startsLine)
    return "; a variance is mean(square(x - mean(x)))";
  if (found == "elif")
    return "; write 'else if'";
  if (found == "+" && before == "+")
    return "; write 'i += 1'";
  if (found == "." && next.kind == Token::Kind::Integer)
    return "; a number begins with a digit, as in 0.5";
  if ((found == "/" && next.text.starts_with("*")) ||
      (found == "*" && before == "/"))
    return "; a comment starts with '//'";
  if (before == "lambda")
    return "; a closure is written '|x| x + 1'";
  if (found == ":" && openBracketAt(tokens, error) == "[")
    return "; a slice is written 'a[1..3]', 'a[1..]' or 'a[..3]', and a column "
           "'a[.., 0]'";
  if (found == "." && before == "..")
    return "; write '..' for each axis that is taken whole, as in 'a[.., 0]'";
  if (isAmong(found, ": =") && isAmong(before, "batch limit"))
    return "; the number follows directly, as in 'batch 1024' and 'limit 64'";
  if (found == "=" && error == 2 &&
      isAmong(tokens[0].text, "param state extern"))
    return "; a tensor needs a type, as in 'param w: f32[8, 3] = normal()'";
  if (found == "," && tokens[0].text == "return")
    return "; a tuple stands in brackets: 'return (a, b)'";
  if (before == "f" && found.starts_with("\""))
    return "; list the values after the text: print(\"x is\", x)";
  if (found == ":" &&
      (before == "else" ||
       isAmong(tokens[0].text, "if for while fn kernel train field struct")))
    return "; a block stands between '{' and '}'";
  if (found == "if" && error && !tokens[error].startsLine)
    return "; a choice of values is written 'if c { a } else { b }', or for "
           "arrays 'select(c, a, b)'";
  if (!error && isName(found) && next.text == "=")
    return "; outside a field, a name is declared with 'const' or 'let'";
  return {};
}
