#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/tensor.h"

namespace thaw::exporting {

/// The content of a file, in pieces. It shares the memory of the tensors in it, so that weights are not copied.
class Bytes {
 public:
  void append(std::string_view text) {
    if (pieces_.empty() || pieces_.back().tensor.has_value()) pieces_.emplace_back();
    pieces_.back().text += text;
    size_ += text.size();
  }
  void append(const Tensor& tensor) {
    if (pieces_.empty() || pieces_.back().tensor.has_value()) pieces_.emplace_back();
    pieces_.back().tensor = tensor;
    size_ += tensor.bytes().size();
  }
  void append(const Bytes& other) {
    for (const Piece& piece : other.pieces_) {
      append(piece.text);
      if (piece.tensor.has_value()) append(piece.tensor);
    }
  }

  size_t size() const { return size_; }
  /// Calls `take` with each stretch of bytes, in order.
  template <class Take>
  void for_each(const Take& take) const {
    for (const Piece& piece : pieces_) {
      take(std::as_bytes(std::span(piece.text)));
      take(piece.tensor.bytes());
    }
  }

 private:
  struct Piece {
    std::string text;
    Tensor tensor;
  };
  std::vector<Piece> pieces_;
  size_t size_ = 0;
};

}  // namespace thaw::exporting
