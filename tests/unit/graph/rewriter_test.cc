#include "graph/rewriter.h"

#include <gtest/gtest.h>

#include <array>
#include <cstdlib>

#include "graph/printer.h"
#include "ops/elementwise.h"
#include "support/graph_text.h"

namespace thaw {
namespace {

/// A pattern that always fires again on its own result.
bool swap_operands(Node& node, Rewriter& rewriter) {
  return node.is<ops::Binary>() && Rewriter::replace(node, rewriter.emit(node.op(), {node.input(1), node.input(0)}));
}

/// For a child process, since it sets the environment. It prints what is left of the graph.
[[noreturn]] void rewrite_for_ever(const char* source, bool is_strict) {
  is_strict ? setenv("THAW_STRICT_REWRITES", "1", 1) : unsetenv("THAW_STRICT_REWRITES");
  const std::unique_ptr<Graph> graph = parse_graph(source);
  rewrite(*graph, std::array{Pattern{"swap_operands", swap_operands}});
  std::fputs(outline(*graph).c_str(), stderr);
  std::_Exit(0);
}

constexpr const char* kSum = "input x : float32[2]; %0 = Add(x, 1.0); return %0";
constexpr const char* kSumInBranch = R"(
  input flag : bool[]; input x : float32[2]
  %0 = If(flag, x) {input a : float32[2]; %1 = Add(a, 1.0); return %1} {input b : float32[2]; return b}
  return %0)";

TEST(RewriteDeathTest, APatternThatNeverSettlesAbortsATest) {
  EXPECT_DEATH(rewrite_for_ever(kSum, true), "swap_operands still fires");
  EXPECT_DEATH(rewrite_for_ever(kSumInBranch, true), "swap_operands still fires");
}

TEST(RewriteDeathTest, APatternThatNeverSettlesLeavesAUserARightGraph) {
  EXPECT_EXIT(rewrite_for_ever(kSum, false), testing::ExitedWithCode(0), R"(%0 = Add\(x, 1.0\); return %0)");
}

}  // namespace
}  // namespace thaw
