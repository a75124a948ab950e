#include "ops/substrings.h"

#include "ops/rules.h"
#include "ops/strided.h"
#include "ops/string_kernels.h"

namespace thaw::ops {
namespace {

/// Removes up to `count` characters from the front, and returns how many are still to go.
int64_t drop_first(std::string_view& text, int64_t count) {
  for (; count > 0 && !text.empty(); --count) {
    text.remove_prefix(1);
    while (!text.empty() && is_continuation(text.front())) text.remove_prefix(1);
  }
  return count;
}

/// Likewise from the back.
int64_t drop_last(std::string_view& text, int64_t count) {
  for (; count > 0 && !text.empty(); --count) {
    while (text.size() > 1 && is_continuation(text.back())) text.remove_suffix(1);
    text.remove_suffix(1);
  }
  return count;
}

/// Absent where the position lies outside the text.
std::optional<std::string_view> characters_at(std::string_view text, int64_t position, int64_t length) {
  if (position >= 0) {
    if (drop_first(text, position) > 0) return std::nullopt;
    std::string_view after = text;
    drop_first(after, length);
    return text.substr(0, text.size() - after.size());
  }
  if (length < 0 || position < -std::ssize(text)) return std::nullopt;
  const int64_t count = std::min(length, -position);
  if (drop_last(text, -position - count) > 0) return std::nullopt;
  std::string_view before = text;
  if (drop_last(before, count) > 0) return std::nullopt;
  return text.substr(before.size());
}

/// A negative length takes all the rest.
std::optional<std::string_view> bytes_at(std::string_view text, int64_t position, int64_t length) {
  const int64_t start = position < 0 ? position + std::ssize(text) : position;
  if (start < 0 || start > std::ssize(text)) return std::nullopt;
  return text.substr(start, length);
}

void append_text(std::string& joined, std::string_view separator, std::string_view text) {
  count_text(separator.size() + text.size());
  joined.append(separator).append(text);
}

}  // namespace

OutputTypes Substring::infer(const Operands& in) {
  return {{DType::String, broadcast(in[0].dims, broadcast(in[1].dims, in[2].dims))}};
}

void Substring::evaluate(Inputs in, Outputs out) const {
  const Shape& shape = out[0].shape();
  const Ints positions = to_ints(in[1]);
  const Ints lengths = to_ints(in[2]);
  const auto layout = [&](size_t input) { return broadcast_layout(in[input].shape(), shape); };
  auto* result = out[0].data<std::string>();
  for (RowWalk rows(shape, {layout(0), layout(1), layout(2)}); !rows.done(); rows.next()) {
    for (int64_t i = 0; i < rows.length(); ++i) {
      const auto index = [&](size_t input) { return rows.offset(input) + i * rows.step(input); };
      const std::string& whole = in[0].data<std::string>()[index(0)];
      const int64_t position = positions[index(1)];
      const auto found = (counts_characters ? characters_at : bytes_at)(whole, position, lengths[index(2)]);
      require(found.has_value(), "the position {} lies outside a string of {} bytes", position, whole.size());
      count_work(counts_characters ? std::ssize(whole) : 1);
      count_text(found->size());
      *result++ = *found;
    }
  }
}

void ResizeStrings::evaluate(Inputs in, Outputs out) {
  const int64_t length = to_int(in[1]);
  require(length > 0, "the length must be positive, not {}", length);
  require_room(length);
  map_strings<std::string>(in, out, [&](const std::string& text) {
    std::string resized = text.substr(0, length);
    resized.resize(length);
    return resized;
  });
}

OutputTypes JoinAxes::infer(const Operands& in) const {
  const std::optional<Ints> axes = in.ints(1);
  if (!in[0].dims || !axes) return {{DType::String, keep_dims ? with_unknown_sizes(in[0]).dims : std::nullopt}};
  const std::vector<bool> is_joined = axis_mask(*axes, in[0].rank());
  require(std::ranges::count(is_joined, true) == std::ssize(*axes), "the axes {} repeat one", *axes);
  Dims dims;
  for (int64_t axis = 0; axis < in[0].rank(); ++axis) {
    if (!is_joined[axis] || keep_dims) dims.push_back(is_joined[axis] ? Dim(1) : in[0].dim(axis));
  }
  return {{DType::String, dims}};
}

void JoinAxes::evaluate(Inputs in, Outputs out) const {
  const std::span<std::string> results = out[0].values<std::string>();
  std::ranges::fill(results, "");
  if (in[0].size() == 0) return;

  // The axes that stay come first, so that each result's strings follow each other.
  const Ints axes = to_ints(in[1]);
  const std::vector<bool> is_joined = axis_mask(axes, in[0].rank());
  Ints order = iota(in[0].rank());
  std::erase_if(order, [&](int64_t axis) { return is_joined[axis]; });
  const auto staying = std::ssize(order);
  for (const int64_t axis : axes) order.insert(order.begin() + staying, normalize_axis(axis, in[0].rank()));
  const Ints strides = strides_of(in[0].shape());
  Shape shape;
  Layout layout;
  for (const int64_t axis : order) {
    shape.push_back(in[0].shape()[axis]);
    layout.strides.push_back(strides[axis]);
  }

  const int64_t each = in[0].size() / out[0].size();
  int64_t done = 0;
  for (RowWalk rows(shape, {layout}); !rows.done(); rows.next()) {
    for (int64_t i = 0; i < rows.length(); ++i, ++done) {
      append_text(results[done / each], done % each == 0 ? std::string_view() : separator,
                  in[0].data<std::string>()[rows.offset(0) + i * rows.step(0)]);
    }
  }
}

OutputTypes JoinSegments::infer(const Operands& in) {
  const std::optional<int64_t> count = in.integer(2);
  require(count.value_or(0) >= 0, "the number of segments is negative");
  if (!in[0].dims || !in[1].dims) return {{DType::String}};
  require_rank_at_least(in[0], in[1].rank());
  for (int64_t axis = 0; axis < in[1].rank(); ++axis) agreed(in[0].dim(axis), in[1].dim(axis), "segment ids");
  return {{DType::String, joined(Dims{count ? Dim(*count) : Dim::unknown()}, part(*in[0].dims, in[1].rank()))}};
}

void JoinSegments::evaluate(Inputs in, Outputs out) const {
  const std::span<std::string> results = out[0].values<std::string>();
  std::ranges::fill(results, "");
  const int64_t count = out[0].shape()[0];
  const int64_t width = out[0].size() / count;
  const auto* next = in[0].data<std::string>();
  for (const int64_t id : to_ints(in[1])) {
    require(id >= 0 && id < count, "the segment id {} is not in [0, {})", id, count);
    for (std::string& result : results.subspan(id * width, width))
      append_text(result, result.empty() ? std::string_view() : separator, *next++);
  }
}

}  // namespace thaw::ops
