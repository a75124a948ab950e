#include "frontends/custom_op.h"
#include "frontends/tensorflow/formats/op_registry.h"
#include "frontends/tensorflow/translate/scope.h"
#include "frontends/tensorflow/translate/table.h"

namespace thaw::tf {
namespace {

/// Absent for what the public type cannot hold, such as functions.
std::optional<Attribute> to_public(const Attrs& attrs, const std::string& name, const Attr& attr) {
  const auto one_or_list = [&](auto values) { return attr.is_list ? Attribute(values) : Attribute(values.at(0)); };
  if (const auto* values = std::get_if<Ints>(&attr.values)) return one_or_list(*values);
  if (const auto* values = std::get_if<std::vector<float>>(&attr.values)) return one_or_list(*values);
  if (const auto* values = std::get_if<std::vector<std::string>>(&attr.values)) return one_or_list(*values);
  if (const auto* values = std::get_if<std::vector<bool>>(&attr.values)) {
    return attr.is_list ? Attribute(Ints(values->begin(), values->end())) : Attribute(attrs.flag(name));
  }
  if (const auto* values = std::get_if<std::vector<DataType>>(&attr.values)) {
    std::vector<DType> dtypes;
    for (const DataType type : *values) dtypes.push_back(decode_dtype(type.number));
    return one_or_list(dtypes);
  }
  if (std::holds_alternative<std::vector<StoredTensor>>(attr.values)) return attrs.tensor(name);
  if (std::holds_alternative<std::vector<PartialShape>>(attr.values) && !attr.is_list && attrs.shape(name))
    return *attrs.shape(name);
  return std::nullopt;
}

}  // namespace

Results translate_custom_op(Context& context) {
  const Translation& translation = context.scope().translation();
  Attributes attributes;
  for (const auto& [name, attr] : context.attrs().all()) {
    if (auto value = to_public(context.attrs(), name, attr)) attributes.emplace(name, std::move(*value));
  }
  Values inputs;
  for (size_t i = 0; i < context.input_count(); ++i) inputs.push_back(context.input(i).value());
  const Op op = frontends::custom_op_for(context.op(), translation.custom_ops().at(context.op()), attributes, inputs);
  Bindings outputs;
  for (Value* value : context.scope().builder().emit_all(op, inputs)) outputs.push_back({value});
  // A function's nodes read outputs by the names in the op's definition.
  const bool is_in_function =
      !std::ranges::all_of(translation.calls, &std::string::empty, &Translation::Call::function);
  if (outputs.size() > 1 && is_in_function) {
    const std::vector<OpOutput> declared = declared_outputs(
        {context.name(), context.op(), {}, std::make_shared<Attrs>(context.attrs())}, translation.source());
    require(!declared.empty() && !declared[0].name.empty(), ErrorKind::BadInput,
            "a function reads its outputs by name, and the file does not say which is which. Give the custom op its "
            "output_names");
    require(declared.size() == outputs.size(), ErrorKind::BadInput, "it has {} outputs, but the custom op gives {}",
            declared.size(), outputs.size());
  }
  return outputs;
}

}  // namespace thaw::tf
