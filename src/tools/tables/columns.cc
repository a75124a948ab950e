#include "tools/tables/columns.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "tools/tables/elements.h"
#include "tools/tables/header.h"
#include "tools/tables/placement.h"
#include "tools/text.h"

namespace thaw::tools {
namespace {

using Places = std::vector<size_t>;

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

bool is_number(const std::string& name) { return cell_kind(name) == CellKind::Number; }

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
    // "1" is like neither "-1" nor "1.0".
    if (is_number(name) && !exact_.contains(name)) return {};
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

Columns below_header(const Rows& rows, size_t header) {
  Columns columns{.rows_before = header + 1, .header = rows[header].cells, .count = rows[header].filled()};
  columns.header.resize(columns.count);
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
  require(match.missing.empty(), "no column is named {}. {}{}", join(match.missing, " or "),
          describe_row(rows[match.row]), advice);
  Columns columns = below_header(rows, match.row);
  columns.of_input = match.places;
  return columns;
}

/// Whether a heading is the input's name, with or without a number after it.
bool is_named_as(const std::string& heading, const TensorInfo& input) {
  return !Headings({.cells = {heading}}).find(input.name).empty() ||
         simplified(heading.substr(0, heading.find_last_not_of("0123456789]") + 1)) == simplified(input.name);
}

void refuse_crossed(const Columns& columns, const std::vector<TensorInfo>& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (const size_t column : columns.of_input[i]) {
      const auto owns = [&](const TensorInfo& input) { return is_named_as(columns.header[column], input); };
      const auto owner = std::ranges::find_if(inputs, owns);
      if (owner == inputs.end() || owns(inputs[i]) ||
          std::ranges::count(columns.of_input[owner - inputs.begin()], column) > 0)
        continue;
      fail(
          "--columns gives {} to input '{}', but it is named as input '{}'. List the columns in the order of the "
          "inputs, or rename it.",
          columns.describe(column), inputs[i].name, owner->name);
    }
  }
}

Columns by_choice(const Rows& rows, const std::vector<TensorInfo>& inputs, const std::vector<std::string>& chosen) {
  const Match match = match_names(rows, chosen);
  const bool are_numbers = std::ranges::all_of(chosen, is_number);
  require(!are_numbers || (match.missing.empty() && match.row == 0 && has_ordered_numbers(rows[0])),
          "--columns takes headings and not positions, and the first row is no header with these numbers. {} Put a "
          "header of words "
          "above the data.",
          describe_row(rows[0]));
  Columns columns = by_names(rows, match, "");
  if (are_numbers)
    columns.note =
        text("row {} is taken for the header, since --columns takes headings and not positions.", rows[0].number);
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
  refuse_crossed(columns, inputs);
  return columns;
}

bool names_rows(const std::string& heading) {
  const std::string name = simplified(heading);
  return name.empty() || name == "id" || name == "index" || name == "unnamed_0";
}

Columns all_for(const io::CsvReader& table, const TensorInfo& input) {
  const Rows& rows = table.ahead();
  require(input.dtype != DType::String,
          "no column is named '{}', as the input is. {} Choose one with --columns NAME, or use --lines if each line "
          "is an example.",
          input.name, describe_row(rows[0]));
  const DataStart start = find_numbers(rows, table.delimiter());
  Columns columns = start.has_header ? below_header(rows, start.row - 1)
                                     : Columns{.rows_before = start.row, .count = start.length, .note = start.note};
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

Columns choose_columns(const io::CsvReader& table, const std::vector<TensorInfo>& inputs,
                       const std::vector<std::string>& chosen) {
  const Rows& rows = table.ahead();
  if (!chosen.empty()) return by_choice(rows, inputs, chosen);

  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const TensorInfo& input : inputs) names.push_back(input.name);
  const Match match = match_names(rows, names);
  if (inputs.size() > 1)
    return by_names(rows, match, " Name the columns as the inputs, or choose them in order with --columns A,B.");
  const TensorInfo& input = inputs[0];
  const bool has_text = input.dtype == DType::String;
  if (!match.missing.empty() || (!has_text && !place(input, std::ssize(match.places[0])))) return all_for(table, input);
  Columns columns = by_names(rows, match, "");
  // "x" may stand beside its answer, or beside "y" and "z".
  require(has_text || match.places[0].size() > 1 || columns.count == 1 || !fitting_columns(input).empty(),
          "input '{}' is {}, so it could take {} alone or all the columns. Choose with --columns A,B.", input.name,
          type_text(input), columns.describe(match.places[0][0]));
  return columns;
}

/// A title is shorter than the header, or has a word where a number is needed.
bool is_title(const io::CsvRow& row, const Columns& columns, const std::vector<TensorInfo>& inputs) {
  if (row.filled() < columns.count) return true;
  const auto has_word = [&](size_t column) { return cell_kind(row.cells[column]) == CellKind::Word; };
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].dtype != DType::String && std::ranges::any_of(columns.of_input[i], has_word)) return true;
  }
  return false;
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
  Columns columns = choose_columns(table, inputs, chosen);
  for (size_t i = 0; !columns.header.empty() && i + 1 < columns.rows_before; ++i) {
    if (is_title(rows[i], columns, inputs)) continue;
    fail(
        "row {} would be the header, but row {} above it is too long for a title. {} Delete it, or if it is the "
        "header, choose from it with --columns.",
        rows[columns.rows_before - 1].number, rows[i].number, describe_row(rows[i]));
  }
  return columns;
}

}  // namespace thaw::tools
