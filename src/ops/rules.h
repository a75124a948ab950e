#pragma once

#include <optional>

#include "graph/op.h"

// What many shape rules share.
namespace thaw::ops {

/// NumPy's broadcasting. Refuses sizes that cannot fit.
std::optional<Dims> broadcast(const std::optional<Dims>& a, const std::optional<Dims>& b);

/// The better known of two sizes. Refuses them, naming `what` they count, if they differ.
Dim agreed(const Dim& a, const Dim& b, std::string_view what);

void require_same_dtype(const Type& a, const Type& b);
void require_rank_at_least(const Type& type, int64_t rank);

/// A type of the same rank and dtype whose sizes are all unknown.
Type with_unknown_sizes(const Type& type);

/// True at each listed axis. They may be negative or repeated.
std::vector<bool> axis_mask(const Ints& axes, int64_t rank);

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Items [begin, end), where a negative or absent end counts from the last.
template <class T>
std::vector<T> part(const std::vector<T>& items, int64_t begin, std::optional<int64_t> end = std::nullopt) {
  return {items.begin() + begin, !end ? items.end() : (*end < 0 ? items.end() : items.begin()) + *end};
}

}  // namespace thaw::ops
