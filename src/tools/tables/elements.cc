#include "tools/tables/elements.h"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>
#include <utility>

#include "core/spending.h"

namespace thaw::tools {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_word(std::string_view cell, std::string_view word) {
  return cell.size() == word.size() && strncasecmp(cell.data(), word.data(), word.size()) == 0;
}

template <class T>
std::optional<T> parse(std::string_view cell) {
  if (is_word(cell, "true")) return 1;
  if (is_word(cell, "false")) return 0;
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  T number{};
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
  if (end != cell.data() + cell.size()) return std::nullopt;
  if constexpr (std::is_floating_point_v<T>) {
    // Only strtod tells whether it rounds to zero or to infinity.
    if (error == std::errc::result_out_of_range) return std::strtod(std::string(cell).c_str(), nullptr);
  }
  return error == std::errc() ? std::optional(number) : std::nullopt;
}

double parse_or_refuse(std::string_view cell) {
  if (const std::optional<double> number = parse<double>(cell)) return *number;
  require(!cell.empty(), "the cell is empty, and a number is needed");
  fail("{} is not a number", quoted_cell(cell));
}

/// The point or the comma of a number that has one.
char mark_of(std::string_view cell) {
  const size_t at = cell.find_first_of(".,");
  if (at == std::string_view::npos) return 0;
  std::string with_point(cell);
  with_point[at] = '.';
  return parse<double>(with_point) ? cell[at] : 0;
}

/// As in 1,234 and 12.500, but not 0.125.
bool may_part_thousands(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const size_t at = cell.find_first_of(".,");
  return at >= 1 && at <= 3 && cell.size() == at + 4 && cell[0] != '0' &&
         std::ranges::all_of(cell.substr(at + 1), is_digit);
}

/// The least magnitude that rounds to infinity.
double overflow_of(DType dtype) {
  switch (dtype) {
    case DType::Float16: return 65520;
    case DType::BFloat16: return 0x1.FFp127;
    case DType::Float32:
    case DType::Complex64: return 0x1.FFFFFFp127;
    default: return std::numeric_limits<double>::infinity();
  }
}

bool holds(DType dtype, int64_t number) {
  if (dtype == DType::Bool) return number == 0 || number == 1;
  bool is_in_range = false;
  dispatch(kIntegers, dtype, [&]<class T>() { is_in_range = std::in_range<T>(number); });
  return is_in_range;
}

}  // namespace

std::string quoted_cell(std::string_view cell) {
  constexpr size_t kLettersShown = 40;
  return text("'{}{}'", cell.substr(0, kLettersShown), cell.size() > kLettersShown ? "..." : "");
}

CellKind cell_kind(std::string_view cell) {
  if (parse<double>(cell) || mark_of(cell) != 0) return CellKind::Number;
  for (const std::string_view missing : {"", "na", "n/a", "#n/a", "null", "none", "?", "-"}) {
    if (is_word(cell, missing)) return CellKind::Missing;
  }
  const auto digits = static_cast<size_t>(std::ranges::count_if(cell, is_digit));
  const size_t first = cell.find_first_not_of("+-.,($'");
  if (first == std::string_view::npos || !is_digit(cell[first]) || 2 * digits < cell.size() - first - 1)
    return CellKind::Word;
  return cell.find_first_not_of("0123456789.,' %)", first) == std::string_view::npos ? CellKind::Formatted
                                                                                     : CellKind::MostlyDigits;
}

bool looks_like_number(std::string_view cell) { return !cell.empty() && cell_kind(cell) != CellKind::Word; }

void DecimalMark::learn_from(std::string_view cell) {
  if (mark_ != 0) return;
  const char mark = mark_of(cell);
  if (mark == 0 || may_part_thousands(cell)) return;
  mark_ = mark;
  example_ = quoted_cell(cell);
}

void DecimalMark::normalize(std::string& cell) {
  if (mark_ == '.' && cell.find(',') == std::string::npos) return;
  learn_from(cell);
  const char mark = mark_of(cell);
  if (mark == 0) {
    const auto marks = std::ranges::count(cell, ',') + std::ranges::count(cell, '.');
    require(marks < 2 || !looks_like_number(cell), "{} is not a number. Write it without thousands separators.",
            quoted_cell(cell));
    return;
  }
  if (mark_ == 0) {
    require(mark == '.' && !points_may_group_,
            "{} may have a decimal mark or a thousands separator. Save the table with commas between cells, decimal "
            "points and no thousands separators.",
            quoted_cell(cell));
  } else if (mark != mark_) {
    fail("{} and {} differ in their decimal mark. Use one kind, and no thousands separators.", quoted_cell(cell),
         example_);
  }
  std::ranges::replace(cell, ',', '.');
}

Elements::Elements(DType dtype) : dtype_(dtype) {}

void Elements::add(std::string_view cell) {
  constexpr int64_t kCheckEvery = 1 << 16;
  if (size() % kCheckEvery == kCheckEvery - 1) require_room(size() * sizeof(double));
  if (dtype_ == DType::String) {
    strings_.emplace_back(cell);
  } else if (is_integer(dtype_) || dtype_ == DType::Bool) {
    add_integer(cell);
  } else {
    add_float(cell);
  }
}

void Elements::add_float(std::string_view cell) {
  const double number = parse_or_refuse(cell);
  if (std::abs(number) >= overflow_of(dtype_) && std::ranges::any_of(cell, is_digit))
    fail("{} is too large for {}", quoted_cell(cell), dtype_);
  floats_.push_back(number);
}

void Elements::add_integer(std::string_view cell) {
  if (const auto bits = dtype_ == DType::UInt64 ? parse<std::uint64_t>(cell) : std::nullopt)
    return integers_.push_back(static_cast<int64_t>(*bits));
  std::optional<int64_t> number = parse<int64_t>(cell);
  if (!number) {
    const double real = parse_or_refuse(cell);
    require(real == std::trunc(real), "{} is not a whole number, which {} needs", quoted_cell(cell), dtype_);
    require(std::abs(real) < 0x1p53, "{} does not fit {} exactly", quoted_cell(cell), dtype_);
    number = static_cast<int64_t>(real);
    // A spreadsheet saves a long id as 1.23457E+11.
    const auto digits = std::ranges::count_if(cell.substr(0, cell.find_first_of("eE")), is_digit);
    require(std::abs(real) < 1e9 || std::abs(real) < std::pow(10.0, digits),
            "{} has lost its last digits. Save the column as whole numbers.", quoted_cell(cell));
  }
  if (!holds(dtype_, *number)) fail("{} does not fit {}", quoted_cell(cell), dtype_);
  integers_.push_back(*number);
}

Tensor Elements::take(Shape shape) {
  if (dtype_ == DType::String) return {std::move(shape), std::exchange(strings_, {})};
  if (!integers_.empty()) return converted(Tensor(std::move(shape), std::exchange(integers_, {})), dtype_);
  return converted(Tensor(std::move(shape), std::exchange(floats_, {})), dtype_);
}

}  // namespace thaw::tools
