// A process that serves for months must not grow.

#include <malloc.h>

#include "io/file.h"
#include "sessions/models.h"

namespace thaw {
namespace {

// Far less than the smallest block that malloc gives, for each run or load.
constexpr int64_t kSlackPerRound = 8;
// The blocks that malloc keeps at hand count as in use.
constexpr int64_t kSlack = 16 << 10;

/// All the data that the process has mapped, less what is free within malloc's heaps.
int64_t bytes_held() {
  const std::string status = io::read_file("/proc/self/status");
  const int64_t mapped = std::stoll(status.substr(status.find("VmData:") + 7)) << 10;
  return mapped - static_cast<int64_t>(mallinfo2().fordblks);
}

/// Each measurement follows `settle`, which puts the caches into one and the same state.
void expect_flat(int rounds, const std::function<void()>& round, const std::function<void()>& settle) {
  if (mallinfo2().arena == 0) GTEST_SKIP() << "a sanitizer has taken malloc's place";
  const auto held_after = [&](int count) {
    for (int i = 0; i < count; ++i) round();
    settle();
    return bytes_held();
  };
  const int64_t before = held_after(rounds / 10);
  const int64_t after = held_after(rounds);
  testing::Test::RecordProperty("growth", text("{}", after - before));
  EXPECT_LE(after, before + kSlack + kSlackPerRound * rounds);
}

void expect_flat_at_changing_sizes(const Model& model, const std::function<Tensors(int64_t, int64_t)>& feeds,
                                   int64_t largest) {
  Session session(model, {.threads = 2});
  std::minstd_rand random;
  std::uniform_int_distribution<int64_t> size(1, largest);
  const auto fill_the_plans = [&] {
    for (int64_t less = 0; less < 8; ++less) session.run(feeds(largest - less, largest));
  };
  expect_flat(
      10'000, [&] { session.run(feeds(size(random), size(random))); }, fill_the_plans);
}

TEST(Memory, StaysFlatOverRunsOfConvolutions) { expect_flat_at_changing_sizes(load_upscaler(), picture, 16); }

TEST(Memory, StaysFlatOverRunsOfALoopAndStrings) {
  const auto feeds = [](int64_t a, int64_t b) { return numbers_and_lines(a, 1 + b % 7); };
  expect_flat_at_changing_sizes(load_loop_and_words(), feeds, 2000);
}

TEST(Memory, StaysFlatOverLoads) {
  const Tensors total{{"x", scalar_tensor(1.0F)}, {"times", scalar_tensor(2)}};
  const auto load_and_run = [&] {
    Session(load_upscaler(), {.threads = 2}).run(picture(16, 16));
    Session(load_loop_and_words()).run(numbers_and_lines(5, 2));
    Session(Model::load(in_checkout("tests/unit/api/data/accumulator"))).run(total);
    EXPECT_THROW(Model::load(test_data("loop_and_words.pbtxt"), {.outputs = {"absent"}}), Error);
  };
  expect_flat(1000, load_and_run, [] {});
}

// Each cut folds the factor into the weights for itself, and each session has a batch size of its own.
TEST(Memory, TheCutsOfAModulePackTheirWeightsOnce) {
  if (mallinfo2().arena == 0) GTEST_SKIP() << "a sanitizer has taken malloc's place";
  constexpr int64_t kWeightBytes = 4 << 20;
  std::vector<Session> sessions;
  const auto growth_of_a_run = [&](const Module& module, const std::string& output) {
    Session& session = sessions.emplace_back(module.model({.outputs = {output}}), SessionOptions{.threads = 1});
    const int64_t before = bytes_held();
    session.run({{"x", noise({std::ssize(sessions), 1024})}});
    return bytes_held() - before;
  };
  const Module module = Module::open(test_data("two_heads.pbtxt"));
  EXPECT_GE(growth_of_a_run(module, "rectified"), kWeightBytes);
  EXPECT_LT(growth_of_a_run(module, "squashed"), kWeightBytes / 4);
  EXPECT_GE(growth_of_a_run(Module::open(test_data("two_heads.pbtxt")), "squashed"), kWeightBytes);
}

}  // namespace
}  // namespace thaw
