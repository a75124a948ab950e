#include "ops/slice.h"

#include <algorithm>

#include "ops/rules.h"
#include "ops/strided.h"

namespace thaw::ops {

OutputTypes Slice::infer(const Operands& in) {
  std::optional<Dims> dims = in.elements(2);
  if (!dims) return {with_unknown_sizes(in[0])};
  const Dims whole = in[0].dims_of_rank(std::ssize(*dims));
  const Dims starts = in.elements(1, std::ssize(*dims));
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    Dim& size = (*dims)[axis];
    const Dim rest = whole[axis] - starts[axis];
    if (size == -1) size = rest.as_size();
    if (!size.is_number() && !size.is_nonnegative()) size = Dim::unknown();
    for (const Dim& margin : {starts[axis], size, rest - size}) {
      require(margin.as_size().is_nonnegative(), "cannot take {} elements from {} on, along axis {} of {}", size,
              starts[axis], axis, in[0]);
    }
  }
  return {{in[0].dtype, std::move(dims)}};
}

void Slice::evaluate(Inputs in, Outputs out) {
  const Ints starts = to_ints(in[1]);
  Layout source{strides_of(in[0].shape())};
  for (size_t axis = 0; axis < starts.size(); ++axis) source.offset += starts[axis] * source.strides[axis];
  gather_block(out[0].shape(), in[0], source, out[0]);
}

namespace {

bool has_bit(int64_t mask, size_t bit) { return bit < 63 && ((mask >> bit) & 1) != 0; }

/// An index that may count from the end, held within the axis as seen in the direction of travel.
Dim bounded(const Dim& index, const Dim& size, bool forwards) {
  const Dim lowest = forwards ? 0 : -1;
  if (index.is_nonnegative()) return min(index, size + lowest);
  return index.is_number() ? max(index + size, lowest) : Dim::unknown_integer();
}

StridedSlice::Range span_of(const Dim& size, const std::optional<Dim>& begin, const std::optional<Dim>& end,
                            const Dim& step) {
  if (!step.is_number()) return {Dim::unknown(), step, Dim::unknown()};
  const bool forwards = step.number() > 0;
  const Dim first = forwards ? 0 : size - 1;
  const Dim past_last = forwards ? size : -1;
  const Dim start = begin ? bounded(*begin, size, forwards) : first;
  const Dim stop = end ? bounded(*end, size, forwards) : past_last;
  const Dim distance = begin || end ? max(forwards ? stop - start : start - stop, 0) : size;
  // No axis is longer than this, and a longer step would overflow.
  constexpr int64_t kLongestStep = int64_t{1} << 48;
  const int64_t stride = std::abs(std::clamp(step.number(), -kLongestStep, kLongestStep));
  const Dim count = ceil_div(distance, stride).as_size();
  return {start, count == 1 ? 1 : step, count};
}

StridedSlice::Range element_of(const Dim& size, const Dim& index, const Dim& step) {
  require(!step.is_number() || step.number() > 0, "a single index needs a positive stride");
  if (!index.is_number()) return {index.is_nonnegative() ? index : Dim::unknown(), 1, 1};
  const Dim start = index.number() < 0 ? index + size : index;
  require(!size.is_number() || (start.number() >= 0 && start.number() < size.number()),
          "the index {} is outside an axis of size {}", index, size);
  return {start, 1, 1};
}

}  // namespace

StridedSlice::Resolved StridedSlice::resolve(const Dims& input, const Dims& begin, const Dims& end,
                                             const Dims& strides) const {
  require(ellipsis_mask >= 0 && (ellipsis_mask & (ellipsis_mask - 1)) == 0, "an index has several ellipses");
  size_t indexed = 0;
  for (size_t i = 0; i < begin.size(); ++i) indexed += has_bit(ellipsis_mask | new_axis_mask, i) ? 0 : 1;
  require(indexed <= input.size(), "{} indices are too many for a tensor of rank {}", indexed, input.size());

  Resolved result;
  const auto take_whole = [&](size_t axes) {
    for (; axes > 0; --axes) {
      result.dims.push_back(input[result.ranges.size()]);
      result.ranges.push_back({0, 1, result.dims.back()});
    }
  };
  for (size_t i = 0; i < begin.size(); ++i) {
    if (has_bit(ellipsis_mask, i)) {
      take_whole(input.size() - indexed);
    } else if (has_bit(new_axis_mask, i)) {
      result.dims.emplace_back(1);
    } else if (has_bit(shrink_mask, i)) {
      result.ranges.push_back(element_of(input[result.ranges.size()], begin[i], strides[i]));
    } else {
      require(strides[i] != 0, "a stride is zero");
      result.ranges.push_back(span_of(input[result.ranges.size()],
                                      has_bit(begin_mask, i) ? std::nullopt : std::optional(begin[i]),
                                      has_bit(end_mask, i) ? std::nullopt : std::optional(end[i]), strides[i]));
      result.dims.push_back(result.ranges.back().count);
    }
  }
  take_whole(input.size() - result.ranges.size());
  return result;
}

OutputTypes StridedSlice::infer(const Operands& in) const {
  const std::optional<Dims> strides = in.elements(3);
  if (!strides || !in[0].has_rank()) return {{in[0].dtype}};
  const int64_t count = std::ssize(*strides);
  return {{in[0].dtype, resolve(*in[0].dims, in.elements(1, count), in.elements(2, count), *strides).dims}};
}

void StridedSlice::evaluate(Inputs in, Outputs out) const {
  const auto vector = [&](size_t i) { return to_dims(to_ints(in[i])); };
  const std::vector<Range> ranges = resolve(to_dims(in[0].shape()), vector(1), vector(2), vector(3)).ranges;
  Layout source{strides_of(in[0].shape())};
  Shape block;
  for (size_t axis = 0; axis < ranges.size(); ++axis) {
    source.offset += ranges[axis].start.number() * source.strides[axis];
    source.strides[axis] *= ranges[axis].step.number();
    block.push_back(ranges[axis].count.number());
  }
  gather_block(block, in[0], source, out[0]);
}

}  // namespace thaw::ops
