#include <exception>

#include "core/budget.h"
#include "frontends/tensorflow/formats/op_registry.h"
#include "frontends/tensorflow/translate/scope.h"
#include "frontends/tensorflow/translate/table.h"
#include "ops/strided.h"

namespace thaw::tf {
namespace {

/// What a user's function throws reaches the caller of thaw as an Error, under the node's name.
template <class Function>
auto guarded(const Function& function) {
  try {
    return function();
  } catch (const Error&) {
    throw;
  } catch (const Halt&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(error.what());
  }
}

struct Custom {
  static constexpr std::string_view kName = "Custom";
  static constexpr bool kTakesHalves = true;
  std::string op_type;
  CustomOp definition;
  Attributes attributes;
  std::vector<DType> dtypes;

  std::string_view name() const { return op_type; }

  /// Absent until the shapes are numbers, and the inputs that could be sizes or scales have their values.
  static std::optional<std::vector<KnownInput>> known_inputs(const Operands& in) {
    std::vector<KnownInput> inputs;
    for (size_t i = 0; i < in.size(); ++i) {
      const std::optional<Shape> shape = in[i].shape();
      if (!shape) return std::nullopt;
      const bool may_be_size =
          element_count(*shape) <= kMostTrackedElements && (is_integer(in[i].dtype) || shape->size() <= 1);
      if (may_be_size && !in.value(i)) return std::nullopt;
      inputs.push_back({in[i].dtype, *shape, may_be_size ? *in.value(i) : in[i].value});
    }
    return inputs;
  }

  OutputTypes infer(const Operands& in) const {
    OutputTypes types;
    for (const DType dtype : dtypes) types.push_back({dtype});
    const auto inputs = known_inputs(in);
    if (!inputs) return types;
    const std::vector<Shape> shapes = guarded([&] { return definition.shapes(attributes, *inputs); });
    require(shapes.size() == types.size(), "the shape function gave {} shapes for {} outputs", shapes.size(),
            types.size());
    for (size_t i = 0; i < shapes.size(); ++i) {
      element_count(shapes[i]);  // Refuses a negative size.
      types[i].dims = to_dims(shapes[i]);
    }
    return types;
  }

  void evaluate(Inputs in, Outputs out) const {
    std::vector<Tensor> inputs(in.size());
    for (size_t i = 0; i < in.size(); ++i) inputs[i] = in[i];
    for (Tensor& output : out) ops::fill_with_zeros(output);
    std::vector<Tensor> outputs(out.begin(), out.end());
    guarded([&] { definition.kernel(attributes, inputs, outputs); });
    // A kernel may assign an output instead of filling it.
    for (size_t i = 0; i < out.size(); ++i) {
      require(outputs[i].shape() == out[i].shape() && outputs[i].has_value(),
              "the kernel made {}, where its shape function said {}", outputs[i], out[i]);
      if (outputs[i].bytes().data() != out[i].bytes().data()) copy_elements(outputs[i], 0, out[i], 0, out[i].size());
    }
  }
};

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
  Custom op{context.op(), translation.custom_ops().at(context.op())};
  require(op.definition.shapes && op.definition.kernel, "a custom op needs a shape function and a kernel");
  for (const auto& [name, attr] : context.attrs().all()) {
    if (auto value = to_public(context.attrs(), name, attr)) op.attributes.emplace(name, std::move(*value));
  }
  Values inputs;
  std::vector<DType> dtypes;
  for (size_t i = 0; i < context.input_count(); ++i) {
    inputs.push_back(context.input(i).value());
    dtypes.push_back(inputs.back()->dtype());
    require(dtypes.back() != DType::List, "a custom op cannot take a list");
  }
  op.dtypes = op.definition.dtypes ? guarded([&] { return op.definition.dtypes(op.attributes, dtypes); })
                                   : std::vector{context.input(0).dtype()};
  // A function's nodes read outputs by the names in the op's definition.
  const bool is_in_function =
      !std::ranges::all_of(translation.calls, &std::string::empty, &Translation::Call::function);
  if (op.dtypes.size() > 1 && is_in_function) {
    const std::vector<OpOutput> declared = declared_outputs(
        {context.name(), context.op(), {}, std::make_shared<Attrs>(context.attrs())}, translation.source());
    require(!declared.empty() && !declared[0].name.empty(), ErrorKind::BadInput,
            "a function reads its outputs by name, and the file does not say which is which. Give the custom op its "
            "output_names");
    require(declared.size() == op.dtypes.size(), ErrorKind::BadInput, "it has {} outputs, but the custom op gives {}",
            declared.size(), op.dtypes.size());
  }
  Bindings outputs;
  for (Value* value : context.scope().builder().emit_all(std::move(op), inputs)) outputs.push_back({value});
  return outputs;
}

}  // namespace thaw::tf
