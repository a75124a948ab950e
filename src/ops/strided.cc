#include "ops/strided.h"

#include <algorithm>
#include <cstring>

namespace thaw::ops {

Layout broadcast_layout(const Shape& from, const Shape& to) {
  Layout layout{Ints(to.size())};
  int64_t stride = 1;
  for (size_t back = 1; back <= from.size(); ++back) {
    const int64_t size = from[from.size() - back];
    if (size != 1) layout.strides[to.size() - back] = stride;
    stride *= size;
  }
  return layout;
}

RowWalk::RowWalk(const Shape& shape, std::initializer_list<Layout> layouts) {
  std::ranges::transform(layouts, offsets_.begin(), &Layout::offset);
  axes_.reserve(shape.size() + 1);
  for (size_t i = 0; i < shape.size(); ++i) {
    done_ = done_ || shape[i] == 0;
    if (shape[i] == 1) continue;
    Axis axis{shape[i]};
    std::ranges::transform(layouts, axis.strides.begin(), [&](const Layout& layout) { return layout.strides[i]; });
    const auto continues = [&](int64_t outer, int64_t inner) { return outer == inner * axis.size; };
    if (!axes_.empty() && std::ranges::equal(axes_.back().strides, axis.strides, continues)) {
      axis.size *= axes_.back().size;
      axes_.pop_back();
    }
    axes_.push_back(axis);
  }
  if (axes_.empty()) axes_.emplace_back();
}

void RowWalk::next() {
  for (size_t i = axes_.size() - 1; i > 0; --i) {
    Axis& axis = axes_[i - 1];
    const bool wraps = ++axis.index == axis.size;
    for (size_t k = 0; k < kMostLayouts; ++k) offsets_[k] += axis.strides[k] * (wraps ? 1 - axis.size : 1);
    if (!wraps) return;
    axis.index = 0;
  }
  done_ = true;
}

namespace {

template <int64_t kSize>
void copy_rows(RowWalk walk, const std::byte* from, std::byte* to) {
  const int64_t length = walk.length();
  const int64_t source_step = walk.step(0) * kSize;
  const int64_t target_step = walk.step(1) * kSize;
  for (; !walk.done(); walk.next()) {
    const std::byte* source = from + walk.offset(0) * kSize;
    std::byte* target = to + walk.offset(1) * kSize;
    if (source_step == kSize && target_step == kSize) {
      std::memcpy(target, source, length * kSize);
    } else {
      for (int64_t i = 0; i < length; ++i) std::memcpy(target + i * target_step, source + i * source_step, kSize);
    }
  }
}

}  // namespace

void copy_block(const Shape& shape, const Tensor& from, const Layout& source, Tensor& to, const Layout& target) {
  require(from.dtype() == to.dtype() && is_plain(from.dtype()), "cannot copy {} into {}", from, to);
  RowWalk walk(shape, {source, target});
  switch (element_size(from.dtype())) {
    case 1: return copy_rows<1>(std::move(walk), from.bytes().data(), to.bytes().data());
    case 2: return copy_rows<2>(std::move(walk), from.bytes().data(), to.bytes().data());
    case 4: return copy_rows<4>(std::move(walk), from.bytes().data(), to.bytes().data());
    case 8: return copy_rows<8>(std::move(walk), from.bytes().data(), to.bytes().data());
    default: return copy_rows<16>(std::move(walk), from.bytes().data(), to.bytes().data());
  }
}

void fill_with_zeros(Tensor& tensor) {
  if (tensor.dtype() == DType::String) {
    std::ranges::fill(tensor.values<std::string>(), std::string());
  } else if (tensor.size() > 0) {
    std::memset(tensor.bytes().data(), 0, tensor.bytes().size());
  }
}

AroundAxis::AroundAxis(const Shape& shape, int64_t axis) {
  axis = normalize_axis(axis, std::ssize(shape));
  outer = element_count(shape, 0, axis);
  size = shape[axis];
  inner = element_count(shape, axis + 1, std::ssize(shape));
}

}  // namespace thaw::ops
