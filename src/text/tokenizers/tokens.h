#pragma once

#include "ops/string_kernels.h"

namespace thaw::tokenizers {

/// What most tokenizers give: (tokens, int64 row splits with a row for each string, int64 starts, int64 ends). The
/// offsets count the bytes of each string.
class Tokens {
 public:
  static OutputTypes types(const Type& strings) {
    const Dims count{Dim::unknown()};
    return {{DType::String, count}, ops::splits_type(strings), {DType::Int64, count}, {DType::Int64, count}};
  }

  void add(std::string_view prefix, std::string_view token, size_t start, size_t end) {
    count_text(prefix.size() + token.size());
    ops::append(tokens_, prefix.empty() ? std::string(token) : std::string(prefix).append(token));
    starts_.push_back(static_cast<int64_t>(start));
    ends_.push_back(static_cast<int64_t>(end));
  }

  /// Adds a part of `text`, unless it is empty.
  void add_part(std::string_view text, size_t start, size_t end) {
    if (start < end) add({}, text.substr(start, end - start), start, end);
  }

  void end_row() { splits_.push_back(std::ssize(tokens_)); }

  void move_to(Outputs out) {
    ops::set_output(out[0], std::move(tokens_));
    ops::set_output(out[1], std::move(splits_));
    ops::set_output(out[2], std::move(starts_));
    ops::set_output(out[3], std::move(ends_));
  }

 private:
  std::vector<std::string> tokens_;
  Ints splits_{0};
  Ints starts_;
  Ints ends_;
};

}  // namespace thaw::tokenizers
