#include "frontends/tensorflow/formats/attrs.h"

#include <utility>

namespace thaw::tf {

Attrs Attrs::watched(Names& asked) const {
  Attrs copy = *this;
  copy.asked_ = &asked;
  return copy;
}

void Attrs::set(std::string name, Attr attr) {
  if (attrs_.use_count() > 1) attrs_ = std::make_shared<Map>(*attrs_);
  attrs_->insert_or_assign(std::move(name), std::move(attr));
}

const Attr* Attrs::find(std::string_view name) const {
  if (asked_ && std::ranges::find(*asked_, name) == asked_->end()) asked_->emplace_back(name);
  const auto found = attrs_->find(name);
  return found != attrs_->end() ? &found->second : nullptr;
}

template <class T>
std::vector<T> Attrs::list(std::string_view name) const {
  const Attr* attr = find(name);
  if (!attr) return {};
  if (const auto* values = std::get_if<std::vector<T>>(&attr->values)) return *values;
  const bool is_empty = std::visit([](const auto& values) { return values.empty(); }, attr->values);
  require(is_empty, "the attribute '{}' is of the wrong kind", name);
  return {};
}

template <class T>
T Attrs::one(std::string_view name) const {
  const std::vector<T> values = list<T>(name);
  require(values.size() == 1, "the attribute '{}' must have one value", name);
  return values[0];
}

template <class T>
T Attrs::one(std::string_view name, const std::optional<T>& otherwise) const {
  return otherwise && !has(name) ? *otherwise : one<T>(name);
}

int64_t Attrs::integer(std::string_view name, std::optional<int64_t> otherwise) const {
  const int64_t number = one(name, otherwise);
  require(std::in_range<int32_t>(number), "the attribute '{}' is {}, which is out of range", name, number);
  return number;
}

int64_t Attrs::wide_integer(std::string_view name, std::optional<int64_t> otherwise) const {
  return one(name, otherwise);
}
float Attrs::real(std::string_view name, std::optional<float> otherwise) const { return one(name, otherwise); }
bool Attrs::flag(std::string_view name, std::optional<bool> otherwise) const { return one(name, otherwise); }

std::string Attrs::string(std::string_view name, const std::optional<std::string>& otherwise) const {
  return one(name, otherwise);
}

DType Attrs::dtype(std::string_view name, std::optional<DType> otherwise) const {
  return otherwise && !has(name) ? *otherwise : decode_dtype(data_type(name).number);
}

DataType Attrs::data_type(std::string_view name) const { return one<DataType>(name); }

PartialShape Attrs::shape(std::string_view name) const { return has(name) ? one<PartialShape>(name) : std::nullopt; }

Tensor Attrs::tensor(std::string_view name) const {
  const auto stored = one<StoredTensor>(name);
  return stored.index() == 0 ? std::get<0>(stored)->decoded() : std::get<Tensor>(stored);
}

FunctionRef Attrs::function(std::string_view name) const { return one<FunctionRef>(name); }

Ints Attrs::ints(std::string_view name) const { return list<int64_t>(name); }
std::vector<float> Attrs::reals(std::string_view name) const { return list<float>(name); }
std::vector<std::string> Attrs::strings(std::string_view name) const { return list<std::string>(name); }
std::vector<DataType> Attrs::data_types(std::string_view name) const { return list<DataType>(name); }
std::vector<PartialShape> Attrs::shapes(std::string_view name) const { return list<PartialShape>(name); }
std::vector<FunctionRef> Attrs::functions(std::string_view name) const { return list<FunctionRef>(name); }

}  // namespace thaw::tf
