// Dense layers, embeddings and masks.
#include "frontends/keras/layers/common.h"
#include "ops/matmul.h"

namespace thaw::keras {
namespace {

/// x[..., in] times kernel[in, out]
Expr project(Expr x, Expr kernel) {
  return x.type().has_rank(1) ? squeeze(matmul(expand_dims(x, 0), kernel), {0}) : matmul(x, kernel);
}

Results dense(Context& c) {
  const int64_t units = c.count("units");
  const Expr y = project(c.real_input(), c.weight(Shape{-1, units}));
  return activation_of(c)(add_bias(c, y, Shape{units}));
}

Results ternary_dense(Context& c) {
  const int64_t units = c.count("units");
  const Expr kernel = c.weight(Shape{-1, units});
  const Expr scale = reduce(Reduction::Mean, unary(Abs, kernel), {0, 1});
  const bool is_scaled = c.option("threshold").is_null();
  const Expr threshold = is_scaled ? scale * 0.5 : scale.scalar(c.real("threshold"));
  const Expr signs = select(binary(Greater, unary(Abs, kernel), threshold), unary(Sign, kernel), 0);
  return activation_of(c)(add_bias(c, project(c.real_input(), is_scaled ? signs * scale : signs), Shape{units}));
}

/// The bias is stored in the shape that it is broadcast in.
Results einsum_dense(Context& c) {
  c.ignore({"output_shape", "gptq_unpacked_column_size"});
  std::string equation = c.word("equation");
  std::erase(equation, ' ');
  const Expr y = emit(ops::Einsum{equation}, {c.real_input(), c.weight()});
  return activation_of(c)(c.option("bias_axes").is_null() ? y : y + c.weight());
}

WeightCount einsum_weights(const Json& config) { return {config["bias_axes"].is_null() ? 1 : 2}; }

Results maxout_dense(Context& c) {
  const Shape pieces{c.count("nb_feature"), c.count("units")};
  const Expr y = emit(ops::Einsum{"bi,pio->bpo"}, {c.real_input(), c.weight(Shape{pieces[0], -1, pieces[1]})});
  return reduce(Reduction::Max, add_bias(c, y, pieces), {1});
}

Results highway(Context& c) {
  c.ignore({"transform_bias"});
  const Expr x = c.real_input();
  const Expr transformed = matmul(x, c.weight());
  const Expr carried = matmul(x, c.weight());
  const Expr y = activation_of(c)(add_bias(c, transformed, Shape{-1}));
  const Expr gate = unary(Sigmoid, add_bias(c, carried, Shape{-1}));
  return y * gate + (1 - gate) * x;
}

WeightCount highway_weights(const Json& config) { return {2 * with_bias<1>(config).learned}; }

Signal look_up(Context& c, Expr table) {
  // The ids must not be rounded to the layer's dtype first.
  const Expr ids = c.tensor(*leaves_of(c.argument(0, {"inputs"})).at(0));
  const Expr vectors = gather(table, is_index(ids.dtype()) ? ids : cast(ids, DType::Int32));
  return {vectors, c.flag("mask_zero", false) ? std::optional(binary(NotEqual, ids, 0)) : std::nullopt};
}

Expr embedding_table(Context& c) { return c.weight(Shape{c.count("input_dim"), c.count("output_dim")}); }

Results embedding(Context& c) {
  c.input();
  return look_up(c, embedding_table(c));
}

Results reversible_embedding(Context& c) {
  const Expr table = embedding_table(c);
  const Expr kernel = c.flag("tie_weights", true) ? transpose(table, {1, 0}) : c.weight();
  const double cap = c.real("logit_soft_cap", 0);
  const Expr x = c.input();
  c.ignore({"mask_zero"});
  if (!c.argument(1, {"reverse"}).as_bool()) return look_up(c, table);
  return cap == 0 ? project(x, kernel) : unary(Tanh, project(x, kernel) / cap) * cap;
}

WeightCount reversible_weights(const Json& config) { return {config["tie_weights"].as_bool(true) ? 1 : 2}; }

Results masking(Context& c) {
  const Expr x = c.input();
  const Expr is_kept = reduce(Reduction::Max, binary(NotEqual, x, c.real("mask_value", 0)), {-1});
  return Signal{select(expand_dims(is_kept, -1), x, 0), is_kept};
}

Results identity(Context& c) {
  Signals signals = c.inputs();
  for (Signal& signal : signals) {
    if (!c.version().is_since(3)) signal.mask.reset();
  }
  return signals;
}

/// The wrapped layer's kernel was normalized in training.
Results spectral_normalization(Context& c) {
  c.ignore({"power_iterations"});
  c.ignore_other_weights();
  return c.apply(c.part("layer"), {{c.input()}})[0].value;
}

/// The steps join the batch.
Results time_distributed(Context& c) {
  const Signals inputs = c.inputs();
  const Expr leading = slice(shape_of(inputs[0].value), 0, 2);
  const auto join = [&](Expr x) {
    return reshape(x, concat({reduce(Reduction::Prod, leading, {0}, true), slice(shape_of(x), 2)}, 0));
  };
  const auto part = [&](Expr x) { return reshape(x, concat({leading, slice(shape_of(x), 1)}, 0)); };
  Signals joined;
  for (const auto& [value, mask] : inputs) {
    const bool masks_within_steps = mask && known_rank(*mask) > 2;
    joined.push_back({join(value), masks_within_steps ? std::optional(join(*mask)) : std::nullopt});
  }
  Signals results = c.apply(c.part("layer"), joined);
  for (auto& [value, mask] : results) {
    value = part(value);
    if (c.version().is_since(3)) {
      mask = c.version().is_since(3, 16) ? std::nullopt : inputs[0].mask;
    } else if (mask) {
      mask = part(*mask);
    } else if (inputs[0].mask) {
      const Ints axes = iota(known_rank(*inputs[0].mask));
      mask = reduce(Reduction::Max, *inputs[0].mask, Ints(axes.begin() + std::min<size_t>(2, axes.size()), axes.end()));
    }
  }
  return results;
}

Results layer_scale(Context& c) {
  c.ignore({"init_values"});
  return c.input() * c.weight(Shape{c.count("projection_dim")});
}

Results scaled_sum(Context& c) {
  const Signals inputs = c.inputs();
  require(inputs.size() == 2, "it takes two inputs, but has {}", inputs.size());
  return inputs[0].value + inputs[1].value * c.real("scale");
}

}  // namespace

void add_core_layers(Table& table) {
  table.begin("Core");
  table.add("InputLayer", [](Context&) -> Results { fail("an input layer cannot be called"); });
  table.add("Identity Layer", identity);
  table.add("Dense", {dense, with_bias<1>, true});
  table.add("TernaryDense", {ternary_dense, with_bias<1>, true});
  table.add("EinsumDense", {einsum_dense, einsum_weights});
  table.add("MaxoutDense", {maxout_dense, with_bias<1>});
  table.add("Highway", {highway, highway_weights});
  table.add("Embedding", {embedding, so_many<1>});
  table.add("ReversibleEmbedding", {reversible_embedding, reversible_weights});
  table.add("Masking", masking);
  table.begin("Wrappers");
  table.add("TimeDistributed", time_distributed);
  table.add("SpectralNormalization", {spectral_normalization, [](const Json&) { return WeightCount{0, 1}; }});
  table.begin("Of keras.applications");
  table.add("LayerScale", {layer_scale, so_many<1>});
  table.add("CustomScaleLayer Custom>CustomScaleLayer", scaled_sum);
}

}  // namespace thaw::keras
