#pragma once

#include <cstdint>
#include <optional>

#include "thaw/model.h"

namespace thaw::tools {

/// How the rows of a table fill an input.
struct Placement {
  static constexpr std::int64_t kAny = -1;

  /// One example's shape. Its first size is kAny for a series of any length.
  Shape example;
  /// How many rows make one example. With kAny all of them do.
  std::int64_t rows = 1;
  /// How many examples the input takes at once.
  std::int64_t batch = kAny;
  bool has_batch_axis = true;

  /// The input's shape for so many examples, which have so many rows in all.
  Shape shape(std::int64_t examples, std::int64_t row_count) const;
};

/// Absent where rows of so many columns do not fit.
std::optional<Placement> place(const TensorInfo& input, std::int64_t columns);

/// The numbers of columns that fit, the likeliest first. Empty where any number does, or none.
std::vector<std::int64_t> fitting_columns(const TensorInfo& input);

}  // namespace thaw::tools
