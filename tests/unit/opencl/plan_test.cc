// Where ops run, what crosses, and what stays in float32.

#include <algorithm>
#include <thread>

#include "core/budget.h"
#include "opencl/rig.h"
#include "ops/conv.h"
#include "ops/gather.h"
#include "ops/list.h"
#include "ops/random.h"
#include "ops/resize.h"
#include "support/files.h"

namespace thaw::opencl {
namespace {

using namespace ops;

/// An op that has no device kernel.
Expr sine(Expr x) { return unary(Unary::Kind::Sin, x); }

Expr dense(Trial& trial, Expr x, int64_t outputs = 8) {
  return matmul(x, x.with(trial.numbers({x.type().dim(-1).number(), outputs})));
}

/// The rows of x at which `chosen` is not zero, so that their count is not known until the run.
Expr some_rows(Expr x, Expr chosen) { return gather(x, reshape(emit(NonZero(), {chosen}), {-1})); }

TEST(Placement, ANetworkCrossesOnceForEachInputAndOutput) {
  Trial trial(0);
  const Expr x = trial.input(Shape{1, 8, 8, 4});
  const Expr block = relu6(same_conv(trial, relu6(same_conv(trial, x, {3, 3, 4, 4})), {1, 1, 4, 4}) + x);
  const Expr pooled = reduce(Reduce::Kind::Mean, concat({block, x}, 3), {1, 2});
  trial.check({block, dense(trial, reshape(pooled, {2, 4}))});
  EXPECT_EQ(steps_of(trial), "[Upload Layer Download Concat ReduceMean Layer Download]");
}

TEST(Placement, BranchesShareTheirTransfers) {
  Trial trial(0);
  const Expr x = trial.input(Shape{3, 8});
  const Expr first = dense(trial, sine(dense(trial, x)));
  trial.check({first, dense(trial, sine(dense(trial, x)))});
  EXPECT_EQ(steps_of(trial),
            "[Upload Layer Download Layer Download] Sin Sin [Upload Layer Download Upload Layer Download]");
}

TEST(Placement, AValueWaitsOnTheDeviceWhileTheCpuWorks) {
  Trial trial(0);
  const Expr features = same_conv(trial, trial.input(Shape{1, 9, 9, 3}), {3, 3, 3, 8});
  const Expr boxes = dense(trial, trial.input(Shape{2, 3}), 4) * 0.1 + 0.5;
  const Expr owners = boxes.with(vector_tensor<int32_t>({0, 0}));
  trial.check({emit(CropAndResize(), {features, boxes, owners, boxes.ints({3, 3})})});
  // The second upload is that of the positions in the boxes.
  EXPECT_EQ(steps_of(trial), "[Upload Layer Upload Layer Download] [Upload CropAndResize Download]");
}

TEST(Placement, LightOpsAroundTheCpusStayWithIt) {
  Trial trial(0);
  const Expr embedded = gather(trial.constant({50, 8}), trial.input(vector_tensor<int32_t>({3, 49})));
  const Exprs parts = split(dense(trial, embedded), 1, 2);
  const Expr first = sine(parts[0]);
  trial.check({first * sine(parts[1])});
  EXPECT_EQ(steps_of(trial), "Gather [Upload Layer Download] Split Sin Sin Pointwise");
}

TEST(Placement, ALargeLookupIsDoneOnTheDevice) {
  Trial trial(0);
  trial.check({dense(trial, gather(trial.constant({50, 64}), trial.input(vector_tensor(trial.shape(1024, 0, 49)))))});
  EXPECT_EQ(steps_of(trial), "[Upload Gather Layer Download]");
}

/// A layer, and then a loop of one more.
Expr repeated_layer(Trial& trial, int64_t rows, Expr count) {
  const Expr start = dense(trial, trial.input(Shape{rows, 8}), 50);
  const auto goes_on = [](const Exprs& in) { return binary(Binary::Kind::Less, in[0], in[2]); };
  const auto step = [&](const Exprs& in) {
    return Exprs{in[0] + 1, matmul(in[1], in[1].with(trial.numbers({50, 50}))), in[2]};
  };
  return loop({start.integer(0), start, count}, goes_on, step)[1];
}

TEST(Placement, OnlyAStepWithEnoughWorkLeavesItsLoop) {
  for (const int64_t rows : {1, 600}) {
    Trial trial(0);
    trial.check({repeated_layer(trial, rows, trial.input(scalar_tensor(int64_t{1})))});
    EXPECT_EQ(steps_of(trial), rows == 1 ? "[Upload Layer Download] Less Add Layer Less"
                                         : "[Upload Layer Download] Less Add [Upload Layer Download] Less");
  }
}

TEST(Placement, ACountedLoopIsOneSegment) {
  for (const int64_t count : {0, 1, 3}) {
    Trial trial(0);
    trial.check({repeated_layer(trial, 600, trial.constant({}).integer(count))});
    EXPECT_EQ(steps_of(trial), "[Upload Layer Download]");
  }
}

/// Whether a loop of four heavy steps is unrolled, if each also computes extra(counter, state), and only the last
/// step's is read.
bool is_unrolled(Trial& trial, const std::function<Expr(Expr, Expr)>& extra) {
  const Expr x = trial.input(Shape{600, 50});
  const auto goes_on = [](const Exprs& in) { return binary(Binary::Kind::Less, in[0], 4); };
  const auto step = [&](const Exprs& in) {
    const Expr state = matmul(in[1], in[1].with(trial.numbers({50, 50})));
    return Exprs{in[0] + 1, state, extra(in[0], state)};
  };
  trial.set_outputs(loop({x.integer(0), x, extra(x.integer(3), x)}, goes_on, step));
  const std::unique_ptr<Graph> graph = trial.graph().clone();
  backend_on(test_device())->lower(*graph);
  return op_names(*graph).find("While") == std::string::npos;
}

TEST(Placement, ALoopStaysOneWhereUnrollingWouldWaitOrLoseSomething) {
  const auto unrolls = [](const std::function<Expr(Expr, Expr)>& extra) {
    Trial trial(0);
    return is_unrolled(trial, extra);
  };
  EXPECT_TRUE(unrolls([](Expr step, Expr state) { return gather(state, step); }));
  EXPECT_FALSE(unrolls([](Expr step, Expr state) { return gather(state, step - 1); }));
  EXPECT_FALSE(unrolls([](Expr, Expr state) { return sine(state); }));
  EXPECT_FALSE(unrolls([](Expr step, Expr) { return emit(Random{Random::Distribution::Uniform}, {step.ints({2})}); }));
  Limits limits;
  limits.loop_steps = 3;
  Budget(limits).govern([&] { EXPECT_FALSE(unrolls([](Expr, Expr state) { return state; })); });
}

/// Each state of a recurrent layer over three steps, written at `first` and after it in a list of three.
Expr all_states(Trial& trial, int64_t first) {
  const Expr x = trial.input(Shape{3, 64, 128});
  const Expr list = emit(ListReserve{DType::Float32}, {x.integer(3), x.ints({64, 128})});
  const auto goes_on = [](const Exprs& in) { return binary(Binary::Kind::Less, in[0], 3); };
  const auto step = [&](const Exprs& in) {
    const Expr sums = matmul(concat({gather(in[3], in[0]), in[1]}, 1), in[1].with(trial.numbers({256, 128})));
    const Expr state = unary(Unary::Kind::Tanh, sums * 0.1);
    return Exprs{in[0] + 1, state, emit(ListSet(), {in[2], in[0] + first, state}), in[3]};
  };
  const Expr written =
      loop({x.integer(0), trial.input(Shape{64, 128}), list, dense(trial, x, 128) * 0.1}, goes_on, step)[2];
  return emit(ListGet(), {written, x.ints({0, 1, 2}), x.ints({64, 128})});
}

TEST(Placement, TheStatesOfACountedLoopStayOnTheDevice) {
  Trial trial(0);
  trial.check({dense(trial, all_states(trial, 0))});
  const std::string steps = steps_of(trial);
  EXPECT_TRUE(steps.starts_with('[') && steps.find("Download]") == steps.size() - 9) << steps;
}

TEST(Placement, AnUnrolledLoopStillRefusesToWriteOutsideItsList) {
  Trial trial(0);
  trial.set_outputs({all_states(trial, 1)});
  EXPECT_TRUE(refuses([&] { Runner(trial).run(trial.inputs()); }, "has no element 3"));
}

TEST(Placement, TheDeviceFusesWhatTheCpuCannot) {
  Trial trial(0);
  const Expr x = trial.input(Shape{1, 6, 6, 4});
  const Expr depthwise = relu6(same_conv(trial, x, {3, 3, 1, 4}) + x);
  const ConvTranspose grouped{Window::plain(2), 2, Ints{1, 1}};
  trial.check({relu6(emit(grouped, {depthwise, trial.constant({2, 2, 3, 4})}) + trial.constant({6}))});
  EXPECT_EQ(steps_of(trial), "[Upload Layer Download]");
}

TEST(Placement, AFlagGetsAPlanForEachSetting) {
  Trial trial(0);
  const Expr x = trial.input(Shape{4});
  const Expr flag = trial.input(scalar_tensor(true));
  trial.check({x * cast(unary(Unary::Kind::Not, flag), DType::Float32)});
  EXPECT_EQ(steps_of(trial), "[Upload Pointwise Download]");
  Runner runner(trial);
  for (const bool is_set : {true, false, true})
    EXPECT_EQ(identical(*runner.run({trial.inputs()[0], scalar_tensor(is_set)})[0], trial.inputs()[0]), !is_set);
}

TEST(Placement, SaysOnceThatTheDeviceIsIdle) {
  for (const bool is_idle : {false, true}) {
    Trial trial(0);
    const Expr x = trial.input(Shape{4});
    trial.set_outputs({is_idle ? sine(x) : x * 2});
    int calls = 0;
    Runner runner(trial, test_device(), {.on_idle = [&] { ++calls; }});
    runner.run(trial.inputs());
    runner.run({trial.numbers({5})});
    EXPECT_EQ(calls, is_idle ? 1 : 0);
  }
}

TEST(Segments, FollowSizesThatDependOnData) {
  Trial trial(0);
  const Expr x = trial.input(Shape{4, 5, 5, 3});
  const Expr rows = some_rows(x, trial.input(vector_tensor<float>({1, 0, 1, 1})));
  const Expr y = same_conv(trial, rows, {3, 3, 3, 6});
  trial.check({y, reduce(Reduce::Kind::Sum, y, {0})});
  EXPECT_TRUE(steps_of(trial).ends_with("Gather [Upload Layer Download ReduceSum Download]")) << steps_of(trial);

  Runner runner(trial);
  for (const auto& chosen : std::vector<std::vector<float>>{{0, 1, 0, 0}, {0, 0, 0, 0}, {1, 1, 1, 1}}) {
    const std::vector<Tensor> inputs = {trial.inputs()[0], vector_tensor(chosen)};
    const std::vector<const Tensor*> results = runner.run(inputs);
    EXPECT_EQ(results[0]->shape()[0], std::ranges::count(chosen, 1));
    Runner fresh(trial);
    EXPECT_TRUE(identical(*results[1], *fresh.run(inputs)[1]));
  }
}

TEST(Segments, RefuseABadIndexByTheNodesNameAndRunAgain) {
  Trial trial(0);
  const Expr x = dense(trial, trial.input(Shape{4, 8}));
  x.builder().set_provenance("pick");
  trial.check({gather(x, trial.input(vector_tensor<int32_t>({3})))});
  Runner runner(trial);
  const Tensor expected = runner.run(trial.inputs())[0]->clone();
  EXPECT_TRUE(refuses(
      [&] {
        runner.run({trial.inputs()[0], vector_tensor<int32_t>({4})});
      },
      "node 'pick' (Gather): the index 4 is not in [0, 4)"));
  EXPECT_TRUE(identical(*runner.run(trial.inputs())[0], expected));
}

TEST(Segments, CanBeCancelledPartWay) {
  Trial trial(0);
  Expr x = trial.input(Shape{2, 8});
  for (int i = 0; i < 12; ++i) x = dense(trial, x);
  trial.set_outputs({x});
  Graph& graph = x.builder().graph();
  const std::unique_ptr<runtime::Backend> backend = backend_on(test_device());
  backend->lower(graph);
  const Node& segment = graph.nodes().back();
  const auto kernel = backend->prepare({segment, {&graph.inputs()[0]->type, 1}, {&segment.output()->type, 1}});

  std::stop_source stop;
  stop.request_stop();
  std::vector<Tensor> outputs = {Tensor(DType::Float32, {2, 8})};
  const auto run = [&] { kernel->run(pointers_to(trial.inputs()), outputs); };
  const auto stopped = [&] { Budget(Limits()).govern([&] { backend->around_run({}, run); }, {{}, stop.get_token()}); };
  EXPECT_TRUE(refuses(stopped, "cancelled"));
  EXPECT_TRUE(identical(outputs[0], Tensor(DType::Float32, {2, 8})));
}

TEST(Segments, SessionsRunOnOneDeviceAtOnce) {
  Trial trial(0);
  trial.set_outputs({same_conv(trial, same_conv(trial, trial.input(Shape{1, 20, 20, 8}), {3, 3, 8, 8}), {1, 1, 8, 8})});
  const Tensor expected = Runner(trial).run(trial.inputs())[0]->clone();
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      Runner runner(trial);
      for (int i = 0; i < 10; ++i) EXPECT_TRUE(identical(*runner.run(trial.inputs())[0], expected));
    });
  }
}

TEST(Segments, GiveBackTheDeviceMemoryOfPlansThatAreDropped) {
  Trial trial(0);
  const Expr x = same_conv(trial, trial.input(Shape{1, 20, 20, 8}), {3, 3, 8, 8});
  trial.set_outputs({emit(Resize{Resize::Method::Bilinear}, {x, x.ints({50, 50})})});
  const auto device = std::make_shared<Device>(test_device()->properties(), "");
  const auto peak_after = [&](int sessions) {
    for (int session = 0; session < sessions; ++session) {
      Runner runner(trial, device);
      for (int64_t run = 0; run < 20 * sessions; ++run) runner.run({trial.numbers({1, 20 - run % 20, 20, 8})});
    }
    return device->peak_bytes();
  };
  const size_t first = peak_after(1);
  EXPECT_EQ(peak_after(3), first);
}

TEST(Segments, OfTwoGraphsHoldOneCopyOfTheirWeights) {
  const Tensor weights = Trial(0).numbers({512, 512});
  const auto device = std::make_shared<Device>(test_device()->properties(), "");
  std::list<Trial> trials;
  std::list<Runner> runners;
  std::vector<size_t> peaks;
  for (const int rows : {1, 2}) {
    Trial& trial = trials.emplace_back(rows);
    const Expr x = trial.input(Shape{rows, 512});
    trial.set_outputs({matmul(x, x.with(weights))});
    runners.emplace_back(trial, device).run(trial.inputs());
    peaks.push_back(device->peak_bytes());
  }
  // A GPU needs some more for the parts of its sums.
  EXPECT_LT(peaks[1] - peaks[0], weights.bytes().size() / (Style::of(device->properties()).is_serial ? 10 : 2));
}

TEST(Halves, LeaveBoxCoordinatesInFloat32) {
  Trial trial(0);
  // Halves near 3000 are 2 apart.
  const Expr anchors = trial.input(Shape{50, 4}) * 100 + 3000;
  const Expr features = dense(trial, trial.input(Shape{50, 8}));
  trial.set_outputs({anchors + dense(trial, features, 4),
                     unary(Unary::Kind::Tanh, dense(trial, features, 4)) * anchors * 1e-3 + anchors});
  Runner exact(trial);
  Runner rounded(trial, test_device(), {.stores_halves = true});
  const auto wanted = exact.run(trial.inputs());
  const auto got = rounded.run(trial.inputs());
  for (size_t output = 0; output < wanted.size(); ++output) {
    EXPECT_FALSE(identical(*wanted[output], *got[output]));
    for (int i = 0; i < 200; ++i) ASSERT_NEAR(wanted[output]->data<float>()[i], got[output]->data<float>()[i], 0.02);
  }
}

TEST(Halves, DoNotHoldTheSquaresOfANorm) {
  Trial trial(0);
  const Expr x = dense(trial, trial.input(Shape{6, 8}) * 1000);
  const Expr norm = unary(Unary::Kind::Sqrt, reduce(Reduce::Kind::Sum, x * x, {0}, true));
  trial.check({dense(trial, x / norm)});
}

}  // namespace
}  // namespace thaw::opencl
