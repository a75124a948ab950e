#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/rewriter.h"
#include "runtime/backend.h"

namespace thaw {

/// A test of one rewrite pattern alone. A file of them reads
///
///     == find_square: a product of a value with itself
///     input x : float32[?]
///     %0 = Mul(x, x)
///     return %0
///     -->
///     %0 = Square(x)
///     return %0
///
/// with the first graph as graph_text.h reads it, and the second as outline() writes it. Where the pattern must not
/// fire, the case ends in `--> no match`. The heading `== b after a: ...` applies a first, for ops that only it makes.
struct PatternCase {
  /// "file:line"
  std::string place;
  std::string title;
  std::string pattern;
  std::vector<std::string> earlier_patterns;
  std::string before;
  /// Absent where the pattern must not fire.
  std::optional<std::string> after;
};

/// The cases of every .txt file in a folder.
std::vector<PatternCase> read_pattern_cases(const std::filesystem::path& folder);

/// Checks the rewritten graph's text. It also runs it on `backend`, and the first graph on the reference kernels, and
/// compares the results: for random inputs, and with every unknown size 1 and 0.
void check_pattern_case(const PatternCase& example, std::span<const Pattern> patterns,
                        std::unique_ptr<runtime::Backend> backend = std::make_unique<runtime::Backend>());

/// Checks that each pattern has a case in which it fires, and one in which it must not.
void expect_cases_for_each(std::span<const Pattern> patterns, const std::vector<PatternCase>& cases);

// For INSTANTIATE_TEST_SUITE_P.
std::string name_of_case(const testing::TestParamInfo<PatternCase>& info);
std::ostream& operator<<(std::ostream& stream, const PatternCase& example);

}  // namespace thaw
