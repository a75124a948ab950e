#include "frontends/tensorflow/translate/attribute_check.h"

#include <algorithm>

#include "frontends/tensorflow/formats/op_registry.h"
#include "frontends/tensorflow/translate/scope.h"

namespace thaw::tf {
namespace {

using Role = OpAttribute::Role;

/// As the registry writes a default. Absent for what no default is.
struct AttrText {
  using Text = std::optional<std::string>;

  Text operator()(int64_t number) const { return std::to_string(number); }
  Text operator()(bool flag) const { return flag ? "1" : "0"; }
  Text operator()(float number) const { return text("{:g}", number); }
  Text operator()(const std::string& word) const { return word; }
  Text operator()(DataType type) const { return std::to_string(type.number); }
  Text operator()(const PartialShape& shape) const { return shape ? std::nullopt : Text(""); }
  Text operator()(const StoredTensor& /*tensor*/) const { return std::nullopt; }
  Text operator()(const FunctionRef& function) const { return function.name; }

  template <class T>
  Text operator()(const std::vector<T>& values) const {
    std::vector<std::string> words;
    for (const T& value : values) {
      const Text word = (*this)(value);
      if (!word) return std::nullopt;
      words.push_back(*word);
    }
    return join(words, ",");
  }
};

/// Whether the attribute names only dtypes that the node's tensors have.
bool restates_dtypes(const Attr& attr, const Bindings& bindings) {
  const auto* types = std::get_if<std::vector<DataType>>(&attr.values);
  return types != nullptr && std::ranges::all_of(*types, [&](DataType type) {
           return std::ranges::any_of(bindings, [&](const Binding& binding) {
             return binding.value == nullptr || binding.value->dtype() == carried_dtype(type);
           });
         });
}

bool may_go_unread(const Context& c, const std::string& name, const Attr& attr, const Bindings& outputs) {
  if (name.starts_with('_')) return true;  // The importer's own mark, since those of a file are dropped.
  const std::vector<OpAttribute> all = declared_attributes(c.op());
  const auto found = std::ranges::find(all, name, &OpAttribute::name);
  const OpAttribute* declared = found != all.end() ? &*found : nullptr;
  if ((declared && declared->role == Role::OfInputs) || is_harmless(c.op(), name)) return true;
  if (declared && declared->role == Role::OutputType) return restates_dtypes(attr, outputs);
  const std::optional<std::string> value = std::visit(AttrText(), attr.values);
  if (declared) return value && declared->default_value && *value == *declared->default_value;
  // Tools that swap a node's op leave its T or dtype behind.
  const bool is_leftover =
      (name == "T" || name == "dtype") && (restates_dtypes(attr, outputs) || restates_dtypes(attr, c.bindings()));
  return is_leftover || value == "" || value == "0" || c.scope().translation().source().is_opencv;
}

}  // namespace

DType carried_dtype(DataType type) {
  constexpr int kVariant = 21;
  return type.number == kVariant ? DType::String : decode_dtype(type.number);
}

void check_unread_attributes(const Context& context, const Bindings& outputs) {
  for (const auto& [name, attr] : context.attrs().all()) {
    if (std::ranges::count(context.asked_attributes(), name) > 0 || may_go_unread(context, name, attr, outputs))
      continue;
    constexpr size_t kMostShown = 40;
    const std::optional<std::string> value = std::visit(AttrText(), attr.values);
    fail(ErrorKind::Unsupported, "its attribute '{}'{} is not supported", name,
         value ? text(" = {}", value->substr(0, kMostShown)) : "");
  }
}

std::vector<std::string> attributes_to_read(std::string_view op) {
  std::vector<std::string> names;
  for (const OpAttribute& attribute : declared_attributes(op)) {
    if (attribute.role == Role::Setting && !is_harmless(op, attribute.name)) names.emplace_back(attribute.name);
  }
  return names;
}

}  // namespace thaw::tf
