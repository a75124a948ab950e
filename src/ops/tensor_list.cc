#include "ops/tensor_list.h"

#include <algorithm>
#include <array>
#include <limits>

#include "ops/rules.h"

namespace thaw::ops {
namespace {

constexpr int kBits = 3;
using Link = std::shared_ptr<const void>;  // To a Branch, or at height 0 to a Tensor.
using Branch = std::array<Link, 1U << kBits>;

int64_t capacity(int height) { return int64_t{1} << (kBits * height); }
size_t child_at(int64_t index, int height) { return index / capacity(height - 1) % capacity(1); }

Link with_leaf(const Link& node, int height, int64_t index, Link leaf) {
  if (height == 0) return leaf;
  auto copy = node ? std::make_shared<Branch>(*static_cast<const Branch*>(node.get())) : std::make_shared<Branch>();
  Link& child = copy->at(child_at(index, height));
  child = with_leaf(child, height - 1, index, std::move(leaf));
  return copy;
}

/// The tree without the leaves from `length` on.
Link cut_to(const Link& node, int height, int64_t length) {
  if (!node || length >= capacity(height)) return node;
  if (length <= 0) return nullptr;
  auto copy = std::make_shared<Branch>(*static_cast<const Branch*>(node.get()));
  for (Link& child : *copy) {
    child = cut_to(child, height - 1, length);
    length -= capacity(height - 1);
  }
  return copy;
}

}  // namespace

TensorList::TensorList(DType dtype, PartialShape declared, int64_t length, bool grows)
    : dtype_(dtype), declared_(std::move(declared)), grows_(grows) {
  resize(length);
}

TensorList TensorList::of_rows(const Tensor& tensor, bool grows) {
  TensorList list(tensor.dtype(), std::nullopt, tensor.shape().at(0), grows);
  list.note_shape(part(tensor.shape(), 1));
  list.rows_ = std::make_shared<Tensor>(retained(tensor));
  list.row_count_ = list.length_;
  return list;
}

const TensorList& TensorList::in(const Tensor& tensor) {
  require(tensor.dtype() == DType::List, "expected a list, but got {}", tensor);
  return *reinterpret_cast<const TensorList*>(tensor.bytes().data());
}

Tensor TensorList::wrapped() && {
  const auto owner = std::make_shared<TensorList>(std::move(*this));
  return Tensor::view(DType::List, {}, owner.get(), owner);
}

Tensor TensorList::get(int64_t index) const {
  require(index >= 0 && index < length_, "a list of {} elements has no element {}", length_, index);
  const void* node = index < capacity(height_) ? root_.get() : nullptr;
  for (int height = height_; height > 0 && node; --height)
    node = static_cast<const Branch*>(node)->at(child_at(index, height)).get();
  if (node) return *static_cast<const Tensor*>(node);
  if (index >= row_count_) return {};
  const size_t row_bytes = rows_->bytes().size() / rows_->shape()[0];
  return Tensor::view(dtype_, part(rows_->shape(), 1), rows_->bytes().data() + index * row_bytes, rows_);
}

void TensorList::set(int64_t index, const Tensor& element) {
  require(index >= 0 && (index < length_ || grows_), "a list of {} elements has no element {}", length_, index);
  if (element.dtype() != dtype_ || !compatible(declared_, element.shape())) {
    fail("a list of {}{} cannot hold {}", dtype_, describe(declared_), element);
  }
  if (index >= length_) resize(std::min(index, std::numeric_limits<int64_t>::max() - 1) + 1);
  note_shape(element.shape());
  put(index, std::make_shared<const Tensor>(retained(element)));
}

void TensorList::resize(int64_t length) {
  require(length >= 0 && length <= std::numeric_limits<int32_t>::max(), "a list cannot have {} elements", length);
  if (length < length_) root_ = cut_to(root_, height_, length);
  length_ = length;
  row_count_ = std::min(row_count_, length);
}

void TensorList::note_shape(const Shape& shape) {
  if (written_ != shape) written_ = is_blank_ ? shape : generalized(written_, shape);
  is_blank_ = false;
}

void TensorList::put(int64_t index, Link leaf) {
  for (; index >= capacity(height_); ++height_) root_ = std::make_shared<const Branch>(Branch{root_});
  root_ = with_leaf(root_, height_, index, std::move(leaf));
}

}  // namespace thaw::ops
