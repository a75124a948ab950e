// Each pattern alone, from the cases in data/, and what only several achieve together.
#include <array>

#include "passes/patterns.h"
#include "support/files.h"
#include "support/pattern_cases.h"

namespace thaw {
namespace {

std::vector<PatternCase> cases() { return read_pattern_cases(test_data("")); }

class Alone : public testing::TestWithParam<PatternCase> {};
TEST_P(Alone, Case) { check_pattern_case(GetParam(), passes::all_patterns()); }
INSTANTIATE_TEST_SUITE_P(Patterns, Alone, testing::ValuesIn(cases()), name_of_case);

TEST(Patterns, EachHasACaseThatFiresAndOneThatDoesNot) { expect_cases_for_each(passes::all_patterns(), cases()); }

/// Tries the patterns in order, as simplify does.
bool apply_any(Node& node, Rewriter& rewriter) {
  for (const Pattern& pattern : passes::all_patterns()) {
    if (pattern.apply(node, rewriter)) return true;
  }
  return false;
}

class Together : public testing::TestWithParam<PatternCase> {};
TEST_P(Together, Case) { check_pattern_case(GetParam(), std::array{Pattern{"simplify", apply_any}}); }
INSTANTIATE_TEST_SUITE_P(Patterns, Together, testing::ValuesIn(read_pattern_cases(test_data("together"))),
                         name_of_case);

}  // namespace
}  // namespace thaw
