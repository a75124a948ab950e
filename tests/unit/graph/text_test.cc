#include "graph/printer.h"
#include "support/files.h"
#include "support/graph_text.h"

namespace thaw {
namespace {

TEST(GraphText, WhatIsPrintedIsReadBack) {
  const std::string printed = R"(input x : float32[?,8,8,3]
input flag : bool[]
%0 = Pad(x, [[0,0],[1,1],[1,1],[0,0]], 2.0) : float32[?,10,10,3]
%1 = Conv<strides=[2,2] pad=[0,1][1,0]>(%0, float32[3,3,3,4]) : float32[?,5,5,4]
%2 = If(flag, %1) : float32[?,5,5,4]
{
  input a : float32[?,5,5,4]
  %3 = Clamp<0,inf>(a) : float32[?,5,5,4]
  return %3
}
{
  input b : float32[?,5,5,4]
  return b
}
Assert(flag)
return %2, true, 3, [1,2]
)";
  EXPECT_EQ(to_string(*parse_graph(printed)), printed);
}

TEST(GraphText, ALetterIsOneSize) {
  const auto graph = parse_graph("input a : float32[n,?]; input b : float32[?,n]; return a");
  const Type& a = graph->inputs()[0]->type;
  const Type& b = graph->inputs()[1]->type;
  EXPECT_EQ(a.dim(0), b.dim(1));
  EXPECT_NE(a.dim(1), b.dim(0));
}

TEST(GraphText, ASlipIsRefusedAndNotPassedOver) {
  const auto reading = [](const std::string& line) {
    return [=] { parse_graph("input x : float32[2]\n" + line + "\nreturn x"); };
  };
  EXPECT_TRUE(refuses(reading("%0 = Neg(y)"), "line 2 of the graph: y is not defined"));
  EXPECT_TRUE(refuses(reading("%0 = Negate(x)"), "the op Negate is not among"));
  EXPECT_TRUE(refuses(reading("%0 = ReduceSum<kept>(x, [0])"), "does not take kept"));
  EXPECT_TRUE(refuses(reading("%0, %1 = Neg(x)"), "has 1 outputs"));
  EXPECT_TRUE(refuses(reading("x = Neg(x)"), "defined twice"));
  EXPECT_TRUE(refuses(reading("return x"), "more after the return"));
}

}  // namespace
}  // namespace thaw
