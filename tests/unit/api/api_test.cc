#include <cfenv>
#include <cmath>
#include <thread>

#include "api/session_impl.h"
#include "core/tensor.h"
#include "support/files.h"
#include "thaw/thaw.h"

namespace thaw {
namespace {

std::string node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs = {},
                 const std::string& attrs = "") {
  std::string listed;
  for (const std::string& input : inputs) listed += text("input: '{}' ", input);
  return text("node {{ name: '{}' op: '{}' {}{} }}\n", name, op, listed, attrs);
}

std::string attr(const std::string& key, const std::string& value) {
  return text("attr {{ key: '{}' value {{ {} }} }} ", key, value);
}

std::string placeholder(const std::string& name, const std::string& type = "DT_FLOAT") {
  return node(name, "Placeholder", {}, attr("dtype", "type: " + type));
}

std::string constant(const std::string& name, float value, const std::vector<std::string>& controls = {}) {
  return node(
      name, "Const", controls,
      attr("dtype", "type: DT_FLOAT") + attr("value", text("tensor {{ dtype: DT_FLOAT float_val: {} }}", value)));
}

Model load(const std::string& graph, const LoadOptions& options = {}) {
  return Model::load(std::as_bytes(std::span(graph)), options);
}

Tensor floats(const std::vector<float>& values) { return vector_tensor(values); }

const std::string kSquarePlusOne =
    placeholder("x") + node("square", "Square", {"x"}) + constant("one", 1) + node("y", "Add", {"square", "one"});

/// Counts from x up to limit.
const std::string kCounter =
    placeholder("x") + placeholder("limit") + node("enter", "Enter", {"x"}, attr("frame_name", "s: 'f'")) +
    node("bound", "Enter", {"limit"}, attr("frame_name", "s: 'f'")) + node("merge", "Merge", {"enter", "next"}) +
    node("less", "Less", {"merge", "bound"}) + node("cond", "LoopCond", {"less"}) +
    node("switch", "Switch", {"merge", "cond"}) + node("now", "Identity", {"switch:1"}) + constant("one", 1, {"^now"}) +
    node("sum", "Add", {"now", "one"}) + node("next", "NextIteration", {"sum"}) + node("y", "Exit", {"switch"});

TEST(Model, TakesTheModelAndItsConfigInEitherOrder) {
  const std::string weights = constant("w", 2);
  const std::string network = placeholder("x") + node("y", "Mul", {"x", "w"});
  for (const auto& [first, second] : {std::pair(weights, network), std::pair(network, weights)}) {
    const Model model = Model::load(std::as_bytes(std::span(first)), {}, std::as_bytes(std::span(second)));
    EXPECT_TRUE(identical(Session(model).run({{"x", floats({3})}}).at("y"), floats({6})));
  }
}

TEST(Model, NamesTheWrongBytesFromMemory) {
  EXPECT_TRUE(refuses([] { load(""); }, "empty"));
  EXPECT_TRUE(refuses([] { load("version https://git-lfs.github.com/spec/v1\n"); }, "Git LFS"));
  EXPECT_TRUE(refuses([] { load("<!doctype html>"); }, "HTML"));
  EXPECT_TRUE(refuses([] { load("\x08\x07\x12\x07pytorch"); }, "ONNX"));
  EXPECT_TRUE(refuses([] { load("\n\x40\n\x01x"); }, "truncated: it has 5 bytes, but needs at least 66"));
}

TEST(Session, GivesTheNearestNames) {
  Session session(load(kSquarePlusOne));
  EXPECT_TRUE(refuses([&] { session.run({{"xx", floats({1})}}); }, "nearest names are 'x'"));
  EXPECT_TRUE(refuses(
      [&] {
        session.run({{"x", floats({1})}}, {.outputs = {{"yy", floats({0})}}});
      },
      "nearest names are 'y'"));
}

TEST(Model, FindsItsInputsAndOutputs) {
  const Model model = load(kSquarePlusOne + placeholder("unused"));
  ASSERT_EQ(model.inputs().size(), 1);
  ASSERT_EQ(model.outputs().size(), 1);
  EXPECT_EQ(model.inputs()[0].name, "x");
  EXPECT_TRUE(
      identical(Session(model).run({{"x:0", floats({2, 3})}, {"unused", floats({})}}).at("y"), floats({5, 10})));
}

TEST(Model, IsCutAtTheInputsNamedAtLoad) {
  Session session(load(kSquarePlusOne, {.inputs = {"square"}, .outputs = {"y:0"}}));
  EXPECT_TRUE(identical(session.run({{"square", floats({2})}}).at("y:0"), floats({3})));
  EXPECT_TRUE(refuses(
      [&] {
        session.run({{"square", floats({2})}, {"one", floats({2})}});
      },
      "'one' is fed, but was not named"));
  EXPECT_TRUE(refuses([&] { session.run({}); }, "'square' (float32[*]) is needed"));
}

TEST(Model, ListsEveryUnsupportedOpThatTheOutputsNeed) {
  const std::string graph = placeholder("x") + node("a", "Odd", {"x"}) + node("b", "Odd", {"a"}) +
                            node("c", "PyFunc", {"b"}) + node("y", "Relu", {"c"}) + node("aside", "Other", {"x"});
  EXPECT_TRUE(
      refuses([&] { load(graph, {.outputs = {"y"}}); },
              "Odd: 2 nodes, such as 'a'\n  PyFunc: 1 node, 'c' (a model may not touch files or run code)\nFeed"));
  EXPECT_NO_THROW(load(graph, {.inputs = {"c"}, .outputs = {"y"}}));
}

TEST(Model, RefusesBrokenGraphsByName) {
  EXPECT_TRUE(refuses([] { load(node("a", "Relu", {"b"}) + node("b", "Relu", {"a"}), {.outputs = {"a"}}); },
                      "depends on itself"));
  EXPECT_TRUE(refuses([] { load(node("a", "Relu", {"gone"})); }, "'gone', which is not in the file"));
  EXPECT_TRUE(refuses([] { load(kSquarePlusOne, {.outputs = {"sqare"}}); }, "nearest names are 'square'"));
  EXPECT_TRUE(refuses([] { load(kSquarePlusOne, {.outputs = {"y:1"}}); }, "no output 1"));
  EXPECT_TRUE(refuses([] { load(kSquarePlusOne.substr(0, 40)); }, "truncated or damaged at line 1"));
  EXPECT_TRUE(refuses([] { load(node("v", "VariableV2", {}, attr("dtype", "type: DT_FLOAT")), {.outputs = {"v"}}); },
                      "not frozen"));
}

TEST(Model, TakesATextGraphFromMemory) {
  const std::string config =
      node("in", "Placeholder") + node("flat", "Flatten", {"in"}) + node("out", "Add", {"flat", "one"});
  const Model model = Model::load(std::as_bytes(std::span(kSquarePlusOne)), {}, std::as_bytes(std::span(config)));
  const Tensor result = Session(model).run({{"in", floats({1, 2}).reshaped({1, 2, 1})}}).at("out");
  EXPECT_TRUE(identical(result, floats({2, 3}).reshaped({1, 2})));
}

TEST(Session, RefusesABranchOnlyWhenItIsTaken) {
  Session session(load(placeholder("x") + placeholder("flag", "DT_BOOL") + node("switch", "Switch", {"x", "flag"}) +
                       node("odd", "Odd", {"switch:1"}) + node("y", "Merge", {"switch", "odd"})));
  EXPECT_TRUE(refuses([&] { session.run({{"x", floats({1})}, {"flag", scalar_tensor(true)}}); }, "Odd: 1 node"));
  EXPECT_TRUE(identical(session.run({{"x", floats({1})}, {"flag", scalar_tensor(false)}}).at("y"), floats({1})));
}

TEST(Session, EnforcesTheModelsOwnChecks) {
  Session session(load(placeholder("x") + node("finite", "IsFinite", {"x"}) + node("check", "Assert", {"finite"}) +
                       node("y", "Identity", {"x", "^check"})));
  EXPECT_NO_THROW(session.run({{"x", scalar_tensor(1.0F)}}));
  EXPECT_TRUE(refuses([&] { session.run({{"x", scalar_tensor(HUGE_VALF)}}); }, "node 'check'"));
}

TEST(Session, ResultsOutliveTheNextRunAndShareNothing) {
  Session session(load(kSquarePlusOne, {.outputs = {"y", "x", "one"}}));
  Tensor x = floats({2});
  Tensors first = session.run({{"x", x}});
  x.data<float>()[0] = 3;
  first["one"].data<float>()[0] = 100;
  for (int64_t size = 1; size < 20; ++size) session.run({{"x", Tensor(DType::Float32, {size})}});
  EXPECT_TRUE(identical(session.run({{"x", x}}).at("y"), floats({10})));
  EXPECT_TRUE(identical(first["y"], floats({5})));
  EXPECT_TRUE(identical(first["x"], floats({2})));
}

TEST(Session, LargeResultsShareNothingEither) {
  Session session(load(kSquarePlusOne + node("same", "Identity", {"y"}), {.outputs = {"square", "y", "same"}}));
  const auto many = [](float value) { return floats(std::vector<float>(1 << 20, value)); };
  const Tensors first = session.run({{"x", many(2)}});
  Tensor buffer = many(0);
  session.run({{"x", many(3)}}, {.outputs = {{"y", buffer}}});
  const Tensors last = session.run({{"x", many(4)}});
  EXPECT_TRUE(identical(first.at("square"), many(4)));
  EXPECT_TRUE(identical(first.at("y"), many(5)));
  EXPECT_TRUE(identical(first.at("same"), many(5)));
  EXPECT_NE(first.at("y").bytes().data(), first.at("same").bytes().data());
  EXPECT_TRUE(identical(buffer, many(10)));
  EXPECT_TRUE(identical(last.at("same"), many(17)));
}

TEST(Session, WritesIntoTheCallersBuffers) {
  Session session(load(kSquarePlusOne));
  const Tensor buffer = floats({0, 0});
  session.run({{"x", floats({1, 2})}}, {.outputs = {{"y", buffer}}});
  EXPECT_TRUE(identical(buffer, floats({2, 5})));
  EXPECT_TRUE(refuses(
      [&] {
        session.run({{"x", floats({1})}}, {.outputs = {{"y", buffer}}});
      },
      "its buffer is float32[2]"));
}

TEST(Session, CastsAFeedOnlyWhereNoValueChanges) {
  Session session(load(kSquarePlusOne));
  EXPECT_TRUE(identical(session.run({{"x", vector_tensor<int64_t>({3})}}).at("y"), floats({10})));
  EXPECT_TRUE(refuses([&] { session.run({{"x", vector_tensor<int64_t>({(1 << 24) + 1})}}); }, "would change"));
}

TEST(Session, StopsAnEndlessLoopAndStaysUsable) {
  Session session(load(kCounter, {.limits = {.loop_steps = INT64_MAX}}));
  const Tensors endless{{"x", scalar_tensor(0.0F)}, {"limit", scalar_tensor(HUGE_VALF)}};
  EXPECT_TRUE(refuses(
      [&] { session.run(endless, {.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20)}); },
      "deadline"));
  std::stop_source source;
  const std::jthread stopper([&] { source.request_stop(); });
  EXPECT_TRUE(refuses([&] { session.run(endless, {.cancellation = source.get_token()}); }, "cancelled"));
  EXPECT_EQ(to_double(session.run({{"x", scalar_tensor(0.0F)}, {"limit", scalar_tensor(7.0F)}}).at("y")), 7);
}

TEST(Session, CountsLoopStepsAnewInEachRun) {
  Session session(load(kCounter, {.limits = {.loop_steps = 10}}));
  const auto count_to = [&](float limit) {
    return to_double(session.run({{"x", scalar_tensor(0.0F)}, {"limit", scalar_tensor(limit)}}).at("y"));
  };
  EXPECT_EQ(count_to(10), 10);
  EXPECT_TRUE(refuses([&] { count_to(11); }, "loop_steps=10"));
  EXPECT_EQ(count_to(10), 10);
}

TEST(Session, IsNotChargedForResultsOrForARefusedRun) {
  Session session(load(kSquarePlusOne, {.limits = {.memory_bytes = 1 << 20}}));
  const Tensors small{{"x", Tensor(DType::Float32, {1 << 15})}};
  std::vector<Tensors> kept(20);
  for (Tensors& results : kept) {
    EXPECT_TRUE(refuses([&] { session.run({{"x", Tensor(DType::Float32, {1 << 20})}}); }, "memory_bytes=1048576"));
    results = session.run(small);
  }
  EXPECT_EQ(kept.back().at("y").data<float>()[0], 1);
  EXPECT_TRUE(refuses([] { load(kSquarePlusOne, {.limits = {.nodes = -1}}); }, "nodes is negative"));
}

TEST(Session, RestoresTheFloatingPointEnvironment) {
  Session session(load(kSquarePlusOne));
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(FE_UPWARD);
  session.run({{"x", floats({1e30F})}});
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  EXPECT_EQ(std::fetestexcept(FE_OVERFLOW), 0);
  std::fesetround(FE_TONEAREST);
}

TEST(Session, KeepsWrittenVariablesUntilItIsReset) {
  const Model model = Model::load(test_data("accumulator"));
  Session session(model);
  const auto add = [](Session& to, int32_t times) {
    return to_double(to.run({{"x", scalar_tensor(2.0F)}, {"times", scalar_tensor(times)}}).at("total"));
  };
  EXPECT_EQ(add(session, 1), 12);
  EXPECT_EQ(add(session, 3), 18);
  Session other(model);
  EXPECT_EQ(add(other, 0), 10);
  session.reset();
  EXPECT_EQ(add(session, 2), 14);
}

TEST(Session, UpdatesAVariableInPlaceAndTakesThatBackIfTheRunFails) {
  const Model model = Model::load(test_data("cache"));
  Session session(model);
  ASSERT_EQ(session.impl().private_variables.states().size(), 1);
  const auto add = [](Session& to, int32_t place, float x) {
    return to.run({{"place", scalar_tensor(place)}, {"x", scalar_tensor(x)}});
  };
  const Tensors first = add(session, 0, 10);
  EXPECT_TRUE(refuses([&] { add(session, 1, -5); }, "check failed"));
  EXPECT_THROW(add(session, 4, 1), Error);
  const Tensors second = add(session, 2, 10);
  EXPECT_TRUE(identical(first.at("numbers"), floats({11, 2, 3, 4})));
  EXPECT_TRUE(identical(second.at("numbers"), floats({11, 2, 13, 4})));
  EXPECT_TRUE(identical(second.at("before"), floats({11.5, 2.5, 3.5, 4.5})));

  Session other(model);
  session.reset();
  for (Session* fresh : {&other, &session})
    EXPECT_TRUE(identical(add(*fresh, 3, 1).at("numbers"), floats({1, 2, 3, 5})));
}

TEST(Model, NamesWhatASavedModelLacks) {
  EXPECT_TRUE(refuses([] { Model::load(test_data("accumulator"), {.signature = "other"}); },
                      "The model has 'serving_default'"));
  EXPECT_TRUE(
      refuses([] { Model::load(test_data("accumulator"), {.tags = {"train"}}); }, "The SavedModel has 'serve'"));
  const ScratchFolder folder;
  std::filesystem::copy(test_data("accumulator") / "saved_model.pb", folder.path());
  EXPECT_TRUE(refuses([&] { Model::load(folder.path()); }, "variables"));
}

TEST(CustomOp, SeesAttributesAndSizesComputedFromShapes) {
  int plans = 0;
  CustomOp repeat;
  repeat.shapes = [&](const Attributes& attributes, std::span<const KnownInput> inputs) {
    ++plans;
    return std::vector<Shape>{{to_int(inputs[0].value) * std::get<int64_t>(attributes.at("times"))}};
  };
  repeat.kernel = [](const Attributes&, std::span<const Tensor>, std::span<Tensor> outputs) {
    outputs[0].data<int32_t>()[0] = 7;
  };
  const std::string graph =
      placeholder("x") + node("size", "Size", {"x"}) + node("y", "Relu", {"size"}, attr("times", "i: 3"));
  Session session(load(graph, {.custom_ops = {{"Relu", repeat}}}));
  EXPECT_EQ(plans, 0);
  EXPECT_EQ(to_ints(session.run({{"x", floats({1})}}).at("y")), (Ints{7, 0, 0}));
  const int after_planning = plans;
  session.run({{"x", floats({2})}});
  EXPECT_EQ(plans, after_planning);
  EXPECT_EQ(session.run({{"x", floats({1, 2})}}).at("y").size(), 6);
  EXPECT_TRUE(refuses([&] { load(graph); }, "attribute 'times'"));  // The built-in op is back.
}

TEST(CustomOp, ItsExceptionsNameTheNode) {
  const CustomOp failing{
      .shapes = [](const Attributes&,
                   std::span<const KnownInput> inputs) { return std::vector<Shape>{inputs[0].shape}; },
      .kernel = [](const Attributes&, std::span<const Tensor>,
                   std::span<Tensor>) { throw std::out_of_range("too far"); }};
  Session session(load(placeholder("x") + node("y", "Mine", {"x"}), {.custom_ops = {{"Mine", failing}}}));
  EXPECT_TRUE(refuses([&] { session.run({{"x", floats({1})}}); }, "node 'y' (Mine): too far"));
}

TEST(Model, LoadsAVeryDeepGraph) {
  constexpr int kDepth = 30000;
  std::string graph = placeholder("n0") + constant("one", 1);
  for (int i = 1; i <= kDepth; ++i) graph += node(text("n{}", i), "Add", {text("n{}", i - 1), "one"});
  EXPECT_EQ(to_double(Session(load(graph)).run({{"n0", scalar_tensor(0.0F)}}).begin()->second), kDepth);
}

TEST(InverseErrorFunction, UndoesTheErrorFunctionAndIsNanOutsideItsRange) {
  std::vector<float> x = {1, -1, 1.5F, -INFINITY};
  for (int step = 1; step <= 240; ++step)
    x.insert(x.end(), {1 - std::exp2(-0.1F * static_cast<float>(step)), -std::exp2(-0.3F * static_cast<float>(step))});
  const Model model = load(placeholder("x") + node("y", "Erfinv", {"x"}) + node("quantile", "Ndtri", {"x"}));
  const Tensors results = Session(model).run({{"x", floats(x)}});
  const auto* y = results.at("y").data<float>();
  const auto* quantile = results.at("quantile").data<float>();
  EXPECT_TRUE(y[0] == INFINITY && y[1] == -INFINITY && std::isnan(y[2]) && std::isnan(y[3]));
  EXPECT_TRUE(quantile[0] == INFINITY && std::isnan(quantile[1]) && std::isnan(quantile[2]));
  for (size_t i = 4; i < x.size(); ++i) {
    EXPECT_LT(std::erf(std::abs(y[i]) * (1 - 1e-6)), std::abs(x[i]));
    EXPECT_GT(std::erf(std::abs(y[i]) * (1 + 1e-6)), std::abs(x[i]));
    EXPECT_EQ(y[i] < 0, x[i] < 0);
  }
}

// TensorFlow's graph optimizer does this, though Pow's own kernel gives 0 and infinity.
TEST(Power, WithAConstantHalfIsARoot) {
  const Model model = load(placeholder("x") + constant("up", 0.5F) + constant("down", -0.5F) +
                           node("root", "Pow", {"x", "up"}) + node("inverse", "Pow", {"x", "down"}));
  const Tensors results = Session(model).run({{"x", floats({-0.F, -INFINITY, 4})}});
  const auto* root = results.at("root").data<float>();
  const auto* inverse = results.at("inverse").data<float>();
  EXPECT_TRUE(root[0] == 0 && std::signbit(root[0]) && std::isnan(root[1]) && root[2] == 2);
  EXPECT_TRUE(inverse[0] == -INFINITY && std::isnan(inverse[1]) && inverse[2] == 0.5F);
}

TEST(Power, WithSeveralExponentsIsARootOnlyIfAllAreAHalf) {
  const auto powers = [](float second) {
    const std::string pair =
        text("tensor {{ dtype: DT_FLOAT tensor_shape {{ dim {{ size: 2 }} }} float_val: [0.5, {}] }}", second);
    const Model model =
        load(placeholder("x") + node("pair", "Const", {}, attr("dtype", "type: DT_FLOAT") + attr("value", pair)) +
             node("y", "Pow", {"x", "pair"}));
    return Session(model).run({{"x", floats({-INFINITY})}}).at("y");
  };
  const Tensor roots = powers(0.5F);
  EXPECT_TRUE(roots.size() == 2 && std::isnan(roots.data<float>()[0]) && std::isnan(roots.data<float>()[1]));
  EXPECT_TRUE(identical(powers(2), floats({INFINITY, INFINITY})));
}

}  // namespace
}  // namespace thaw
