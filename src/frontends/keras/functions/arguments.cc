#include "frontends/keras/functions/arguments.h"

namespace thaw::keras {
namespace {

void add_with_prefix(Table& table, std::string_view prefix, std::string_view names, const Translator& translator) {
  table.begin(std::string(prefix));
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(' '));
    table.add(text("{}.{}", prefix, name), translator);
    names.remove_prefix(std::min(name.size() + 1, names.size()));
  }
}

const Json& first_argument(Context& c) { return c.argument(0, {"x", "x1", "xs", "inputs", "images", "array"}); }

/// Bool, then integers, then floats, each by width.
std::pair<int, size_t> rank_of_dtype(DType dtype) {
  return {dtype == DType::Bool ? 0 : is_integer(dtype) ? 1 : 2, element_size(dtype)};
}

}  // namespace

void add_function(Table& table, const FunctionNames& names, const Translator& translator) {
  add_with_prefix(table, "tf", names.tensorflow, translator);
  add_with_prefix(table, "tf.raw_ops", names.raw, translator);
  add_with_prefix(table, "keras.ops", names.keras, translator);
}

Expr first_tensor(Context& c) { return c.tensor(first_argument(c)); }

Expr first_real(Context& c) {
  const Expr x = first_tensor(c);
  return is_float(x.dtype()) || is_complex(x.dtype()) ? x : cast(x, DType::Float32);
}

Exprs first_list(Context& c, size_t others) {
  std::vector<const Json*> values;
  if (is_raw(c)) {
    for (size_t i = 0; i + others < c.positional_count(); ++i) values.push_back(&c.argument(i, {}));
  } else {
    for (const Json& item : first_argument(c).as_list()) values.push_back(&item);
  }
  require(!values.empty(), "it has no input");
  return promoted(c, values);
}

Exprs promoted(const Context& c, const std::vector<const Json*>& values) {
  std::optional<DType> dtype;
  const auto widen = [&](DType other) {
    if (!dtype || rank_of_dtype(other) > rank_of_dtype(*dtype)) dtype = other;
  };
  for (const Json* value : values) {
    if (value->is_tensor()) widen(c.tensor(*value).dtype());
  }
  Exprs tensors;
  for (const Json* value : values) widen(tensors.emplace_back(c.tensor(*value, dtype)).dtype());
  for (Expr& tensor : tensors) tensor = cast(tensor, *dtype);
  return tensors;
}

Expr integers(const Context& c, const Json& value) {
  Json filled = value;
  for (Json& item : filled.items) item = item.is_null() ? Json::of_integer(-1) : item;
  return cast(c.tensor(filled, DType::Int64), DType::Int64);
}

std::optional<DType> dtype_argument(Context& c, size_t position, Context::Keys keys) {
  const Json& name = c.argument(position, keys);
  require(name.is_null() || dtype_named(name), ErrorKind::Unsupported, "the dtype {} is not supported", name);
  return dtype_named(name);
}

}  // namespace thaw::keras
