// Each struct's fields: their types, their defaults, and their order, by position and by name. Nothing here counts the
// fields, so a struct may gain one at its end.

#include <thaw/convert.h>
#include <thaw/custom_op.h>
#include <thaw/limits.h>
#include <thaw/model.h>
#include <thaw/session.h>

#include "support.h"

namespace {

using namespace thaw;
using std::int64_t;
using Weights = ConvertOptions::Weights;

static_assert(kIsValue<Limits> && kIsValue<LoadOptions> && kIsValue<TensorInfo> && kIsValue<KnownInput>);
static_assert(kIsValue<CustomOp> && kIsValue<SessionOptions> && kIsValue<RunOptions> && kIsValue<ConvertOptions>);

static_assert(static_cast<int>(Precision::F32) == 0 && static_cast<int>(Precision::F16) == 1);
static_assert(static_cast<int>(Weights::F32) == 0 && static_cast<int>(Weights::F16) == 1);
static_assert(std::is_same_v<std::underlying_type_t<Precision>, std::uint8_t>);
static_assert(std::is_same_v<std::underlying_type_t<Weights>, std::uint8_t>);

// A visitor must take every alternative, so the variant cannot gain one.
static_assert(std::is_same_v<Attribute, std::variant<bool, int64_t, float, std::string, DType, Tensor,
                                                     std::vector<int64_t>, Floats, Names, std::vector<DType>>>);
static_assert(std::is_same_v<Attributes, std::map<std::string, Attribute>>);
static_assert(std::is_same_v<CustomOps, std::map<std::string, CustomOp>>);

TEST(Fields, Limits) {
  EXPECT_TYPE(Limits::nodes, int64_t);
  EXPECT_TYPE(Limits::nesting, int64_t);
  EXPECT_TYPE(Limits::tensor_bytes, int64_t);
  EXPECT_TYPE(Limits::memory_bytes, int64_t);
  EXPECT_TYPE(Limits::folding, int64_t);
  EXPECT_TYPE(Limits::loop_steps, int64_t);
  constexpr Limits kNamed{
      .nodes = 1, .nesting = 2, .tensor_bytes = 3, .memory_bytes = 4, .folding = 5, .loop_steps = 6};
  for (const Limits& it : {Limits{1, 2, 3, 4, 5, 6}, kNamed}) {
    EXPECT_EQ((Shape{it.nodes, it.nesting, it.tensor_bytes, it.memory_bytes, it.folding, it.loop_steps}),
              (Shape{1, 2, 3, 4, 5, 6}));
  }
  // A default may rise, since what loaded then still loads.
  const Limits unset;
  EXPECT_GE(unset.nodes, 1'000'000);
  EXPECT_GE(unset.nesting, 100);
  EXPECT_GE(unset.tensor_bytes, int64_t{8} << 30);
  EXPECT_EQ(unset.memory_bytes, 0);
  EXPECT_GE(unset.folding, 2'000'000'000);
  EXPECT_GE(unset.loop_steps, 5'000'000);
}

TEST(Fields, LoadOptions) {
  EXPECT_TYPE(LoadOptions::inputs, Names);
  EXPECT_TYPE(LoadOptions::outputs, Names);
  EXPECT_TYPE(LoadOptions::shapes, std::map<std::string, Shape>);
  EXPECT_TYPE(LoadOptions::config, std::filesystem::path);
  EXPECT_TYPE(LoadOptions::checkpoint, std::filesystem::path);
  EXPECT_TYPE(LoadOptions::signature, std::string);
  EXPECT_TYPE(LoadOptions::tags, Names);
  EXPECT_TYPE(LoadOptions::custom_ops, CustomOps);
  EXPECT_TYPE(LoadOptions::limits, Limits);
  const LoadOptions placed{{"in"}, {"out"}, {{"in", {1, -1}}}, "text", "prefix", "key", {"tag"}, {{"Op", {}}}, {7}};
  const LoadOptions named{.inputs = {"in"},
                          .outputs = {"out"},
                          .shapes = {{"in", {1, -1}}},
                          .config = "text",
                          .checkpoint = "prefix",
                          .signature = "key",
                          .tags = {"tag"},
                          .custom_ops = {{"Op", {}}},
                          .limits = {.nodes = 7}};
  for (const LoadOptions& it : {placed, named}) {
    EXPECT_EQ((Names{it.inputs.at(0), it.outputs.at(0), it.config, it.checkpoint, it.signature, it.tags.at(0)}),
              (Names{"in", "out", "text", "prefix", "key", "tag"}));
    EXPECT_EQ(it.shapes.at("in"), (Shape{1, -1}));
    EXPECT_TRUE(it.custom_ops.contains("Op"));
    EXPECT_EQ(it.limits.nodes, 7);
  }
  const LoadOptions unset;
  EXPECT_TRUE(unset.inputs.empty() && unset.outputs.empty() && unset.shapes.empty() && unset.config.empty());
  EXPECT_TRUE(unset.checkpoint.empty() && unset.signature.empty() && unset.tags.empty() && unset.custom_ops.empty());
  EXPECT_EQ(unset.limits.nodes, Limits().nodes);
}

TEST(Fields, TensorInfo) {
  EXPECT_TYPE(TensorInfo::name, std::string);
  EXPECT_TYPE(TensorInfo::dtype, DType);
  EXPECT_TYPE(TensorInfo::shape, std::optional<Shape>);
  const TensorInfo named{.name = "x", .dtype = DType::Bool, .shape = Shape{2}};
  for (const TensorInfo& it : {TensorInfo{"x", DType::Bool, Shape{2}}, named})
    EXPECT_TRUE(it.name == "x" && it.dtype == DType::Bool && it.shape == Shape{2});
  const TensorInfo unset;
  EXPECT_TRUE(unset.name.empty() && unset.dtype == DType::Float32 && !unset.shape);
}

TEST(Fields, KnownInput) {
  EXPECT_TYPE(KnownInput::dtype, DType);
  EXPECT_TYPE(KnownInput::shape, Shape);
  EXPECT_TYPE(KnownInput::value, Tensor);
  const KnownInput named{.dtype = DType::Bool, .shape = {2}, .value = scalar(1)};
  for (const KnownInput& it : {KnownInput{DType::Bool, {2}, scalar(1)}, named})
    EXPECT_TRUE(it.dtype == DType::Bool && it.shape == Shape{2} && it.value.has_value());
  const KnownInput unset;
  EXPECT_TRUE(unset.dtype == DType::Float32 && unset.shape.empty() && !unset.value.has_value());
}

TEST(Fields, CustomOp) {
  EXPECT_TYPE(CustomOp::shapes, std::function<std::vector<Shape>(const Attributes&, std::span<const KnownInput>)>);
  EXPECT_TYPE(CustomOp::kernel, std::function<void(const Attributes&, std::span<const Tensor>, std::span<Tensor>)>);
  EXPECT_TYPE(CustomOp::dtypes, std::function<std::vector<DType>(const Attributes&, std::span<const DType>)>);
  const auto shapes = [](const Attributes&, std::span<const KnownInput>) { return std::vector<Shape>(); };
  const auto kernel = [](const Attributes&, std::span<const Tensor>, std::span<Tensor>) {};
  const auto dtypes = [](const Attributes&, std::span<const DType>) { return std::vector<DType>(); };
  const CustomOp named{.shapes = shapes, .kernel = kernel, .dtypes = dtypes};
  for (const CustomOp& it : {CustomOp{shapes, kernel, dtypes}, named}) EXPECT_TRUE(it.shapes && it.kernel && it.dtypes);
  const CustomOp unset;
  EXPECT_FALSE(unset.shapes || unset.kernel || unset.dtypes);
}

TEST(Fields, SessionOptions) {
  EXPECT_TYPE(SessionOptions::device, std::string);
  EXPECT_TYPE(SessionOptions::precision, Precision);
  EXPECT_TYPE(SessionOptions::threads, int);
  EXPECT_TYPE(SessionOptions::winograd, bool);
  const SessionOptions named{.device = "opencl:1", .precision = Precision::F16, .threads = 3, .winograd = false};
  for (const SessionOptions& it : {SessionOptions{"opencl:1", Precision::F16, 3, false}, named})
    EXPECT_TRUE(it.device == "opencl:1" && it.precision == Precision::F16 && it.threads == 3 && !it.winograd);
  const SessionOptions unset;
  EXPECT_TRUE(unset.device == "cpu" && unset.precision == Precision::F32 && unset.threads == 0 && unset.winograd);
}

TEST(Fields, RunOptions) {
  EXPECT_TYPE(RunOptions::deadline, std::optional<std::chrono::steady_clock::time_point>);
  EXPECT_TYPE(RunOptions::cancellation, std::stop_token);
  EXPECT_TYPE(RunOptions::outputs, Tensors);
  const auto now = std::chrono::steady_clock::now();
  const std::stop_source source;
  const RunOptions named{.deadline = now, .cancellation = source.get_token(), .outputs = {{"y", scalar(0)}}};
  for (const RunOptions& it : {RunOptions{now, source.get_token(), {{"y", scalar(0)}}}, named})
    EXPECT_TRUE(it.deadline == now && it.cancellation == source.get_token() && it.outputs.contains("y"));
  const RunOptions unset;
  EXPECT_TRUE(!unset.deadline && !unset.cancellation.stop_possible() && unset.outputs.empty());
}

TEST(Fields, ConvertOptions) {
  EXPECT_TYPE(ConvertOptions::channels_first, bool);
  EXPECT_TYPE(ConvertOptions::weights, Weights);
  constexpr ConvertOptions kNamed{.channels_first = true, .weights = Weights::F16};
  for (const ConvertOptions& it : {ConvertOptions{true, Weights::F16}, kNamed})
    EXPECT_TRUE(it.channels_first && it.weights == Weights::F16);
  const ConvertOptions unset;
  EXPECT_TRUE(!unset.channels_first && unset.weights == Weights::F32);
}

TEST(Fields, EightBits) {
  static_assert(static_cast<int>(Precision::Int8) == 2);
  EXPECT_TYPE(LoadOptions::ranges, std::filesystem::path);
  constexpr ConvertOptions kNamed{.precision = Precision::Int8, .int8_io = true};
  for (const ConvertOptions& it : {ConvertOptions{false, Weights::F32, Precision::Int8, true}, kNamed})
    EXPECT_TRUE(it.precision == Precision::Int8 && it.int8_io);
  const ConvertOptions unset;
  EXPECT_TRUE(unset.precision == Precision::F32 && !unset.int8_io);
}

TEST(Fields, ConvertedState) {
  constexpr ConvertOptions kNamed{.state = true};
  for (const ConvertOptions& it : {ConvertOptions{false, Weights::F32, Precision::F32, false, true}, kNamed})
    EXPECT_TRUE(it.state && !it.int8_io);
  EXPECT_FALSE(ConvertOptions().state);
}

}  // namespace
