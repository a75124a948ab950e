#include "frontends/custom_op.h"

#include "ops/strided.h"

namespace thaw::frontends {
namespace {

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

}  // namespace

Op custom_op_for(const std::string& op_type, const CustomOp& definition, const Attributes& attributes,
                 const Values& inputs) {
  require(definition.shapes && definition.kernel, "a custom op needs a shape function and a kernel");
  std::vector<DType> dtypes;
  for (const Value* input : inputs) {
    dtypes.push_back(input->dtype());
    require(dtypes.back() != DType::List, "a custom op cannot take a list");
  }
  if (definition.dtypes) {
    dtypes = guarded([&] { return definition.dtypes(attributes, dtypes); });
  } else {
    require(!inputs.empty(), "a custom op with no inputs needs a function for its dtypes");
    dtypes.resize(1);
  }
  return Custom{op_type, definition, attributes, std::move(dtypes)};
}

}  // namespace thaw::frontends
