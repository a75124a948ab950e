// Switch and Merge become If and While.
#include <iterator>
#include <map>
#include <sstream>

#include "frontends/tensorflow/control_flow/recover.h"
#include "support/files.h"

namespace thaw::tf {
namespace {

/// A sorted body from nodes written as "name Op input other:1 ^control", with semicolons between them. A Const is true,
/// and an Enter's frame is the first letter of its name.
Body body_of(const std::string& source, const std::vector<std::string>& results) {
  Body body;
  std::map<std::string, size_t> index_of;
  std::vector<std::vector<std::string>> inputs;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line, ';');) {
    std::istringstream words(line);
    BodyNode& node = body.nodes.emplace_back();
    words >> node.name >> node.op;
    const auto attrs = std::make_shared<Attrs>();
    if (node.op == "Const") attrs->set_one("value", StoredTensor(scalar_tensor(true)));
    if (node.op == "Enter") attrs->set_one("frame_name", node.name.substr(0, 1));
    if (node.op == "_SwitchN") attrs->set_one("num_outs", int64_t{3});
    node.attrs = attrs;
    index_of[node.name] = inputs.size();
    inputs.emplace_back(std::istream_iterator<std::string>(words), std::istream_iterator<std::string>());
  }
  const auto edge = [&](const std::string& name) {
    const size_t colon = name.find(':');
    return Edge{index_of.at(name.substr(0, colon)),
                colon == std::string::npos ? 0 : std::stoul(name.substr(colon + 1))};
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (const std::string& name : inputs[i]) {
      if (name.starts_with('^')) {
        body.nodes[i].controls.push_back(index_of.at(name.substr(1)));
      } else {
        body.nodes[i].inputs.push_back(edge(name));
      }
    }
  }
  for (const std::string& name : results) body.results.push_back(edge(name));
  return sorted(std::move(body));
}

std::string formulas_of(const Body& body);

/// What an edge computes, as nested calls without the Identities. A region's arguments are $0, $1 and so on.
std::string formula_of(const Body& body, Edge edge) {
  edge = skip_identities(body, edge);
  const BodyNode& node = body.nodes[edge.node];
  if (node.op == "Placeholder") return node.name;
  if (node.op == BodyNode::kArgument) return text("${}", node.attrs->integer("index"));
  if (node.op == "Const") return text("{}", to_int(node.attrs->tensor("value")));
  if (node.op == "_Refusal") return "refusal";

  std::vector<std::string> inputs;
  inputs.reserve(node.inputs.size() + node.controls.size());
  for (const Edge& input : node.inputs) inputs.push_back(formula_of(body, input));
  for (const size_t control : node.controls) inputs.push_back("^" + body.nodes[control].name);
  std::string formula = text("{}({})", node.op, join(inputs, ", "));
  std::vector<FunctionRef> regions = node.attrs->functions("branches");
  for (const char* key : {"then_branch", "else_branch", "cond", "body"}) {
    if (node.attrs->has(key)) regions.push_back(node.attrs->function(key));
  }
  for (const FunctionRef& region : regions) formula += text(" {{{}}}", formulas_of(*region.body));
  return edge.port == 0 ? formula : text("{}:{}", formula, edge.port);
}

std::string formulas_of(const Body& body) {
  std::vector<std::string> results;
  results.reserve(body.results.size());
  for (const Edge& result : body.results) results.push_back(formula_of(body, result));
  return join(results, ", ");
}

Body recover(const std::string& nodes, const std::vector<std::string>& results = {"result"}) {
  return recover_control_flow(body_of("x Placeholder; y Placeholder; p Placeholder; q Placeholder;" + nodes, results));
}

std::string recovered(const std::string& nodes, const std::string& result = "result") {
  return formulas_of(recover(nodes, {result}));
}

// Each branch gives the value, and then the position of the Merge's input that it stands for.

TEST(Branches, ASwitchAndAMergeBecomeAnIf) {
  const std::string nodes = "s Switch x p; no Neg s:0; yes Add s:1 y; result Merge no yes";
  EXPECT_EQ(recovered(nodes), "If(p, x, y) {Add($0, $1), 1} {Neg($0), 0}");
}

TEST(Branches, TheSecondOutputOfAMergeTellsWhichInputArrived) {
  EXPECT_EQ(recovered("s Switch x p; result Merge s:1 s:0", "result:1"), "If(p, x) {$0, 0} {$0, 1}:1");
}

TEST(Branches, ASwitchNBecomesACase) {
  EXPECT_EQ(recovered("s _SwitchN x p; a Neg s:0; b Exp s:1; c Log s:2; result Merge a b c"),
            "Case(p, x) {Neg($0), 0} {Exp($0), 1} {Log($0), 2}");
}

TEST(Branches, AConstantPredicateLeavesOnlyItsBranch) {
  EXPECT_EQ(recovered("c Const; s Switch x c; no Neg s:0; yes Exp s:1; result Merge no yes"), "Exp(x)");
}

TEST(Branches, Nest) {
  EXPECT_EQ(recovered("s Switch x p; t Switch s:1 q; a Neg t:0; b Exp t:1; m Merge a b; result Merge s:0 m"),
            "If(p, x, q) {If($1, $0) {Exp($0), 1} {Neg($0), 0}, 1} {$0, 0}");
}

TEST(Branches, AnInnerSwitchOnTheSamePredicateIsDecided) {
  EXPECT_EQ(recovered("s Switch x p; t Switch s:1 p; a Neg t:0; b Exp t:1; m Merge a b; result Merge s:0 m"),
            "If(p, x) {Exp($0), 1} {$0, 0}");
}

TEST(Branches, MergesMakeOneIfOnlyWhereTheyShareWork) {
  const auto ifs = [](const std::string& second) {
    const Body body = recover("s Switch x p; a Exp s:1; first Merge s:0 a;" + second, {"first", "second"});
    return std::ranges::count(body.nodes, "If", &BodyNode::op);
  };
  EXPECT_EQ(ifs("b Neg a; second Merge s:0 b"), 1);
  EXPECT_EQ(ifs("b Neg s:1; second Merge s:0 b"), 2);
}

TEST(Branches, AValueFetchedFromOneBranchIsARefusalInTheOther) {
  EXPECT_EQ(recovered("s Switch x p; result Exp s:1"), "If(p, x) {Exp($0), 0} {refusal, -1}");
}

TEST(Branches, TheIfWaitsForWhatItsBranchWaitsFor) {
  EXPECT_EQ(recovered("check Assert q; s Switch x p; a Exp s:1 ^check; result Merge s:0 a"),
            "If(p, x, ^check) {Exp($0), 1} {$0, 0}");
}

TEST(Branches, ThatDoNotNestAreRefused) {
  EXPECT_TRUE(refuses([] { recover("s Switch x p; result Add s:0 s:1"); }, "'result' reads from branches"));
  EXPECT_TRUE(refuses([] { recover("s Switch x p; t Switch y q; result Merge s:0 t:1"); },
                      "no one predicate tells the inputs of 'result' apart"));
}

/// A loop over x, whose condition reads `test` and whose next value is `step`.
std::string loop_with(const std::string& nodes) {
  return "enter Enter x; e_y Enter y; head Merge enter next; cond LoopCond test; s Switch head cond;"
         "next NextIteration step; result Exit s:0;" +
         nodes;
}

TEST(Loops, BecomeAWhileThatHandsOnWhatItOnlyReads) {
  EXPECT_EQ(recovered(loop_with("test Less head e_y; step Exp s:1")), "While(x, y) {Less($0, $1)} {Exp($0), $1}");
}

TEST(Loops, WhatTheBodyReadsOfTheConditionIsNotComputedTwice) {
  EXPECT_EQ(recovered(loop_with("noise Random head; test Less noise e_y; step Add s:1 noise")),
            "While(x, y) {Less(Random($0), $1), Random($0)} {Add($0, $2), $1}");
}

TEST(Loops, MayHoldABranch) {
  EXPECT_EQ(recovered(loop_with("test Less head e_y; t Switch s:1 e_y; a Exp t:1; step Merge t:0 a")),
            "While(x, y) {Less($0, $1)} {If($1, $0) {Exp($0), 1} {$0, 0}, $1}");
}

TEST(Loops, ThatAreNotWellFormedAreRefused) {
  const std::string loop = loop_with("test Less head e_y; step Exp s:1");
  EXPECT_TRUE(refuses([&] { recover(loop, {"step"}); }, "'step' is read outside the loop"));
  EXPECT_TRUE(refuses([&] { recover(loop + "; early Exit step", {"early"}); }, "'early' is no proper end of a loop"));
  EXPECT_TRUE(refuses([] { recover("result Exit x"); }, "leaves a loop that it is not in"));
}

}  // namespace
}  // namespace thaw::tf
