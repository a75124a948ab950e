// Loading, running and converting, with each option put to work.

#include <thaw/thaw.h>
#include <unistd.h>

#include "support.h"

namespace {

using namespace thaw;
namespace fs = std::filesystem;

static_assert(kIsValue<Model>);
static_assert(std::is_nothrow_move_constructible_v<Session> && std::is_nothrow_move_assignable_v<Session>);

Tensors a_and_b() { return {{"a", Tensor({1, 3}, Floats{5, 1, 4})}, {"b", Tensor({1, 3}, Floats{2, 2, 2})}}; }
Tensors picture() { return {{"picture", Tensor({1, 1, 1, 3}, Floats{1, 2, 3})}}; }

Floats only_result(const Model& model, const Tensors& feeds) {
  const Tensors results = Session(model).run(feeds);
  EXPECT_EQ(results.size(), 1);
  return floats_of(results.at(model.outputs().at(0).name));
}

TEST(Model, LoadsFromAnyKindOfPathAndListsItsEnds) {
  const Model model = Model::load(MODELS "difference.pbtxt");
  EXPECT_TYPE(Model::load(""), Model);
  EXPECT_TYPE(model.inputs(), const std::vector<TensorInfo>&);
  EXPECT_TYPE(model.outputs(), const std::vector<TensorInfo>&);
  ASSERT_EQ(model.inputs().size(), 2);
  EXPECT_EQ((Names{model.inputs()[0].name, model.inputs()[1].name, model.outputs().at(0).name}),
            (Names{"a", "b", "out"}));
  EXPECT_EQ(model.inputs()[0].dtype, DType::Float32);
  EXPECT_EQ(model.inputs()[0].shape, (Shape{-1, 3}));
  EXPECT_FALSE(Model::load(std::string(MODELS "identity.pbtxt")).inputs().at(0).shape);
  EXPECT_EQ(only_result(Model::load(fs::path(MODELS) / "doubler.pb", {}), picture()), (Floats{2, 4, 6}));
  EXPECT_THROW(Model::load(MODELS "absent.pb"), Error);
}

TEST(Model, LoadsFromMemory) {
  const std::string graph = content_of(MODELS "doubler.pb");
  const std::string config = content_of(MODELS "config.pbtxt");
  const auto bytes = std::as_bytes(std::span(graph));
  EXPECT_TYPE(Model::load(bytes), Model);
  EXPECT_EQ(only_result(Model::load(bytes), picture()), (Floats{2, 4, 6}));
  EXPECT_EQ(Model::load(std::vector(bytes.begin(), bytes.end()), {.outputs = {"kernel"}}).outputs().at(0).name,
            "kernel");
  EXPECT_EQ(only_result(Model::load(bytes, {}, std::as_bytes(std::span(config))), picture()), (Floats{-2, -4, -6}));
}

TEST(Model, IsCutAndShaped) {
  const Model cut = Model::load(MODELS "difference.pbtxt", {.inputs = {"gap"}, .outputs = {"out:0"}});
  EXPECT_EQ(floats_of(Session(cut).run({{"gap", Tensor({1, 3}, Floats{-1, 0, 1})}}).at("out:0")), (Floats{0, 0, 1}));
  EXPECT_EQ(Model::load(MODELS "identity.pbtxt", {.shapes = {{"x", {2, -1}}}}).outputs().at(0).shape, (Shape{2, -1}));
}

TEST(Model, TakesAConfigASignatureAndTags) {
  EXPECT_EQ(only_result(Model::load(MODELS "doubler.pb", {.config = MODELS "config.pbtxt"}), picture()),
            (Floats{-2, -4, -6}));
  const Tensors feeds{{"value", Tensor({1}, Floats{2})}};
  EXPECT_EQ(floats_of(Session(Model::load(MODELS "saved_model")).run(feeds).at("result")), Floats{6});
  EXPECT_EQ(only_result(Model::load(MODELS "saved_model", {.signature = "shifted"}), feeds), Floats{5});
  EXPECT_EQ(only_result(Model::load(MODELS "saved_model", {.tags = {"other", "small"}}), feeds), Floats{1});
}

TEST(Model, IsHeldToItsLimits) {
  EXPECT_THROW(Model::load(MODELS "difference.pbtxt", {.limits = {.nodes = 1}}), Error);
  Session session(Model::load(MODELS "loop.pbtxt", {.limits = {.loop_steps = 10}}));
  EXPECT_THROW(session.run({{"x", scalar(1)}}), Error);
  EXPECT_EQ(floats_of(session.run({{"x", scalar(-1)}}).at("y")), Floats{-1});
}

TEST(CustomOp, GetsItsAttributesAndInputs) {
  CustomOp op;
  op.shapes = [](const Attributes& attributes, std::span<const KnownInput> inputs) {
    EXPECT_TRUE(std::get<bool>(attributes.at("flag")));
    EXPECT_EQ(std::get<std::int64_t>(attributes.at("times")), 2);
    EXPECT_EQ(std::get<float>(attributes.at("gain")), 0.5F);
    EXPECT_EQ(std::get<std::string>(attributes.at("word")), "hi");
    EXPECT_EQ(std::get<DType>(attributes.at("kind")), DType::Int32);
    EXPECT_EQ(*std::get<Tensor>(attributes.at("table")).data<std::int32_t>(), 7);
    EXPECT_EQ(std::get<Shape>(attributes.at("sizes")), (Shape{-1, 4}));
    EXPECT_EQ(std::get<Shape>(attributes.at("steps")), (Shape{1, 2}));
    EXPECT_EQ(std::get<Floats>(attributes.at("gains")), Floats{0.25F});
    EXPECT_EQ(std::get<Names>(attributes.at("words")), (Names{"a", "b"}));
    EXPECT_EQ(std::get<std::vector<DType>>(attributes.at("kinds")), std::vector{DType::Bool});
    EXPECT_EQ(std::get<Shape>(attributes.at("none")), Shape{});
    EXPECT_EQ(inputs[0].dtype, DType::Float32);
    EXPECT_EQ(floats_of(inputs[1].value), Floats{3});
    return std::vector<Shape>{inputs[0].shape};
  };
  op.kernel = [](const Attributes&, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
    for (int i = 0; i < 2; ++i) outputs[0].data<float>()[i] = inputs[0].data<float>()[i] * *inputs[1].data<float>();
  };
  const Model model = Model::load(MODELS "custom.pbtxt", {.custom_ops = {{"Mine", op}}});
  EXPECT_EQ(only_result(model, {{"x", Tensor({2}, Floats{1, 2})}}), (Floats{3, 6}));
}

TEST(CustomOp, ChoosesItsOutputsAndReplacesABuiltInOp) {
  const CustomOp several{[](const Attributes&, std::span<const KnownInput>) { return std::vector<Shape>(2); },
                         [](const Attributes&, std::span<const Tensor>, std::span<Tensor> outputs) {
                           *outputs[0].data<float>() = 1;
                           *outputs[1].data<std::int32_t>() = 9;
                         },
                         [](const Attributes&, std::span<const DType> inputs) {
                           return std::vector{inputs[0], DType::Int32};
                         }};
  Session session(Model::load(MODELS "custom.pbtxt", {.outputs = {"y:1"}, .custom_ops = {{"Mine", several}}}));
  EXPECT_EQ(*session.run({{"x", Tensor(DType::Float32, {2})}}).at("y:1").data<std::int32_t>(), 9);

  const CustomOp seven{
      [](const Attributes&, std::span<const KnownInput>) { return std::vector<Shape>(1); },
      [](const Attributes&, std::span<const Tensor>, std::span<Tensor> outputs) { *outputs[0].data<float>() = 7; }};
  EXPECT_EQ(only_result(Model::load(MODELS "difference.pbtxt", {.custom_ops = {{"Relu", seven}}}), a_and_b()),
            Floats{7});
}

TEST(Session, RunsWithEachOption) {
  const Model model = Model::load(MODELS "difference.pbtxt");
  Session session(model, {});
  EXPECT_TYPE(session.run({}), Tensors);
  EXPECT_TYPE(session.reset(), void);
  for (const char* device : {"cpu", "reference"}) {
    session = Session(model, {.device = device, .precision = Precision::F32, .threads = 2, .winograd = false});
    EXPECT_EQ(floats_of(session.run(a_and_b(), {}).at("out")), (Floats{3, 0, 2}));
  }
  Session moved(std::move(session));
  EXPECT_EQ(moved.run(a_and_b()).at("out").shape(), (Shape{1, 3}));
  EXPECT_THROW(moved.run({}), Error);
  EXPECT_THROW(Session(model, {.device = "abacus"}), Error);
}

TEST(Session, WritesIntoTheCallersBuffers) {
  Floats buffer(3);
  Session session(Model::load(MODELS "difference.pbtxt"));
  const Tensors results =
      session.run(a_and_b(), {.outputs = {{"out", Tensor::view(DType::Float32, {1, 3}, buffer.data())}}});
  EXPECT_EQ(buffer, (Floats{3, 0, 2}));
  EXPECT_EQ(floats_of(results.at("out")), buffer);
}

TEST(Session, StopsAndStaysUsable) {
  Session session(Model::load(MODELS "difference.pbtxt"));
  const auto now = std::chrono::steady_clock::now();
  std::stop_source source;
  source.request_stop();
  EXPECT_THROW(session.run(a_and_b(), {.deadline = now}), Error);
  EXPECT_THROW(session.run(a_and_b(), {.cancellation = source.get_token()}), Error);
  EXPECT_EQ(floats_of(session.run(a_and_b(), {now + std::chrono::hours(1)}).at("out")), (Floats{3, 0, 2}));
}

TEST(Session, KeepsVariablesUntilItIsReset) {
  Session session(Model::load(MODELS "counter.pb", {.outputs = {"total"}, .checkpoint = MODELS "counter.ckpt"}));
  const auto add_one = [&] { return session.run({{"x", scalar(1)}}).at("total"); };
  const Tensor first = add_one();
  EXPECT_EQ(floats_of(add_one()), Floats{12});
  EXPECT_EQ(floats_of(first), Floats{11});
  session.reset();
  EXPECT_EQ(floats_of(add_one()), Floats{11});
}

TEST(Convert, WritesEachFormat) {
  const fs::path folder = fs::temp_directory_path() / ("thaw-release-" + std::to_string(getpid()));
  fs::create_directories(folder);
  const Model model = Model::load(MODELS "doubler.pb", {.shapes = {{"picture", {1, 4, 5, 3}}}});
  EXPECT_TYPE(thaw::convert(model, ""), void);
  for (const char* name : {"plain.onnx", "plain.tflite", "plain.xml"}) {
    thaw::convert(model, folder / name);
    EXPECT_GT(fs::file_size(folder / name), 0);
  }
  thaw::convert(model, (folder / "other.xml").string(), {true, ConvertOptions::Weights::F16});
  EXPECT_NE(content_of(folder / "plain.xml").find("1,4,5,3"), std::string::npos);
  EXPECT_NE(content_of(folder / "other.xml").find("1,3,4,5"), std::string::npos);
  EXPECT_LT(fs::file_size(folder / "other.bin"), fs::file_size(folder / "plain.bin") * 3 / 4);
  EXPECT_THROW(thaw::convert(model, folder / "model.abacus"), Error);
  fs::remove_all(folder);
}

}  // namespace
