#include <sys/wait.h>

#include <set>

#include "core/tensor.h"
#include "support/files.h"
#include "thaw/thaw.h"

namespace thaw {
namespace {

/// y is as many integers as `shape` says, from the whole range of int64.
Model model_with_seed(int seed) {
  const std::string graph = text(R"(
    node {{ name: "shape" op: "Placeholder" attr {{ key: "dtype" value {{ type: DT_INT32 }} }} }}
    node {{ name: "low" op: "Const" attr {{ key: "value" value {{ tensor {{ dtype: DT_INT64 int64_val: {} }} }} }} }}
    node {{ name: "high" op: "Const" attr {{ key: "value" value {{ tensor {{ dtype: DT_INT64 int64_val: {} }} }} }} }}
    node {{ name: "y" op: "RandomUniformInt" input: ["shape", "low", "high"] attr {{ key: "seed" value {{ i: {} }} }} }})",
                                 INT64_MIN, INT64_MAX, seed);
  return Model::load(std::as_bytes(std::span(graph)));
}

Ints draw(Session& session, int32_t count = 4, const RunOptions& options = {}) {
  return to_ints(session.run({{"shape", vector_tensor<int32_t>({count})}}, options).at("y"));
}

TEST(SeededRandom, StartsAnewInEachSessionAndAtAReset) {
  const Model model = model_with_seed(7);
  Session session(model);
  const Ints first = draw(session);
  const Ints second = draw(session);
  EXPECT_NE(first, second);

  Session other(model, {.device = "reference"});
  EXPECT_EQ(draw(other), first);
  EXPECT_EQ(draw(other), second);
  session.reset();
  EXPECT_EQ(draw(session), first);
}

TEST(SeededRandom, GoesOnAtANewShapeButNotAfterARefusal) {
  const Model model = model_with_seed(7);
  Session session(model);
  Session other(model);
  draw(session);
  draw(other);
  EXPECT_TRUE(refuses([&] { draw(session, 4, {.outputs = {{"y", Tensor(DType::Int64, {5})}}}); }, "buffer"));
  EXPECT_EQ(draw(session, 9)[0], draw(other)[0]);
}

TEST(UnseededRandom, NeverRepeats) {
  const Model model = model_with_seed(0);
  Session session(model, {.threads = 1});
  Session other(model, {.threads = 1});
  std::set<Ints> draws{draw(session), draw(session), draw(other)};
  session.reset();
  draws.insert(draw(session));
  EXPECT_EQ(draws.size(), 4U);
}

TEST(UnseededRandom, DiffersOnBothSidesOfAFork) {
  Session session(model_with_seed(0), {.threads = 1});
  draw(session);
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const pid_t child = fork();
  int64_t drawn = draw(session)[0];
  if (child == 0) _exit(write(ends[1], &drawn, sizeof(drawn)) == sizeof(drawn) ? 0 : 1);
  close(ends[1]);
  int64_t childs = drawn;
  EXPECT_EQ(read(ends[0], &childs, sizeof(childs)), ssize_t{sizeof(childs)});
  close(ends[0]);
  waitpid(child, nullptr, 0);
  EXPECT_NE(childs, drawn);
}

TEST(UnseededRandom, DrawsEveryBitOfAnInteger) {
  Session session(model_with_seed(0));
  std::uint64_t ones = 0;
  std::uint64_t zeros = 0;
  for (const int64_t number : draw(session, 200)) {
    ones |= static_cast<std::uint64_t>(number);
    zeros |= ~static_cast<std::uint64_t>(number);
  }
  EXPECT_EQ(ones & zeros, UINT64_MAX);
}

}  // namespace
}  // namespace thaw
