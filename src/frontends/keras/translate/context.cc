#include "frontends/keras/translate/context.h"

#include <array>

#include "core/concerning.h"

namespace thaw::keras {
namespace {

/// These concern training, building or speed.
bool is_harmless(std::string_view key) {
  // clang-format off
  static constexpr auto kKeys = std::to_array<std::string_view>({
      "name", "trainable", "training", "dtype", "autocast", "dynamic", "seed", "mask", "function", "node_def", "constants",
      "batch_input_shape", "batch_shape", "input_shape", "input_dim", "input_length", "input_dtype", "sparse",
      "init", "dropout", "dropout_W", "dropout_U", "recurrent_dropout", "unit_forget_bias", "momentum",
      "implementation", "consume_less", "unroll", "use_cudnn", "flash_attention", "lora_rank", "lora_alpha"});
  // clang-format on
  static constexpr std::array kEndings{"_initializer", "_init", "_regularizer", "_constraint"};
  return std::ranges::find(kKeys, key) != kKeys.end() ||
         std::ranges::any_of(kEndings, [&](const char* ending) { return key.ends_with(ending); });
}

/// What an option that a later Keras adds is by default.
bool is_off(const Json& value) {
  return value.is_null() || (value.kind == Json::Kind::Bool && !value.as_bool()) ||
         ((value.is_list() || value.is_object()) && value.items.empty());
}

bool is_function(const Layer& layer) { return layer.is_operation() || layer.op.starts_with("tf."); }

bool has_tensor(const Json& value) { return value.is_tensor() || std::ranges::any_of(value.items, has_tensor); }

void add_elements(const Json& value, const Shape& shape, size_t axis, std::vector<const Json*>& elements) {
  require(axis == shape.size() ? !value.is_list() : value.is_list() && std::ssize(value.items) == shape[axis],
          "the rows of a constant differ in length");
  if (axis == shape.size()) elements.push_back(&value);
  for (const Json& item : value.items) add_elements(item, shape, axis + 1, elements);
}

template <class T, class Convert>
Tensor tensor_of(const Shape& shape, const std::vector<const Json*>& elements, const Convert& convert) {
  std::vector<T> values;
  values.reserve(elements.size());
  for (const Json* element : elements) values.push_back(std::invoke(convert, element));
  return {shape, values};
}

Tensor constant_of(const Json& value, std::optional<DType> preferred) {
  Shape shape;
  for (const Json* row = &value; row && row->is_list(); row = row->items.empty() ? nullptr : row->items.data())
    shape.push_back(std::ssize(row->items));
  std::vector<const Json*> elements;
  add_elements(value, shape, 0, elements);
  const auto has = [&](Json::Kind kind) { return std::ranges::count(elements, kind, &Json::kind) > 0; };
  if (has(Json::Kind::String)) return tensor_of<std::string>(shape, elements, &Json::as_string);

  const DType plain = has(Json::Kind::Real) ? DType::Float32 : has(Json::Kind::Bool) ? DType::Bool : DType::Int32;
  DType dtype = dtype_named(Json::of_string(value.text)).value_or(plain);
  if (preferred && (is_float(*preferred) || (is_integer(*preferred) && !is_float(dtype)))) dtype = *preferred;
  require(is_plain(dtype), "{} is no array of strings", value);
  return converted(has(Json::Kind::Real) ? tensor_of<double>(shape, elements, &Json::as_real)
                                         : tensor_of<int64_t>(shape, elements, &Json::as_wide_integer),
                   dtype);
}

template <class Convert>
auto converted_option(std::string_view key, const Json& value, const Convert& convert) {
  return concerning(text("'{}'", key), [&] { return std::invoke(convert, value); });
}

}  // namespace

Context::Context(Translation& translation, const Layer& layer, const Arguments& arguments, Signals tensors,
                 bool is_training)
    : translation_(translation),
      layer_(layer),
      arguments_(arguments),
      tensors_(std::move(tensors)),
      is_training_(is_training) {
  require(layer.fault.empty(), "{}", layer.fault);
  const Json& policy = layer.config["dtype"];
  const std::optional<DType> stated = dtype_named(policy);
  require(stated || policy.is_null() || policy.is("_infer") || layer.is_unknown(), ErrorKind::Unsupported,
          "its dtype policy {} is not supported. Save the model before it is quantized.",
          policy.is_object() ? policy["config"] : policy);
  const bool follows_input = !stated && !tensors_.empty() && tensors_[0].value.dtype() == DType::Float64;
  if (stated == DType::Float64 || follows_input) dtype_ = DType::Float64;
}

const Json& Context::option(Keys keys) {
  ignore(keys);
  for (const Json* source : {&arguments_.keywords, &layer_.config}) {
    for (const std::string_view key : keys) {
      // A TFOpLambda's own dtype is no argument of its function.
      const bool is_policy = key == "dtype" && source == &layer_.config && layer_.op.starts_with("tf.");
      if (!(*source)[key].is_null() && !is_policy) return (*source)[key];
    }
  }
  static const Json kNull;
  return kNull;
}

const Json& Context::argument(size_t position, Keys keys) {
  asked_positions_.insert(position);
  const Json& by_name = option(keys);
  return position < positional_count() ? arguments_.positional.items[position] : by_name;
}

const Json& Context::needed(std::string_view key) {
  require(!option(key).is_null(), "its config lacks '{}'", key);
  return option(key);
}

int64_t Context::integer(std::string_view key, std::optional<int64_t> otherwise) {
  return otherwise && option(key).is_null() ? *otherwise : converted_option(key, needed(key), &Json::as_integer);
}

int64_t Context::count(std::string_view key, std::optional<int64_t> otherwise) { return sizes(key, 1, otherwise)[0]; }

double Context::real(std::string_view key, std::optional<double> otherwise) {
  return otherwise && option(key).is_null() ? *otherwise : converted_option(key, needed(key), &Json::as_real);
}

std::string Context::word(std::string_view key, std::optional<std::string> otherwise) {
  return otherwise && option(key).is_null() ? *otherwise : converted_option(key, needed(key), &Json::as_string);
}

Ints Context::sizes(std::string_view key, int64_t axes, std::optional<int64_t> otherwise) {
  Ints sizes =
      otherwise && option(key).is_null() ? Ints{*otherwise} : converted_option(key, needed(key), &Json::as_ints);
  if (sizes.size() == 1) sizes = Ints(axes, sizes[0]);
  require(std::ssize(sizes) == axes && std::ranges::min(sizes) > 0, "'{}' cannot be {}", key, option(key));
  return sizes;
}

void Context::ignore(Keys keys) {
  for (const std::string_view key : keys) asked_.emplace(key);
}

Expr Context::tensor(const Json& value, std::optional<DType> preferred) const {
  if (value.is_tensor()) return tensors_.at(value.integer).value;
  require(!value.is_null() && !value.is_object(), "expected a tensor, but got {}", value);
  if (!has_tensor(value)) return constant(constant_of(value, preferred));
  const DType dtype = tensor(*std::ranges::find_if(value.items, has_tensor)).dtype();
  Exprs rows;
  for (const Json& item : value.items) rows.push_back(cast(tensor(item, dtype), dtype));
  return stack(rows);
}

Signal Context::signal(const Json& value) const {
  Signal signal = value.is_tensor() ? tensors_.at(value.integer) : Signal{tensor(value)};
  if (translation_.has_lost_mask(signal.value)) signal.mask.reset();
  if (is_float(signal.value.dtype()) && !is_function(layer_)) signal.value = cast(signal.value, dtype_);
  return signal;
}

Signals Context::signals(const Json& value) const {
  Signals signals;
  for (const Json* leaf : leaves_of(value)) {
    if (!leaf->is_null()) signals.push_back(signal(*leaf));
  }
  return signals;
}

Signals Context::inputs() {
  Signals inputs = signals(argument(0, {"inputs", "sequences", "x", "data"}));
  require(!inputs.empty(), "it has no input");
  const Json& given = arguments_.keywords["mask"];
  const std::vector<const Json*> masks = leaves_of(given);
  for (size_t i = 0; i < std::min(masks.size(), inputs.size()) && !given.is_null(); ++i)
    inputs[i].mask = masks[i]->is_null() ? std::nullopt : std::optional(tensor(*masks[i]));
  return inputs;
}

Signal Context::masked_input() {
  const Signals all = inputs();
  require(all.size() == 1, "it takes one input, but has {}", all.size());
  return all[0];
}

Expr Context::weight(const PartialShape& shape) {
  require(weights_left() > 0, "the file has {} weights for it, and it needs more", layer_.weights.size());
  const StoredWeight& stored = layer_.weights[next_weight_++];
  const Tensor value = translation_.read(stored);
  require(compatible(shape, value.shape()), "its weight '{}' is {}, but its config calls for {}", stored.name,
          value.shape(), describe(shape));
  return constant(value.dtype() == dtype_ ? value : converted(value, dtype_));
}

const Layer& Context::part(std::string_view role) const {
  const Layer* found = layer_.part(role);
  require(found != nullptr, "its config lacks '{}'", role);
  return *found;
}

Signals Context::apply(const Layer& part, const Signals& inputs) const {
  return concerning(text("'{}' ({})", part.name, part.op), [&] {
    return translation_.call(part, Arguments::of_tensors(inputs.size()), inputs, is_training_);
  });
}

void Context::within(const Layer& part, const std::function<void(Context&)>& action) const {
  concerning(text("'{}' ({})", part.name, part.op), [&] {
    const Arguments none;
    Context inner(translation_, part, none, {}, is_training_);
    action(inner);
    inner.check_leftovers();
  });
}

void Context::check_leftovers() const {
  require(weights_left() == 0, "the file has {} weights for it, but its config calls for {}", layer_.weights.size(),
          next_weight_);
  for (size_t i = 0; i < positional_count(); ++i) {
    const Json& value = arguments_.positional.items[i];
    require(asked_positions_.contains(i) || is_off(value), ErrorKind::Unsupported,
            "its argument {}, which is {}, is not supported", i + 1, value);
  }
  for (const char* key : {"dropout", "recurrent_dropout"}) {
    require(!is_training_ || !layer_.config[key].as_bool(), ErrorKind::Unsupported,
            "the model calls it with training=True, where its {} is random. Feed its result as an input, or register "
            "a custom op for it.",
            key);
  }
  for (const Json* source : {&arguments_.keywords, &layer_.config}) {
    for (size_t i = 0; i < source->keys.size() && !ignores_options_; ++i) {
      const std::string& key = source->keys[i];
      require(asked_.contains(key) || is_harmless(key) || is_off(source->items[i]), ErrorKind::Unsupported,
              "its option {}={} is not supported. Feed its result as an input, or register a custom op for it.", key,
              source->items[i]);
    }
  }
}

int64_t known_rank(Expr x) {
  require(x.type().has_rank(), ErrorKind::BadInput,
          "the number of its input's axes is not known. Give the shapes of the model's inputs (--shape).");
  return x.type().rank();
}

int64_t known_size(Expr x, int64_t axis) {
  const Dim size = x.type().dim(axis);
  require(size.is_number(), ErrorKind::BadInput,
          "the size of axis {} of its input {} must be known. Give the shapes of the model's inputs (--shape).", axis,
          x.type());
  return size.number();
}

}  // namespace thaw::keras
