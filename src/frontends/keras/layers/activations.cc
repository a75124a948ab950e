#include "frontends/keras/layers/common.h"
#include "frontends/keras/translate/custom.h"
#include "ops/normalize.h"

namespace thaw::keras {
namespace {

using Function = Expr (*)(Expr);

template <ops::Unary::Kind kKind>
Expr plain(Expr x) {
  return unary(kKind, x);
}

Expr sparsemax(Expr x) {
  const Expr sorted = emit(ops::TopK{}, {x, cast(dim_of(x, -1), DType::Int32)});
  const Expr counts = cast(range_to(dim_of(x, -1)) + 1, x.dtype());
  // The threshold is the largest of those that each count of elements would have.
  const Expr thresholds = (emit(ops::Cumulative{}, {sorted, x.integer(-1)}) - 1) / counts;
  return relu(x - reduce(Reduction::Max, thresholds, {-1}, true));
}

Expr glu(Expr x) {
  const Exprs halves = split(x, -1, 2);
  return halves[0] * unary(Sigmoid, halves[1]);
}

Expr sparse_plus(Expr x) { return select(binary(Less, x, 1), unary(Square, relu(x + 1)) * 0.25, x); }

const std::map<std::string, Function>& functions() {
  static const std::map<std::string, Function> kFunctions{
      {"linear", [](Expr x) { return x; }},
      {"celu", plain<Elu>},
      {"elu", plain<Elu>},
      {"exp", plain<Exp>},
      {"exponential", plain<Exp>},
      {"gelu", plain<Gelu>},
      {"glu", glu},
      {"hard_shrink", [](Expr x) { return select(binary(Greater, unary(Abs, x), 0.5), x, 0); }},
      {"hard_sigmoid",
       [](Expr x) {
         return emit(ops::Clamp{0, 1}, {x * (1.0 / 6) + 0.5});
       }},
      {"hard_silu", plain<HardSwish>},
      {"hard_swish", plain<HardSwish>},
      {"hard_tanh",
       [](Expr x) {
         return emit(ops::Clamp{-1, 1}, {x});
       }},
      {"identity", [](Expr x) { return x; }},
      {"leaky_relu", [](Expr x) { return relu(x, 0.2); }},
      {"log_sigmoid", [](Expr x) { return unary(Neg, unary(Softplus, unary(Neg, x))); }},
      {"log_softmax", [](Expr x) { return emit(ops::Softmax{.log = true}, {x}); }},
      {"mish", [](Expr x) { return x * unary(Tanh, unary(Softplus, x)); }},
      {"relu", [](Expr x) { return relu(x); }},
      {"relu6", [](Expr x) { return relu(x, 0, 6); }},
      {"selu", plain<Selu>},
      {"sigmoid", plain<Sigmoid>},
      {"silu", plain<Swish>},
      {"soft_shrink",
       [](Expr x) {
         return x - emit(ops::Clamp{-0.5, 0.5}, {x});
       }},
      {"softmax", [](Expr x) { return softmax(x, {-1}); }},
      {"softplus", plain<Softplus>},
      {"softsign", plain<Softsign>},
      {"sparse_plus", sparse_plus},
      {"sparse_sigmoid",
       [](Expr x) {
         return emit(ops::Clamp{0, 1}, {x * 0.5 + 0.5});
       }},
      {"sparsemax", sparsemax},
      {"squareplus", [](Expr x) { return (x + unary(Sqrt, unary(Square, x) + 4)) * 0.5; }},
      {"swish", plain<Swish>},
      {"tanh", plain<Tanh>},
      {"tanh_shrink", [](Expr x) { return x - unary(Tanh, x); }},
  };
  return kFunctions;
}

/// tf.nn.softmax goes by the name of its implementation.
std::string function_name(const Json& value) {
  std::string name = value.is_object() ? value["config"].as_string() : value.as_string();
  if (name.ends_with("softmax_v2")) name.resize(name.size() - 3);
  return name == "swish_impl" ? "swish" : name;
}

/// A function that Keras did not have yet is the user's own, and people have defined these in more than one way.
bool is_ambiguous(const std::string& name, const Version& version) {
  return !version.is_since(2, 4) && (name == "gelu" || (name == "leaky_relu" && !version.text.ends_with("-tf")));
}

/// A layer that stands for an activation is translated anew at each use, with the builder of its input.
Activation layer_as_activation(Context& c, const Layer& layer) {
  return [&translation = c.translation(), &layer](Expr x) {
    const Translation::Redirection redirection(translation, x.builder());
    return translation.call(layer, Arguments::of_tensors(1), {{x}}, false)[0].value;
  };
}

Results relu_layer(Context& c) {
  const bool has_cap = !c.option("max_value").is_null();
  return relu(c.input(), c.real("negative_slope", 0), has_cap ? std::optional(c.real("max_value")) : std::nullopt,
              c.real("threshold", 0));
}

Results leaky_relu(Context& c) {
  const Json& slope = c.option({"negative_slope", "alpha"});
  return relu(c.input(), slope.is_null() ? 0.3 : slope.as_real());
}

/// The weights' shapes tell which axes share them.
Results prelu(Context& c) {
  c.ignore({"shared_axes"});
  return emit(ops::PRelu{}, {c.input(), c.weight()});
}

Results parametric_softplus(Context& c) {
  c.ignore({"shared_axes"});
  const Expr alpha = c.weight();
  return unary(Softplus, c.input() * c.weight()) * alpha;
}

Results srelu(Context& c) {
  c.ignore({"shared_axes"});
  const Expr x = c.input();
  const Expr left = c.weight();
  const Expr left_slope = c.weight();
  const Expr width = unary(Abs, c.weight());
  const Expr beyond = relu(x - left - width) * c.weight();
  return left + binary(Minimum, emit(ops::PRelu{}, {x - left, left_slope}), width) + beyond;
}

Results softmax_layer(Context& c) {
  const Signal x = c.masked_input();
  const Json& axis = c.option("axis");
  const std::optional<Expr> mask = c.version().is_since(2, 4) ? x.mask : std::nullopt;
  return masked_softmax(x.value, axis.is_null() ? Ints{-1} : axis.as_ints(), mask, c.version());
}

}  // namespace

Expr activate(Expr x, const std::string& name) { return functions().at(name)(x); }

Activation activation_of(Context& c, std::string_view key, std::string_view otherwise) {
  if (const Layer* layer = c.layer().part(key)) return layer_as_activation(c, *layer);
  const Json& value = c.option(key);
  const std::string name = value.is_null() ? std::string(otherwise) : function_name(value);
  if (const CustomOp* op = c.translation().custom_op(name))
    return [name, op](Expr x) { return call_custom_function(name, *op, x); };
  // Keras's operation approximates. Its activation and TensorFlow's function do not.
  const std::string& module = value["module"].text;
  if (name == "gelu" && (module.starts_with("keras.ops") || module.starts_with("keras.src.ops")))
    return plain<GeluTanh>;
  if (name == "hard_sigmoid" && !c.version().is_since(3))
    return [](Expr x) { return emit(ops::Clamp{0, 1}, {x * 0.2 + 0.5}); };
  require(functions().contains(name) && !is_ambiguous(name, c.version()), ErrorKind::Unsupported,
          "its activation '{}' is a custom function, whose code is not in the file. Register a custom op under that "
          "name.",
          name);
  return functions().at(name);
}

Expr relu(Expr x, double slope, std::optional<double> most, double threshold) {
  if (slope != 0 && !most && threshold == 0) return emit(ops::PRelu{}, {x, x.scalar(slope)});
  Expr y = threshold != 0 ? select(binary(LessEqual, x, threshold), 0, x) : x;
  if (!is_float(x.dtype())) {
    y = binary(Maximum, y, 0);
    return most ? binary(Minimum, y, *most) : y;
  }
  if (threshold == 0 || most) y = emit(ops::Clamp{0, most.value_or(ops::Clamp{}.high)}, {y});
  return slope == 0 ? y : y - relu(threshold - x) * slope;
}

Expr elu(Expr x, double alpha) {
  return alpha == 1 ? unary(Elu, x) : select(binary(Greater, x, 0), x, unary(Elu, x) * alpha);
}

Expr softmax(Expr x, const Ints& axes) {
  if (axes.size() == 1) return emit(ops::Softmax{x.type().has_rank(axes[0] + 1) ? -1 : axes[0]}, {x});
  const Expr powers = unary(Exp, x - reduce(Reduction::Max, x, axes, true));
  return powers / reduce(Reduction::Sum, powers, axes, true);
}

Expr masked_softmax(Expr x, const Ints& axes, const std::optional<Expr>& mask, const Version& version) {
  constexpr double kFarBelow = -1e9;
  if (!mask) return softmax(x, axes);
  const Expr kept = cast(*mask, x.dtype());
  const Expr y =
      version.is_since(3, 13) ? select(binary(Greater, kept, 0.5), x, kFarBelow) : x + (1 - kept) * kFarBelow;
  return version.is_since(3, 10) ? softmax(y, axes) * kept : softmax(y, axes);
}

void add_activation_layers(Table& table) {
  table.begin("Activations");
  table.add("Activation", {[](Context& c) { return activation_of(c)(c.input()); }, so_many<0>, true});
  table.add("ReLU", {relu_layer, so_many<0>, true});
  table.add("LeakyReLU", {leaky_relu, so_many<0>, true});
  table.add("ELU", {[](Context& c) { return elu(c.input(), c.real("alpha", 1)); }, so_many<0>, true});
  table.add("ThresholdedReLU",
            {[](Context& c) { return relu(c.input(), 0, std::nullopt, c.real("theta", 1)); }, so_many<0>, true});
  table.add("PReLU", {prelu, so_many<1>, true});
  table.add("ParametricSoftplus", {parametric_softplus, so_many<2>, true});
  table.add("SReLU", {srelu, so_many<4>, true});
  table.add("Softmax", {softmax_layer, so_many<0>, true});
}

}  // namespace thaw::keras
