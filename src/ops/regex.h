#pragma once

#include <optional>

#include "ops/compiled.h"

namespace re2 {
class RE2;
}

namespace thaw::ops {

/// A regular expression in RE2's syntax, over UTF-8.
class Regex {
 public:
  struct Match {
    /// The first group, which is empty if it took no part.
    std::string_view group;
    size_t end;
  };

  /// Refuses a pattern that is not valid.
  explicit Regex(const std::string& pattern);

  bool matches_whole(std::string_view text) const;
  /// The leftmost match. Refuses a pattern that has no group.
  std::optional<Match> find(std::string_view text) const;
  void replace(std::string& text, const std::string& rewrite, bool all) const;

 private:
  std::shared_ptr<const re2::RE2> expression_;
  /// The whole pattern is its first group, so that RE2 need not track groups, which is slow.
  bool is_one_group_ = false;
};

/// (strings, pattern) -> whether each string matches as a whole
struct MatchWhole {
  static constexpr std::string_view kName = "MatchWhole";
  Compiled<Regex> pattern;

  static OutputTypes infer(const Operands& in) { return {in[0].with_dtype(DType::Bool)}; }
  void evaluate(Inputs in, Outputs out) const;
};

/// (strings, pattern, rewrite): replaces the first match in each string, or all matches.
struct ReplaceMatches {
  static constexpr std::string_view kName = "ReplaceMatches";
  Compiled<Regex> pattern;
  bool all = true;

  static OutputTypes infer(const Operands& in) { return {in[0].with_dtype(DType::String)}; }
  void evaluate(Inputs in, Outputs out) const;
};

}  // namespace thaw::ops
