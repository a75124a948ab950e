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

  /// Makes room for what these strings are likely to give, since growing takes as long as a quick tokenizer.
  explicit Tokens(const Tensor& strings) {
    constexpr size_t kMostForeseen = 1 << 22;
    size_t bytes = 0;
    for (const std::string& text : strings.values<std::string>())
      bytes = std::min(bytes + text.size() + 1, kMostForeseen);
    bytes_.resize(bytes);
    tokens_.reserve(bytes / 2);
  }

  void add(std::string_view prefix, std::string_view token, size_t start, size_t end) {
    const size_t size = prefix.size() + token.size();
    if (used_ + size > bytes_.size()) [[unlikely]] {
      require_room(used_ + size);
      bytes_.resize(2 * (used_ + size));
    }
    std::ranges::copy(token, std::ranges::copy(prefix, bytes_.data() + used_).out);
    used_ += size;
    ops::append(tokens_, {size, static_cast<int64_t>(start), static_cast<int64_t>(end)});
  }

  /// Adds a part of `text`, unless it is empty.
  void add_part(std::string_view text, size_t start, size_t end) {
    if (start < end) add({}, text.substr(start, end - start), start, end);
  }

  void end_row() { splits_.push_back(std::ssize(tokens_)); }

  void move_to(Outputs out) {
    count_text(used_);
    ops::set_output(out[1], std::move(splits_));
    out[0] = Tensor(DType::String, {std::ssize(tokens_)});
    for (const size_t offsets : {2, 3}) out[offsets] = uninitialized(DType::Int64, out[0].shape());
    const char* next = bytes_.data();
    for (size_t i = 0; i < tokens_.size(); next += tokens_[i++].size) {
      out[0].data<std::string>()[i].append(next, tokens_[i].size);
      out[2].data<int64_t>()[i] = tokens_[i].start;
      out[3].data<int64_t>()[i] = tokens_[i].end;
    }
  }

 private:
  struct Token {
    size_t size;
    int64_t start;
    int64_t end;
  };

  /// The tokens' text, one after the other, so that each string is made once and in its place.
  std::vector<char> bytes_;
  size_t used_ = 0;
  std::vector<Token> tokens_;
  Ints splits_{0};
};

}  // namespace thaw::tokenizers
