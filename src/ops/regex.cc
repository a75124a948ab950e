#include "ops/regex.h"

#include <re2/re2.h>

#include <array>

namespace thaw::ops {
namespace {

/// RE2 has a string_view of its own until 2023.
re2::StringPiece piece_of(std::string_view text) { return {text.data(), text.size()}; }

/// Whether the first bracket opens a group that the last one closes.
bool is_one_group(const std::string& pattern) {
  return pattern.starts_with('(') && !pattern.starts_with("(?") && pattern.ends_with(')') &&
         RE2(pattern.substr(1, pattern.size() - 2), RE2::Quiet).ok();
}

}  // namespace

Regex::Regex(const std::string& pattern) : expression_(std::make_shared<RE2>(pattern, RE2::Quiet)) {
  require(expression_->ok(), "the pattern '{}' is not valid: {}", pattern, expression_->error());
  is_one_group_ = is_one_group(pattern);
}

bool Regex::matches_whole(std::string_view text) const {
  return expression_->Match(piece_of(text), 0, text.size(), RE2::ANCHOR_BOTH, nullptr, 0);
}

std::optional<Regex::Match> Regex::find(std::string_view text) const {
  require(expression_->NumberOfCapturingGroups() > 0, "the pattern '{}' has no group", expression_->pattern());
  std::array<re2::StringPiece, 2> found;
  const int count = is_one_group_ ? 1 : 2;
  if (!expression_->Match(piece_of(text), 0, text.size(), RE2::UNANCHORED, found.data(), count)) return std::nullopt;
  const size_t start = found[0].data() - text.data();
  const re2::StringPiece& group = found[count - 1];
  return Match{group.data() ? std::string_view(group.data(), group.size()) : text.substr(start, 0),
               start + found[0].size()};
}

void Regex::replace(std::string& text, const std::string& rewrite, bool all) const {
  require_room((text.size() + 1) * (rewrite.size() + 1));  // What it may grow to.
  if (all) {
    RE2::GlobalReplace(&text, *expression_, rewrite);
  } else {
    RE2::Replace(&text, *expression_, rewrite);
  }
}

void MatchWhole::evaluate(Inputs in, Outputs out) const {
  const auto regex = pattern.of(in[1]);
  map_strings<bool>(in, out, [&](const std::string& text) { return regex->matches_whole(text); });
}

void ReplaceMatches::evaluate(Inputs in, Outputs out) const {
  const auto regex = pattern.of(in[1]);
  const std::string& rewrite = only_string(in[2]);
  map_strings<std::string>(in, out, [&](std::string text) {
    regex->replace(text, rewrite, all);
    return text;
  });
}

}  // namespace thaw::ops
