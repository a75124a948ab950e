#include "tools/tables/header.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <map>

#include "core/error.h"
#include "tools/tables/elements.h"

namespace thaw::tools {
namespace {

size_t count_numbers(const io::CsvRow& row) { return std::ranges::count_if(row.cells, looks_like_number); }

size_t usual_length(const Rows& rows) {
  std::map<size_t, size_t, std::greater<>> counts;
  for (const io::CsvRow& row : rows) ++counts[std::max<size_t>(row.filled(), 1)];
  return std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first;
}

/// "RI,Na" and "1h,24h" are. A lone "5kg" is more likely data.
bool is_headings(const io::CsvRow& row) {
  const auto has = [&](CellKind kind) { return std::ranges::count(row.cells, kind, cell_kind) > 0; };
  return !has(CellKind::Number) && (has(CellKind::Word) || (has(CellKind::MostlyDigits) && row.filled() > 1));
}

bool is_whole_numbers(const io::CsvRow& row) {
  return std::ranges::all_of(
      row.cells, [](const std::string& cell) { return cell.find_first_not_of("-0123456789") == std::string::npos; });
}

/// From each whole number of a row to the next.
std::vector<std::int64_t> steps_of(const io::CsvRow& row) {
  std::vector<std::int64_t> steps;
  std::optional<std::int64_t> last;
  for (const std::string& cell : row.cells) {
    int number = 0;
    const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
    if (error != std::errc() || end != cell.data() + cell.size()) continue;
    if (last) steps.push_back(number - *last);
    last = number;
  }
  return steps;
}

/// pandas heads columns without names with 0, 1, 2, and people with 1, 2, 3 or with years. Returns a note.
std::string check_first_row(const Rows& rows, size_t first) {
  const io::CsvRow& row = rows[first];
  if (first + 1 == rows.size() || row.filled() == 0 || !is_whole_numbers(row)) return "";
  const std::vector<std::int64_t> steps = steps_of(row);
  const bool is_even = !steps.empty() && steps[0] != 0 && std::ranges::count(steps, steps[0]) == std::ssize(steps);
  const bool counts = is_even && (steps.size() > 1 || std::abs(steps[0]) == 1);
  const bool is_from_pandas =
      row.cells[row.cells[0].empty() ? 1 : 0] == "0" && (steps.empty() || (counts && steps[0] == 1));
  const bool differs = !std::all_of(rows.begin() + first + 1, rows.end(), is_whole_numbers);
  require(
      differs ? !counts && !is_from_pandas : !counts || !is_from_pandas || steps.size() == 1,
      "row {} has {}, so it may be a header or data. If it is data, put a header of words above it. If not, delete it.",
      row.number, list_cells(row));
  return counts || is_from_pandas || differs
             ? text("row {} is taken as data. If it is a header, delete it.", row.number)
             : "";
}

/// The row before the data would be dropped as a title.
void refuse_short_header(const Rows& rows, size_t first, size_t length, char delimiter) {
  const io::CsvRow& row = rows[first - 1];
  require(length != 2 || delimiter != ',' || !std::all_of(rows.begin() + first, rows.end(), is_whole_numbers),
          "row {} has one heading over two columns, which may be one with decimal commas or have row names. Write "
          "decimal points, or head both columns.",
          row.number);
  require(row.filled() + 1 != length || row.cells[0].starts_with('#'),
          "row {} is one cell short, as R's header is above row names. Save the table with row.names=FALSE, or head "
          "every column. If the row is a title, delete it.",
          row.number);
}

}  // namespace

DataStart find_numbers(const Rows& rows, char delimiter) {
  const size_t length = usual_length(rows);
  for (size_t i = 0; i < std::min(rows.size(), kMostTitles); ++i) {
    const bool heads_more = i + 1 < rows.size() && rows[i + 1].filled() > length && is_headings(rows[i + 1]);
    if (is_headings(rows[i])) {
      if (rows[i].filled() >= length && !heads_more) return {.row = i + 1, .length = length, .has_header = true};
    } else if (count_numbers(rows[i]) >= length) {
      break;
    }
  }
  size_t first = 0;
  while (first < rows.size() && rows[first].filled() > 0 && count_numbers(rows[first]) == 0) ++first;
  require(first < rows.size(), "there are no numbers in it");
  if (first > 0) refuse_short_header(rows, first, length, delimiter);
  return {.row = first, .length = length, .note = check_first_row(rows, first)};
}

bool has_ordered_numbers(const io::CsvRow& row) {
  const std::vector<std::int64_t> steps = steps_of(row);
  return std::ranges::all_of(steps, [&](std::int64_t step) { return step != 0 && (step > 0) == (steps[0] > 0); });
}

std::string list_cells(const io::CsvRow& row) {
  constexpr size_t kCellsShown = 12;
  std::vector<std::string> items;
  for (size_t i = 0; i < std::min(row.filled(), kCellsShown); ++i) items.push_back(quoted_cell(row.cells[i]));
  return join(items, ", ") + (row.filled() > kCellsShown ? ", ..." : "");
}

std::string describe_row(const io::CsvRow& row) {
  std::string description = text("Row {} has {}.", row.number, row.filled() > 0 ? list_cells(row) : "only empty cells");
  try {
    for (const std::string& cell : row.cells) io::require_utf8(cell);
  } catch (const Error& error) {
    rethrow_if_exhausted(error);
    description += text(" {}", io::kEncodingAdvice);
  }
  return description;
}

}  // namespace thaw::tools
