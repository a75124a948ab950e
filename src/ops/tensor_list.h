#pragma once

#include <memory>

#include "graph/type.h"

namespace thaw::ops {

/// A list of tensors during a run. Copies are cheap and independent: a write copies only a path of a shallow tree.
class TensorList {
 public:
  /// `declared` is a shape that every element must fit.
  TensorList(DType dtype, PartialShape declared, int64_t length, bool grows);
  /// The rows of a tensor, which are not copied one by one.
  static TensorList of_rows(const Tensor& tensor, bool grows);

  static const TensorList& in(const Tensor& tensor);
  Tensor wrapped() &&;

  DType dtype() const { return dtype_; }
  int64_t length() const { return length_; }
  /// What an element that was never written has for its shape, as far as the list knows.
  PartialShape element_shape() const { return is_blank_ ? declared_ : written_; }

  /// It has no value where nothing was written.
  Tensor get(int64_t index) const;
  void set(int64_t index, const Tensor& element);
  void resize(int64_t length);

 private:
  void note_shape(const Shape& shape);
  void put(int64_t index, std::shared_ptr<const void> leaf);

  DType dtype_;
  PartialShape declared_;
  PartialShape written_;
  bool is_blank_ = true;
  bool grows_;
  int64_t length_ = 0;
  std::shared_ptr<const void> root_;
  int height_ = 0;
  /// Gives the first `row_count_` elements, where the tree has none.
  std::shared_ptr<Tensor> rows_;
  int64_t row_count_ = 0;
};

}  // namespace thaw::ops
