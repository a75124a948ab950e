// Keras files through the API: from memory, with custom ops, and with state. The command's tests have the rest.

#include "core/tensor.h"
#include "io/file.h"
#include "io/numpy.h"
#include "support/files.h"
#include "thaw/thaw.h"

namespace thaw {
namespace {

std::filesystem::path in_case(const std::string& file) { return test_data("../../../conformance/cases/keras/" + file); }

std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

/// A custom layer, and then one that must know the rank of its result.
constexpr std::string_view kScaled = R"({"class_name": "Sequential", "config": [
  {"class_name": "Mine>Scale", "config": {"name": "scale", "batch_input_shape": [null, 2], "shift": 0.5}},
  {"class_name": "Flatten", "config": {"name": "flat", "data_format": "channels_first"}}]})";

CustomOp scale_op() {
  return {.shapes = [](const Attributes&, std::span<const KnownInput> in) { return std::vector<Shape>{in[0].shape}; },
          .kernel =
              [](const Attributes& config, std::span<const Tensor> in, std::span<Tensor> out) {
                for (int64_t i = 0; i < in[0].size(); ++i) {
                  out[0].data<float>()[i] =
                      in[0].data<float>()[i] * in[1].data<float>()[i % 2] + std::get<float>(config.at("shift"));
                }
              }};
}

Model scaled(const std::string& weights, const CustomOps& ops = {{"Scale", scale_op()}}) {
  return Model::load(bytes_of(io::read_file(test_data(weights))), {.custom_ops = ops}, bytes_of(kScaled));
}

std::vector<float> only_result(const Model& model, const std::vector<float>& row) {
  const Tensors results = Session(model).run({{model.inputs()[0].name, Tensor({1, std::ssize(row)}, row)}});
  const std::span<const float> values = results.begin()->second.values<float>();
  return {values.begin(), values.end()};
}

TEST(Keras, GivesACustomOpTheConfigAndTheWeights) {
  for (const char* name : {"Mine>Scale", "Scale", "scale"})
    EXPECT_EQ(only_result(scaled("plain.h5", {{name, scale_op()}}), {10, 20}), (std::vector<float>{20.5, 60.5}));
  EXPECT_TRUE(refuses([] { scaled("plain.h5", {}); }, "Mine>Scale: 1 layer, 'scale'"));
}

TEST(Keras, TakesACustomOpForAnActivation) {
  constexpr std::string_view kModel = R"({"class_name": "Sequential", "config": [
    {"class_name": "LayerScale", "config": {"name": "scale", "batch_input_shape": [null, 2], "projection_dim": 2}},
    {"class_name": "Activation", "config": {"name": "last", "activation": "flip"}}]})";
  CustomOp flip = scale_op();
  flip.kernel = [](const Attributes&, std::span<const Tensor> in, std::span<Tensor> out) {
    std::ranges::transform(in[0].values<float>(), out[0].data<float>(), std::negate());
  };
  const std::string weights = io::read_file(test_data("plain.h5"));
  const auto load = [&](const CustomOps& ops) {
    return Model::load(bytes_of(kModel), {.custom_ops = ops}, bytes_of(weights));
  };
  EXPECT_EQ(only_result(load({{"flip", flip}}), {1, 2}), (std::vector<float>{-2, -6}));
  EXPECT_TRUE(refuses([&] { load({}); }, "its activation 'flip' is a custom function"));
}

TEST(Keras, ReadsNoDataFromElsewhere) {
  EXPECT_TRUE(refuses([] { scaled("external_link.h5"); }, "an external link"));
  EXPECT_TRUE(refuses([] { scaled("soft_link.h5"); }, "a soft link"));
  EXPECT_TRUE(refuses([] { scaled("external_storage.h5"); }, "external storage"));
  EXPECT_TRUE(refuses([] { scaled("virtual.h5"); }, "external storage"));
  EXPECT_TRUE(refuses([] { scaled("unwritten.h5"); }, "never written"));
  EXPECT_TRUE(refuses([] { scaled("bomb.h5"); }, "a bomb"));
}

TEST(Keras, NeedsNoMemoryOfTheCallerOnceItIsOpen) {
  for (const std::string name : {"lstm_k2h5/model.h5", "lstm_k3zip/model.keras"}) {
    std::string content = io::read_file(in_case(name));
    const Module module = Module::open(bytes_of(content));
    std::ranges::fill(content, '\0');
    const Tensors feeds = io::read_npz(in_case(name).replace_filename("in0.npz"));
    const Tensors from_memory = Session(module.model()).run(feeds);
    for (const auto& [key, value] : Session(Model::load(in_case(name))).run(feeds))
      EXPECT_TRUE(identical(value, from_memory.at(key))) << key;
  }
}

// Two runs on a sequence must end as one run on that sequence twice over.
TEST(Keras, KeepsTheStateOfAStatefulLayer) {
  const std::filesystem::path path = in_case("rnn_stateful_k3zip/model.keras");
  const auto [name, once] = *io::read_npz(in_case("rnn_stateful_k3zip/in0.npz")).begin();
  const int64_t row = once.size() / once.shape()[0];
  Tensor twice(DType::Float32, {once.shape()[0], 2 * once.shape()[1], once.shape()[2]});
  for (int64_t copy = 0; copy < 2 * once.shape()[0]; ++copy)
    copy_elements(once, copy / 2 * row, twice, copy * row, row);
  const auto last_value = [&, name = name](Session& session, const Tensor& steps) {
    return session.run({{name, steps}}).at("gru").values<float>().back();
  };
  Session longer(Model::load(path, {.outputs = {"gru"}, .shapes = {{name, twice.shape()}}}));
  Session session(Model::load(path, {.outputs = {"gru"}}));
  const float first = last_value(session, once);
  const float second = last_value(session, once);
  EXPECT_NE(first, second);
  EXPECT_NEAR(second, last_value(longer, twice), 1e-6);
  session.reset();
  EXPECT_EQ(last_value(session, once), first);
}

}  // namespace
}  // namespace thaw
