// Feeds and fetches inside functions. data/write.py says what the models compute.

#include "core/tensor.h"
#include "support/files.h"
#include "thaw/thaw.h"

namespace thaw {
namespace {

Model private_op(const LoadOptions& options) { return Model::load(test_data("private_op"), options); }

Tensor floats(const std::vector<float>& values) { return vector_tensor(values); }

std::vector<float> values_of(const Tensor& tensor) {
  const auto values = tensor.values<float>();
  return {values.begin(), values.end()};
}

/// What the refusal of an output says between the quotes that follow `words`.
std::string advised(const std::string& output, const std::string& words) {
  try {
    private_op({.outputs = {output}});
  } catch (const Error& error) {
    const std::string message = error.what();
    const size_t start = message.find('\'', message.find(words)) + 1;
    return message.substr(start, message.find('\'', start) - start);
  }
  return "nothing was thrown";
}

TEST(InnerCut, FeedsTheTensorsThatTheRefusalNames) {
  const std::string values = advised("minus", "with the results");
  const std::string indices = advised("minus", " to ");
  EXPECT_EQ(values, "second/private:0");
  const Model model = private_op({.inputs = {values, indices}, .outputs = {"minus"}});
  EXPECT_EQ(model.inputs().size(), 2);
  const Tensors results = Session(model).run({{values, floats({1, 2})}, {indices, vector_tensor<int32_t>({10, 20})}});
  EXPECT_EQ(values_of(results.at("minus")), (std::vector<float>{11, 22}));
}

TEST(InnerCut, FetchesBeforeAPrivateOp) {
  const Tensors results =
      Session(private_op({.outputs = {"first/doubled", "second/doubled:0"}})).run({{"x", floats({3})}});
  EXPECT_EQ(values_of(results.at("first/doubled")), std::vector<float>{6});
  EXPECT_EQ(values_of(results.at("second/doubled:0")), std::vector<float>{-6});
}

TEST(InnerCut, FeedsOneCallOfAFunctionAndNotTheOther) {
  EXPECT_TRUE(refuses([] { private_op({.inputs = {"first/sum"}}); }, "'second/private'"));
}

TEST(InnerCut, RefusesANameOfSeveralNodes) {
  EXPECT_TRUE(refuses([] { private_op({.outputs = {"doubled"}}); }, "'first/doubled' or 'second/doubled'"));
}

TEST(InnerCut, RefusesToFetchFromALoop) {
  EXPECT_TRUE(refuses([] { Model::load(test_data("accumulator"), {.outputs = {"while/Greater"}}); }, "a loop"));
}

TEST(InnerCut, FeedsIntoALoop) {
  Session session(Model::load(test_data("accumulator"), {.inputs = {"while/Greater"}}));
  const auto total = [&](bool is_greater) {
    const Tensors feeds{
        {"x", scalar_tensor(-2.0F)}, {"times", scalar_tensor(2)}, {"while/Greater", scalar_tensor(is_greater)}};
    return to_double(session.run(feeds).at("total"));
  };
  EXPECT_EQ(total(true), 6);
  EXPECT_EQ(total(false), 0);
}

TEST(CustomOp, HasSeveralOutputsInsideAFunction) {
  const CustomOp numbered{
      .shapes = [](const Attributes&,
                   std::span<const KnownInput> inputs) { return std::vector<Shape>(2, inputs[0].shape); },
      .kernel =
          [](const Attributes&, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
            outputs[0] = inputs[0];
            for (int32_t i = 0; i < outputs[1].size(); ++i) outputs[1].data<int32_t>()[i] = 100 * i;
          },
      .dtypes =
          [](const Attributes&, std::span<const DType>) {
            return std::vector{DType::Float32, DType::Int32};
          }};
  const Tensors results = Session(private_op({.custom_ops = {{"PrivateOp", numbered}}})).run({{"x", floats({1, 2})}});
  EXPECT_EQ(values_of(results.at("plus")), (std::vector<float>{2, 104}));
  EXPECT_EQ(values_of(results.at("minus")), (std::vector<float>{-2, 96}));
}

}  // namespace
}  // namespace thaw
