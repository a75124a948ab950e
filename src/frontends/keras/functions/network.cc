// Activations and noise.
#include "frontends/keras/functions/arguments.h"
#include "ops/normalize.h"
#include "ops/random.h"

namespace thaw::keras {
namespace {

Results leaky_relu(Context& c) {
  const Json& slope = c.option({"alpha", "negative_slope"});
  return relu(first_real(c), slope.is_null() ? 0.2 : slope.as_real());
}

/// Keras approximates it by default, and TensorFlow does not.
Results gelu(Context& c) {
  return unary(c.flag("approximate", c.layer().is_operation()) ? GeluTanh : Gelu, first_real(c));
}

Ints softmax_axes(Context& c, Expr x) {
  const Json& axes = c.option({"axis", "dim"});
  return !axes.is_null() ? axes.as_ints() : c.layer().config.has("axis") ? iota(known_rank(x)) : Ints{-1};
}

Results log_softmax(Context& c) {
  const Expr x = first_real(c);
  const Ints axes = softmax_axes(c, x);
  return axes.size() == 1 ? emit(ops::Softmax{axes[0], true}, {x}) : unary(Log, softmax(x, axes));
}

Results bias_add(Context& c) {
  const Expr x = first_tensor(c);
  return x + frontends::along_channels(c.tensor(c.argument(1, {"bias"}), x.dtype()), x, is_channels_first(c));
}

/// A variational autoencoder samples its code also when it predicts.
Results random_normal(Context& c) {
  const DType dtype = dtype_argument(c, 3, {"dtype"}).value_or(DType::Float32);
  const Expr noise =
      emit(ops::Random{ops::Random::Distribution::Normal, dtype}, {integers(c, c.argument(0, {"shape"}))});
  const auto parameter = [&](std::string_view key, double otherwise) {
    return c.option(key).is_null() ? noise.scalar(otherwise) : c.tensor(c.option(key), dtype);
  };
  c.ignore({"seed2"});
  return noise * parameter("stddev", 1) + parameter("mean", 0);
}

/// Unlike the layer, it drops also when the model predicts.
Results dropout_function(Context& c) {
  const Expr x = first_tensor(c);
  const double rate = c.real("rate");
  const Expr draws = emit(ops::Random{ops::Random::Distribution::Uniform, x.dtype()}, {shape_of(x)});
  return rate == 0 ? x : select(binary(GreaterEqual, draws, rate), x / (1 - rate), 0);
}

}  // namespace

void add_network_functions(Table& table) {
  const auto add = [&](const FunctionNames& names, const char* activation) {
    add_function(table, names, [activation](Context& c) { return activate(first_real(c), activation); });
  };
  add({"nn.relu6", "Relu6", "Relu6"}, "relu6");
  add({"math.sigmoid", "Sigmoid", "Sigmoid"}, "sigmoid");
  add({"math.log_sigmoid", "", "LogSigmoid"}, "log_sigmoid");
  add({"math.softplus", "Softplus", "Softplus"}, "softplus");
  add({"nn.softsign", "Softsign", "Softsign"}, "softsign");
  add({"nn.selu", "Selu", "Selu"}, "selu");
  add({"", "", "HardSigmoid"}, "hard_sigmoid");
  add({"", "", "HardSilu"}, "hard_silu");
  add({"", "", "HardTanh"}, "hard_tanh");
  add({"", "", "TanhShrink"}, "tanh_shrink");
  add({"", "", "SparsePlus"}, "sparse_plus");
  add({"", "", "SparseSigmoid"}, "sparse_sigmoid");
  add({"", "", "Mish"}, "mish");
  add_function(table, {"nn.relu", "Relu", "Relu"}, [](Context& c) { return relu(first_tensor(c)); });
  add_function(table, {"nn.leaky_relu", "LeakyRelu", "LeakyRelu"}, leaky_relu);
  add_function(table, {"nn.elu", "Elu", "Elu"}, [](Context& c) { return elu(first_real(c), c.real("alpha", 1)); });
  add_function(table, {"nn.gelu", "", "Gelu"}, gelu);
  add_function(table, {"nn.silu nn.swish", "", "Silu"}, [](Context& c) {
    const Expr x = first_real(c);
    return c.real("beta", 1) == 1 ? unary(Swish, x) : x * unary(Sigmoid, x * c.real("beta"));
  });
  add_function(table, {"nn.softmax", "Softmax", "Softmax"}, [](Context& c) {
    const Expr x = first_real(c);
    return softmax(x, softmax_axes(c, x));
  });
  add_function(table, {"nn.log_softmax", "LogSoftmax", "LogSoftmax"}, log_softmax);
  add_function(table, {"nn.bias_add", "BiasAdd", ""}, bias_add);
  add_function(table, {"nn.dropout", "", ""}, dropout_function);
  add_function(table, {"random.normal", "RandomStandardNormal", ""}, random_normal);
}

}  // namespace thaw::keras
