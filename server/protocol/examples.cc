#include "protocol/examples.h"

#include "core/spending.h"
#include "core/tensor.h"
#include "protocol/serving.pb.h"

namespace thaw::serve {
namespace {

/// Two messages in a row are their merger, in which the example's own features win.
Tensor serialized_examples(const proto::Input& input) {
  const auto& list = input.has_example_list() ? input.example_list() : input.example_list_with_context();
  expect(list.examples_size() > 0, Code::InvalidArgument, "the request has no examples");
  require_room(list.context().size() * list.examples_size());
  Tensor examples(DType::String, {list.examples_size()});
  for (int i = 0; i < list.examples_size(); ++i) examples.data<std::string>()[i] = list.context() + list.examples(i);
  return examples;
}

/// Null where there is no such output.
const Tensor* output_of(const Tensors& results, const std::string& key, DType dtype, std::int64_t examples) {
  const auto found = results.find(key);
  if (found == results.end()) return nullptr;
  const Tensor& output = found->second;
  expect(output.dtype() == dtype && output.rank() > 0 && output.shape()[0] == examples, Code::InvalidArgument,
         "the output '{}' is {}, but must be {} with a row for each of the {} examples", key, output, dtype, examples);
  return &output;
}

}  // namespace

Inference::Run run_on_examples(Servable& servable, const std::string& signature, std::string_view method,
                               const proto::Input& input) {
  Signature& chosen = servable.signature(signature, Code::InvalidArgument);
  servable.check_method(chosen, {method});
  const auto& outputs = chosen.outputs();
  const bool classifies = method == kClassifyMethod;
  expect(chosen.inputs().size() == 1 && chosen.inputs().contains("inputs") &&
             (classifies ? outputs.contains("classes") || outputs.contains("scores") : outputs.contains("outputs")),
         Code::InvalidArgument, "the signature '{}' lacks the one input 'inputs' and the output {} that {} needs",
         chosen.name(), classifies ? "'classes' or 'scores'" : "'outputs'", method);
  Inference::Run run{&chosen, {{"inputs", serialized_examples(input)}}};
  chosen.complete(run.feeds);
  return run;
}

std::int64_t count_examples(const Inference::Run& run) { return run.feeds.at("inputs").size(); }

proto::ClassificationResult classification_of(const Tensors& results, std::int64_t examples) {
  const Tensor* labels = output_of(results, "classes", DType::String, examples);
  const Tensor* scores = output_of(results, "scores", DType::Float32, examples);
  const Shape& shape = (labels ? labels : scores)->shape();
  expect(shape.size() == 2 && (!scores || scores->shape() == shape), Code::InvalidArgument,
         "the outputs 'classes' and 'scores' must both have the shape [examples, classes]");
  proto::ClassificationResult result;
  for (std::int64_t row = 0; row < examples; ++row) {
    proto::ClassificationResult::Classes& classes = *result.add_classifications();
    for (std::int64_t at = row * shape[1]; at < (row + 1) * shape[1]; ++at) {
      proto::ClassificationResult::Class& entry = *classes.add_classes();
      if (labels) entry.set_label(labels->data<std::string>()[at]);
      if (scores) entry.set_score(scores->data<float>()[at]);
    }
  }
  return result;
}

proto::RegressionResult regression_of(const Tensors& results, std::int64_t examples) {
  const Tensor& values = *output_of(results, "outputs", DType::Float32, examples);
  expect(values.rank() <= 2 && values.size() == examples, Code::InvalidArgument,
         "the output 'outputs' is {}, but must have one value for each example", values);
  proto::RegressionResult result;
  for (const float value : values.values<float>()) result.add_regressions()->set_value(value);
  return result;
}

}  // namespace thaw::serve
