// Where a plan puts values, and which plans an executor keeps.
#include "core/budget.h"
#include "graph/rewriter.h"
#include "ops/elementwise.h"
#include "runtime/executor.h"
#include "support/files.h"
#include "support/graph_text.h"

namespace thaw::runtime {
namespace {

/// The reference kernel of an elementwise op, which may write over its input.
class InPlace final : public Kernel {
 public:
  explicit InPlace(Op op) : op_(std::move(op)) {}
  bool may_overwrite(size_t /*input*/) const override { return true; }
  void run(Inputs inputs, Outputs outputs) override { op_.evaluate(inputs, outputs); }

 private:
  Op op_;
};

struct Counts {
  int plans = 0;
  int kernels = 0;
};

class CountingBackend final : public Backend {
 public:
  explicit CountingBackend(Counts& counts, bool for_flags = false) : counts_(counts), for_flags_(for_flags) {}

  bool lower(Graph& /*graph*/) override {
    ++counts_.plans;
    return false;
  }
  bool plans_for_flags() const override { return for_flags_; }
  std::unique_ptr<Kernel> prepare(const KernelRequest& request) override {
    if (!request.node.is<ops::Unary, ops::Binary>()) return nullptr;
    ++counts_.kernels;
    return std::make_unique<InPlace>(request.node.op());
  }

 private:
  Counts& counts_;
  bool for_flags_;
};

using Floats = std::vector<float>;

Floats floats_of(const Tensor& tensor) { return {tensor.values<float>().begin(), tensor.values<float>().end()}; }

/// The size of a float32[16].
constexpr size_t kBlock = 64;

/// One run of a graph that takes sixteen twos as x.
class Planned {
 public:
  Planned(const std::string& nodes, Backend& backend)
      : graph_(parse_graph("input x : float32[16]\n" + nodes)), plan_(*graph_, backend) {
    RunContext context{.observer = [&](const StepReport& step) { steps_.emplace_back(step.node.op().name()); }};
    plan_.run(pointers_to(inputs_), static_cast<std::byte*>(arena_.get()), context);
    EXPECT_EQ(floats_of(inputs_[0]), Floats(16, 2)) << "the caller's input was written";
  }

  size_t blocks() const { return plan_.arena_bytes() / kBlock; }
  std::string steps() const { return join(steps_, " "); }
  const std::byte* address(size_t output) const { return plan_.output(output).bytes().data(); }
  const std::byte* input_address() const { return inputs_[0].bytes().data(); }
  /// The number that fills an output.
  float value(size_t output) const {
    const Floats all = floats_of(plan_.output(output));
    EXPECT_EQ(all, Floats(all.size(), all.at(0)));
    return all.at(0);
  }

 private:
  std::unique_ptr<Graph> graph_;
  Plan plan_;
  std::shared_ptr<void> arena_ = allocate_bytes(plan_.arena_bytes());
  std::vector<Tensor> inputs_{vector_tensor(Floats(16, 2))};
  std::vector<std::string> steps_;
};

class Plans : public testing::Test {
 protected:
  Counts counts;
  Backend reference;
  CountingBackend in_place{counts};
};

constexpr const char* kChain = "a = Neg(x); b = Square(a); c = Neg(b); d = Square(c); return d";

TEST_F(Plans, APlaceIsUsedAgainAfterItsLastReader) {
  const Planned run(kChain, reference);
  EXPECT_EQ(run.blocks(), 2);
  EXPECT_EQ(run.value(0), 16);
}

TEST_F(Plans, AKernelMayWriteOverItsInputButNotOverTheCallers) {
  const Planned run(kChain, in_place);
  EXPECT_EQ(run.blocks(), 1);
  EXPECT_EQ(run.value(0), 16);
}

TEST_F(Plans, AValueWithALaterReaderIsNotWrittenOver) {
  const Planned run("a = Neg(x); b = Square(a); c = Add(a, b); return c", in_place);
  EXPECT_EQ(run.blocks(), 2);
  EXPECT_EQ(run.value(0), 2);
}

TEST_F(Plans, AnOutputIsNotWrittenOver) {
  const Planned run("a = Neg(x); b = Square(a); c = Neg(b); return a, c", in_place);
  EXPECT_EQ(run.value(0), -2);
  EXPECT_EQ(run.value(1), -4);
}

TEST_F(Plans, AValueIsNotWrittenOverWhileAViewOfItIsNeeded) {
  const Planned run("a = Neg(x); view = Reshape(a, [4,4]); b = Square(a); c = Abs(view); return b, c", in_place);
  EXPECT_EQ(run.blocks(), 2);
  EXPECT_EQ(run.value(0), 4);
  EXPECT_EQ(run.value(1), 2);
}

TEST_F(Plans, AnInputThatIsBroadcastIsNotWrittenOver) {
  const Planned run("sum = ReduceSum<keep>(x, [0]); a = Add(sum, x); return a", in_place);
  EXPECT_EQ(run.blocks(), 2);
  EXPECT_EQ(run.value(0), 34);
}

TEST_F(Plans, AViewInTheArenaTakesNoStepAndNoPlace) {
  const Planned run("a = Neg(x); b = Reshape(a, [4,4]); c = ExpandDims(b, 0); return a, c", reference);
  EXPECT_EQ(run.steps(), "Neg");
  EXPECT_EQ(run.blocks(), 1);
  EXPECT_EQ(run.address(0), run.address(1));
}

TEST_F(Plans, AViewOfAnInputIsTheCallersMemoryAndIsNotWrittenOver) {
  const Planned run("view = Reshape(x, [4,4]); a = Neg(view); return view, a", in_place);
  EXPECT_EQ(run.address(0), run.input_address());
  EXPECT_EQ(run.value(1), -2);
}

TEST_F(Plans, ALoopMaySwapItsValuesAndLeavesThoseAroundItAlone) {
  const Planned run(R"(
    kept = Neg(x)
    count, first, second = While(0, x, kept)
      {input i : int64[]; input a : float32[16]; input b : float32[16]; goes_on = Less(i, 3); return goes_on}
      {input i : int64[]; input a : float32[16]; input b : float32[16]
       next = Add(i, 1); tripled = Mul(b, 3.0); return next, tripled, a}
    return first, second, kept)",
                    in_place);
  EXPECT_EQ(run.value(0), -18);
  EXPECT_EQ(run.value(1), 6);
  EXPECT_EQ(run.value(2), -2);
}

class Executors : public testing::Test {
 protected:
  void load(const char* source, bool plans_for_flags = false) {
    graph = parse_graph(source);
    executor.emplace(*graph, std::make_unique<CountingBackend>(counts, plans_for_flags),
                     [](Graph& copy) { rewrite(copy, {}); });
  }

  /// Runs a graph that negates a vector, and tells whether that took a new plan.
  bool plans_anew_for(int64_t size) {
    const int before = counts.plans;
    EXPECT_EQ(floats_of(*executor->run({vector_tensor(Floats(size, 2))})[0]), Floats(size, -2));
    return counts.plans > before;
  }

  Counts counts;
  std::unique_ptr<Graph> graph;
  std::optional<Executor> executor;
};

constexpr const char* kNegation = "input x : float32[?]; a = Neg(x); return a";

TEST_F(Executors, KeepEightPlansAndDropTheOneUsedLongestAgo) {
  load(kNegation);
  for (int64_t size = 1; size <= 8; ++size) EXPECT_TRUE(plans_anew_for(size));
  EXPECT_FALSE(plans_anew_for(1));
  EXPECT_TRUE(plans_anew_for(9));
  for (const int64_t size : {1, 3, 4, 5, 6, 7, 8, 9}) EXPECT_FALSE(plans_anew_for(size)) << size;
  EXPECT_TRUE(plans_anew_for(2));
}

TEST_F(Executors, APlanFollowsTheArenaWhenAnotherMakesItGrow) {
  load(kNegation);
  EXPECT_TRUE(plans_anew_for(4));
  EXPECT_TRUE(plans_anew_for(1 << 20));
  const void* arena = executor->run({Tensor(DType::Float32, {1 << 20})})[0]->bytes().data();
  EXPECT_EQ(executor->run({Tensor(DType::Float32, {4})})[0]->bytes().data(), arena);
  EXPECT_FALSE(plans_anew_for(4));
}

TEST_F(Executors, GiveBackTheArenaOfALargeRunOnlyAfterSeveralSmallOnes) {
  load(kNegation);
  constexpr int64_t kLarge = 9 << 20;
  const Tensor large(DType::Float32, {kLarge});
  Budget budget({});
  budget.govern([&] {
    for (int turn = 0; turn < 2; ++turn) {
      executor->run({large});
      for (int run = 0; run < 2; ++run) plans_anew_for(4);
      EXPECT_GT(budget.held(), kLarge);
    }
    EXPECT_FALSE(plans_anew_for(4));
    EXPECT_LT(budget.held(), kLarge);
  });
}

TEST_F(Executors, WriteAResultWhereTheCallerWantsItOnlyInThatRun) {
  load("input x : float32[16]; a = Neg(x); b = Square(a); c = Reshape(b, [4,4]); d = Neg(c); return c, b, d, x");
  const std::vector<Tensor> inputs{vector_tensor(Floats(16, 3))};
  Tensor wanted(DType::Float32, {16});
  std::vector<size_t> offered;
  const std::vector<const Tensor*> results = executor->run(inputs, [&](size_t output, const Type& /*type*/) {
    offered.push_back(output);
    return output == 0 ? wanted.bytes().data() : nullptr;
  });
  EXPECT_EQ(offered, (std::vector<size_t>{0, 2}));
  EXPECT_EQ(results[0]->bytes().data(), wanted.bytes().data());
  EXPECT_EQ(floats_of(*results[1]), Floats(16, 9));
  EXPECT_EQ(floats_of(*results[2]), Floats(16, -9));

  EXPECT_EQ(floats_of(*executor->run({vector_tensor(Floats(16, 2))})[0]), Floats(16, 4));
  EXPECT_EQ(floats_of(wanted), Floats(16, 9));
}

TEST_F(Executors, ShapesThatAreRefusedDropNoPlan) {
  load("input x : float32[?]; a = Reshape(x, [-1,2]); b = Neg(a); return b");
  for (int64_t size = 2; size <= 16; size += 2) plans_anew_for(size);
  EXPECT_TRUE(refuses([&] { plans_anew_for(3); }, "reshape"));
  for (int64_t size = 2; size <= 16; size += 2) EXPECT_FALSE(plans_anew_for(size)) << size;
}

TEST_F(Executors, PlanForEachValueOfAFlagOnlyIfTheBackendAsks) {
  for (const bool asks : {false, true}) {
    counts = {};
    executor.reset();
    load("input flag : bool[]; input x : float32[]; a = Select(flag, x, 7.0); return a", asks);
    for (const bool flag : {true, false, true}) {
      EXPECT_EQ(to_double(*executor->run({scalar_tensor(flag), scalar_tensor(2.0F)})[0]), flag ? 2 : 7);
    }
    EXPECT_EQ(counts.plans, asks ? 2 : 1);
  }
}

TEST_F(Executors, ASizeThatDependsOnDataPreparesAKernelAgainOnlyWhenItChanges) {
  load("input x : float32[3]; places = NonZero(x); a = Neg(places); return a");
  const auto run = [&](const Floats& x) { return to_ints(*executor->run({vector_tensor(x)})[0]); };
  EXPECT_EQ(run({0, 5, 5}), (Ints{-1, -2}));
  EXPECT_EQ(run({5, 0, 5}), (Ints{0, -2}));
  EXPECT_EQ(counts.kernels, 1);
  EXPECT_EQ(run({0, 5, 0}), Ints{-1});
  EXPECT_EQ(counts.kernels, 2);
  EXPECT_EQ(counts.plans, 1);
}

}  // namespace
}  // namespace thaw::runtime
