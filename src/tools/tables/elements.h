#pragma once

// Cells of text to the elements of a tensor.

#include <string>
#include <string_view>
#include <vector>

#include "core/tensor.h"

namespace thaw::tools {

enum class CellKind : std::uint8_t {
  /// With a decimal point or a decimal comma.
  Number,
  /// Empty, or as "N/A".
  Missing,
  /// As "1,234.5" and "12%".
  Formatted,
  /// As "24h" and "0_x": a heading, or a number with a unit.
  MostlyDigits,
  Word,
};

CellKind cell_kind(std::string_view cell);

/// Whether a cell is a number or may be meant as one, as "1.2.3" and "N/A" may.
bool looks_like_number(std::string_view cell);

/// Whether a table's numbers have decimal points or decimal commas.
class DecimalMark {
 public:
  /// The table's delimiter tells whether 1.234 could be over a thousand.
  explicit DecimalMark(char delimiter) : points_may_group_(delimiter == ';') {}

  /// The first number that can be read in only one way settles it.
  void learn_from(std::string_view cell);
  /// Gives the cell a point. Refuses the other mark, and one that may also part thousands.
  void normalize(std::string& cell);

 private:
  bool points_may_group_;
  char mark_ = 0;
  std::string example_;
};

/// Collects the elements of a tensor, and refuses those that its dtype cannot hold.
class Elements {
 public:
  explicit Elements(DType dtype);

  /// Any text for strings. Otherwise a number with a decimal point, true or false.
  void add(std::string_view cell);
  int64_t size() const { return std::ssize(strings_) + std::ssize(floats_) + std::ssize(integers_); }
  /// Leaves none behind.
  Tensor take(Shape shape);

 private:
  void add_float(std::string_view cell);
  void add_integer(std::string_view cell);

  DType dtype_;
  std::vector<std::string> strings_;
  std::vector<double> floats_;
  std::vector<int64_t> integers_;
};

/// In quotes, and cut short, for a message.
std::string quoted_cell(std::string_view cell);

}  // namespace thaw::tools
