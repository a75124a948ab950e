#include "tools/tables/columns.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <map>

#include "tools/tables/elements.h"
#include "tools/tables/placement.h"
#include "tools/text.h"

namespace thaw::tools {
namespace {

using Rows = std::deque<io::CsvRow>;
using Places = std::vector<size_t>;

/// A header is looked for among so many rows.
constexpr size_t kMostTitles = 20;

/// "Monthly Income", "monthly-income" and "monthly_income" are alike, as are "x[0]" and "x_0".
std::string simplified(std::string_view name) {
  std::string simple;
  for (const unsigned char letter : name) {
    if (letter >= 0x80 || std::isalnum(letter) != 0) {
      simple += static_cast<char>(letter < 0x80 ? std::tolower(letter) : letter);
    } else if (!simple.empty() && !simple.ends_with('_')) {
      simple += '_';
    }
  }
  if (simple.ends_with('_')) simple.pop_back();
  return simple;
}

/// A row that may be the header.
class Headings {
 public:
  explicit Headings(const io::CsvRow& row) {
    for (size_t i = 0; i < row.cells.size(); ++i) {
      if (row.cells[i].empty()) continue;
      exact_[row.cells[i]].push_back(i);
      alike_[simplified(row.cells[i])].push_back(i);
    }
  }

  /// The column of this name, or else those numbered after it, from 0 or from 1.
  Places find(std::string name) const {
    if (name.ends_with(":0")) name.resize(name.size() - 2);
    if (const auto column = one(name)) return {*column};
    Places columns;
    for (size_t number = one(name + "_0") ? 0 : 1; const auto column = one(text("{}_{}", name, number)); ++number)
      columns.push_back(*column);
    return columns;
  }

 private:
  std::optional<size_t> one(const std::string& name) const {
    const bool is_exact = exact_.contains(name);
    const std::map<std::string, Places>& headings = is_exact ? exact_ : alike_;
    const auto found = headings.find(is_exact ? name : simplified(name));
    if (found == headings.end()) return std::nullopt;
    const Places& places = found->second;
    if (places.size() > 1) fail("columns {} and {} are both named '{}'", places[0] + 1, places[1] + 1, name);
    return places[0];
  }

  std::map<std::string, Places> exact_;
  std::map<std::string, Places> alike_;
};

std::string list_cells(const io::CsvRow& row) {
  constexpr size_t kCellsShown = 12;
  std::vector<std::string> items;
  for (size_t i = 0; i < std::min(row.filled(), kCellsShown); ++i) items.push_back(quoted_cell(row.cells[i]));
  return join(items, ", ") + (row.filled() > kCellsShown ? ", ..." : "");
}

size_t count_numbers(const io::CsvRow& row) { return std::ranges::count_if(row.cells, looks_like_number); }

Columns below_header(const Rows& rows, size_t header) {
  Columns columns{.rows_before = header + 1, .header = rows[header].cells, .count = rows[header].filled()};
  columns.header.resize(columns.count);
  for (size_t i = 0; i < header; ++i) {
    require(count_numbers(rows[i]) < columns.count, "row {} has numbers, but stands above the header in row {}",
            rows[i].number, rows[header].number);
  }
  return columns;
}

/// The row that has the most of some names.
struct Match {
  size_t row = 0;
  std::vector<Places> places;
  std::vector<std::string> missing;
};

Match match_names(const Rows& rows, const std::vector<std::string>& names) {
  Match best;
  for (size_t i = 0; i < std::min(rows.size(), kMostTitles) && (i == 0 || !best.missing.empty()); ++i) {
    const Headings headings(rows[i]);
    Match match{i};
    for (const std::string& name : names) {
      if (match.places.emplace_back(headings.find(name)).empty()) match.missing.push_back("'" + name + "'");
    }
    if (i == 0 || match.missing.size() < best.missing.size()) best = std::move(match);
  }
  return best;
}

Columns by_names(const Rows& rows, const Match& match, std::string_view advice) {
  require(match.missing.empty(), "no column is named {}. Row {} has {}.{}", join(match.missing, " or "),
          rows[match.row].number, list_cells(rows[match.row]), advice);
  Columns columns = below_header(rows, match.row);
  columns.of_input = match.places;
  return columns;
}

Columns by_choice(const Rows& rows, const std::vector<TensorInfo>& inputs, const std::vector<std::string>& chosen) {
  Columns columns = by_names(rows, match_names(rows, chosen), "");
  Places all;
  for (const Places& places : columns.of_input) all.insert(all.end(), places.begin(), places.end());
  columns.of_input.clear();
  auto next = all.begin();
  for (const TensorInfo& input : inputs) {
    const Ints counts = fitting_columns(input);
    const int64_t left = all.end() - next;
    const int64_t count = &input == &inputs.back() ? left : counts.empty() ? 1 : counts[0];
    require(count > 0 && count <= left, "--columns leaves too few columns for input '{}' ({})", input.name,
            type_text(input));
    columns.of_input.emplace_back(next, next + count);
    next += count;
  }
  return columns;
}

size_t usual_length(const Rows& rows) {
  std::map<size_t, size_t, std::greater<>> counts;
  for (const io::CsvRow& row : rows) ++counts[row.filled()];
  return std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first;
}

bool is_whole_numbers(const io::CsvRow& row) {
  return std::ranges::all_of(
      row.cells, [](const std::string& cell) { return cell.find_first_not_of("-0123456789") == std::string::npos; });
}

/// pandas heads the columns that have no names with 0, 1, 2.
void refuse_numbered_header(const Rows& rows, size_t first) {
  const io::CsvRow& row = rows[first];
  const size_t start = row.cells[0].empty() ? 1 : 0;
  for (size_t i = start; i < row.filled(); ++i) {
    if (row.cells[i] != std::to_string(i - start)) return;
  }
  constexpr size_t kNoCoincidence = 8;
  const bool differs = first + 1 < rows.size() && !is_whole_numbers(rows[first + 1]);
  require(row.filled() < kNoCoincidence && (!differs || row.filled() <= 1),
          "row {} counts 0, 1, ..., so it may be a header or data. Delete it, or put a header of words above it.",
          row.number);
}

/// For a table of numbers. Its header is the first row of words alone that is as long as the others.
Columns in_order(const Rows& rows, char delimiter) {
  const size_t length = usual_length(rows);
  for (size_t i = 0; i < std::min(rows.size(), kMostTitles); ++i) {
    const size_t numbers = count_numbers(rows[i]);
    if (numbers >= length) break;
    const bool heads_more = i + 1 < rows.size() && rows[i + 1].filled() > length && count_numbers(rows[i + 1]) == 0;
    if (numbers == 0 && rows[i].filled() >= length && !heads_more) return below_header(rows, i);
  }
  size_t first = 0;
  while (first < rows.size() && count_numbers(rows[first]) == 0) ++first;
  require(first < rows.size(), "there are no numbers in it");
  refuse_numbered_header(rows, first);
  require(
      first == 0 || length != 2 || delimiter != ',' || !std::all_of(rows.begin() + first, rows.end(), is_whole_numbers),
      "row {} has one heading over two columns, which may be one with decimal commas. Write decimal points, or "
      "head both columns.",
      first == 0 ? 0 : rows[first - 1].number);
  return {.rows_before = first, .count = length};
}

bool names_rows(const std::string& heading) {
  const std::string name = simplified(heading);
  return name.empty() || name == "id" || name == "index" || name == "unnamed_0";
}

Columns all_for(const io::CsvReader& table, const TensorInfo& input) {
  const Rows& rows = table.ahead();
  require(input.dtype != DType::String,
          "no column is named '{}', as the input is. Row {} has {}. Choose one with --columns NAME, or use --lines if "
          "each line is an example.",
          input.name, rows[0].number, list_cells(rows[0]));
  Columns columns = in_order(rows, table.delimiter());
  const Ints all = iota(columns.count);
  columns.of_input = {Places(all.begin(), all.end())};
  // A column too many would not be noticed where any number of them fits.
  require(columns.header.empty() || !names_rows(columns.header[0]) || !place(input, columns.count),
          "{} looks like the rows' ids, and would be fed as data. Delete it, or choose the columns with --columns A,B.",
          columns.describe(0));
  if (columns.header.size() > 1) {
    columns.note = text("the model names no columns, so they are fed in the file's order: {}. --columns sets another.",
                        list_cells(rows[columns.rows_before - 1]));
  }
  return columns;
}

}  // namespace

std::string Columns::describe(size_t column) const {
  const bool has_name = column < header.size() && !header[column].empty();
  return text("column {}{}", column + 1, has_name ? " (" + quoted_cell(header[column]) + ")" : "");
}

Columns find_columns(const io::CsvReader& table, const std::vector<TensorInfo>& inputs,
                     const std::vector<std::string>& chosen) {
  const Rows& rows = table.ahead();
  require(!rows.empty(), "there are no rows in it");
  if (!chosen.empty()) return by_choice(rows, inputs, chosen);

  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const TensorInfo& input : inputs) names.push_back(input.name);
  const Match match = match_names(rows, names);
  if (inputs.size() > 1)
    return by_names(rows, match, " Name the columns as the inputs, or choose them in order with --columns A,B.");
  const bool is_named =
      match.missing.empty() && (inputs[0].dtype == DType::String ||
                                std::ranges::count(fitting_columns(inputs[0]), std::ssize(match.places[0])) > 0);
  return is_named ? by_names(rows, match, "") : all_for(table, inputs[0]);
}

}  // namespace thaw::tools
