#include "frontends/keras/translate/custom.h"

#include "frontends/custom_op.h"
#include "ops/shape.h"

namespace thaw::keras {
namespace {

/// What has no type of its own among the attributes is JSON text.
Attribute attribute_of(const Json& value) {
  const auto are_all = [&](const auto& test) { return value.is_list() && std::ranges::all_of(value.items, test); };
  if (value.kind == Json::Kind::Bool) return value.as_bool();
  if (value.kind == Json::Kind::Integer) return value.integer;
  if (value.kind == Json::Kind::Real) return static_cast<float>(value.real);
  if (value.is_string()) return value.text;
  if (are_all([](const Json& item) { return item.kind == Json::Kind::Integer || item.is_null(); })) {
    Ints numbers;
    for (const Json& item : value.items) numbers.push_back(item.is_null() ? -1 : item.integer);
    return numbers;
  }
  if (are_all(&Json::is_number)) {
    std::vector<float> numbers;
    numbers.reserve(value.items.size());
    for (const Json& item : value.items) numbers.push_back(static_cast<float>(item.as_real()));
    return numbers;
  }
  if (!are_all(&Json::is_string)) return to_json_text(value);
  std::vector<std::string> strings;
  strings.reserve(value.items.size());
  for (const Json& item : value.items) strings.push_back(item.text);
  return strings;
}

void add_weights(Context& context, const Layer& layer, Exprs& inputs, std::vector<std::string>& names) {
  require(layer.fault.empty(), "{}", layer.fault);
  for (const StoredWeight& weight : layer.weights) {
    inputs.push_back(context.constant(context.translation().read(weight)));
    names.push_back(weight.name);
  }
  for (const Layer& child : layer.children()) add_weights(context, child, inputs, names);
}

/// The layers that follow need ranks, which the op only tells for sizes that are numbers. So it is asked with a trial
/// size in place of each open one. Empty if it objects.
std::vector<Shape> trial_shapes(const CustomOp& op, const Attributes& attributes, const Exprs& inputs) {
  constexpr int64_t kTrialSize = 32;
  std::vector<KnownInput> known;
  for (const Expr& input : inputs) {
    PartialShape shape = input.type().partial_shape();
    if (!shape) return {};
    std::ranges::replace(*shape, -1, kTrialSize);
    if (!shape->empty() && !input.type().dim(0).is_number()) shape->front() = 1;
    known.push_back({input.dtype(), *shape, input.type().value});
  }
  try {
    return frontends::guarded([&] { return op.shapes(attributes, known); });
  } catch (const Error& error) {
    rethrow_if_exhausted(error);
    return {};
  }
}

Exprs emit_custom(const std::string& name, const CustomOp& op, const Attributes& attributes, const Exprs& inputs) {
  require(!inputs.empty(), "it has no input");
  Values values;
  for (const Expr& input : inputs) values.push_back(input.value());
  return emit_all(frontends::custom_op_for(name, op, attributes, values), inputs);
}

}  // namespace

Signals call_custom_op(Context& context, const CustomOp& op, const Arguments& arguments, const Signals& tensors) {
  const Layer& layer = context.layer();
  Exprs inputs;
  for (const Signal& tensor : tensors) inputs.push_back(tensor.value);
  std::vector<std::string> weight_names;
  add_weights(context, layer, inputs, weight_names);
  Attributes attributes{{"weight_names", weight_names}};
  for (const Json* source : {&arguments.keywords, &layer.config}) {
    for (size_t i = 0; i < source->keys.size(); ++i) {
      const Json& value = source->items[i];
      if (!value.is_null() && !value.is_tensor()) attributes.emplace(source->keys[i], attribute_of(value));
    }
  }
  const Exprs results = emit_custom(layer.op, op, attributes, inputs);
  const bool has_ranks = std::ranges::all_of(results, [](const Expr& result) { return result.type().has_rank(); });
  const std::vector<Shape> trial = has_ranks ? std::vector<Shape>() : trial_shapes(op, attributes, inputs);
  Signals signals;
  for (size_t i = 0; i < results.size(); ++i)
    signals.push_back(
        {i < trial.size() ? emit(ops::EnsureShape{Shape(trial[i].size(), -1)}, {results[i]}) : results[i]});
  require(!signals.empty(), ErrorKind::BadInput, "the custom op has no outputs");
  return signals;
}

Expr call_custom_function(const std::string& name, const CustomOp& op, Expr x) {
  const Exprs results = emit_custom(name, op, {}, {x});
  require(results.size() == 1, ErrorKind::BadInput, "the custom op '{}' must have one output", name);
  const PartialShape shape = x.type().partial_shape();
  return shape ? emit(ops::EnsureShape{*shape}, {results[0]}) : results[0];
}

}  // namespace thaw::keras
