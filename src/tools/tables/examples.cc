#include "tools/tables/examples.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <limits>

#include "tools/text.h"

namespace thaw::tools {
namespace {

io::CsvKind kind_for(const std::vector<TensorInfo>& inputs, const TableOptions& options) {
  const bool has_text = std::ranges::count(inputs, DType::String, &TensorInfo::dtype) > 0;
  if (!options.lines) return has_text ? io::CsvKind::Table : io::CsvKind::Numbers;
  require(inputs.size() == 1 && has_text, "--lines is for a model with one input, of strings");
  return io::CsvKind::Lines;
}

[[noreturn]] void refuse_columns(const TensorInfo& input, const Columns& columns, const std::vector<size_t>& given) {
  const Ints fitting = fitting_columns(input);
  const int64_t count = std::ssize(given);
  std::string advice = "Choose the columns with --columns A,B.";
  if (given.size() == columns.count && std::ranges::count(fitting, count - 1) > 0) {
    advice =
        text("If {} is an id, or {} the answer, delete it or name the others with --columns A,B.{}",
             columns.describe(0), columns.describe(count - 1), count == 2 ? " Write decimal commas as points." : "");
  }
  if (fitting.empty() || (input.shape->size() > 1 && std::count(input.shape->begin() + 1, input.shape->end(), -1) > 0))
    advice += text(" If a row is a whole example, give its sizes with --shape {}=SIZES.", input.name);
  fail("input '{}' is {}{}, but the table has {} for it. {}", input.name, type_text(input),
       fitting.empty() ? "" : text(" and takes {} columns", join(fitting, " or ")), count, advice);
}

/// A spreadsheet's last row says so in its first column, which would go unseen if that is not fed.
bool is_total(const io::CsvRow& row, const Columns& columns) {
  const auto is_label = [&](const char* word) { return strcasecmp(row.cells[0].c_str(), word) == 0; };
  const auto has_first = [](const std::vector<size_t>& fed) { return std::ranges::count(fed, 0) > 0; };
  return std::ranges::any_of(std::array{"total", "totals", "grand total", "subtotal", "sum"}, is_label) &&
         std::ranges::none_of(columns.of_input, has_first);
}

}  // namespace

ExampleReader::ExampleReader(std::FILE* stream, std::vector<TensorInfo> inputs, const TableOptions& options)
    : inputs_(std::move(inputs)),
      table_(stream, kind_for(inputs_, options)),
      columns_(options.lines ? Columns{.count = 1, .of_input = {{0}}} : find_columns(table_, inputs_, options.columns)),
      mark_(table_.delimiter()) {
  for (size_t i = 0; i < columns_.rows_before; ++i) table_.next();
  place_columns();
  learn_decimal_mark();
}

void ExampleReader::place_columns() {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const std::optional<Placement> placement = place(inputs_[i], std::ssize(columns_.of_input[i]));
    if (!placement) refuse_columns(inputs_[i], columns_, columns_.of_input[i]);
    placements_.push_back(*placement);
    elements_.emplace_back(inputs_[i].dtype);
    require(
        placement->rows == placements_[0].rows,
        "an example of input '{}' and one of '{}' differ in their number of rows. Give each input a file of its own.",
        inputs_[0].name, inputs_[i].name);
  }
}

void ExampleReader::learn_decimal_mark() {
  for (const io::CsvRow& row : table_.ahead()) {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      for (const size_t column : columns_.of_input[i]) {
        if (inputs_[i].dtype != DType::String && column < row.cells.size()) mark_.learn_from(row.cells[column]);
      }
    }
  }
}

std::optional<int64_t> ExampleReader::fixed_batch() const {
  const auto fixed = std::ranges::max_element(placements_, {}, &Placement::batch);
  return fixed->batch == Placement::kAny ? std::nullopt : std::optional(fixed->batch);
}

void ExampleReader::add(io::CsvRow& row) {
  require(row.cells.size() >= columns_.count, "row {} has {} cells, but the table has {} columns", row.number,
          row.cells.size(), columns_.count);
  require(row.filled() <= columns_.count,
          "row {} has {} cells, but the table has {} columns. Put cells that hold the delimiter in quotes{}, and head "
          "every column.",
          row.number, row.filled(), columns_.count,
          table_.delimiter() == ',' ? ", write decimal commas as points" : "");
  row.cells.resize(columns_.count);
  require(columns_.count < 2 || row.cells != columns_.header, "row {} repeats the header", row.number);
  require(!is_total(row, columns_), "row {} holds totals, and is no example. Delete it.", row.number);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    for (const size_t column : columns_.of_input[i]) {
      try {
        std::string cell = row.cells[column];
        io::require_utf8(cell);
        if (inputs_[i].dtype != DType::String) mark_.normalize(cell);
        elements_[i].add(cell);
      } catch (Error& error) {
        rethrow_as(error, text("row {}, {}: {}", row.number, columns_.describe(column), error.what()));
      }
    }
  }
}

Batch ExampleReader::next(int64_t examples) {
  const int64_t rows_each = placements_[0].rows;
  Batch batch;
  int64_t rows = 0;
  while (rows_each == Placement::kAny || rows / rows_each < examples) {
    std::optional<io::CsvRow> row = table_.next();
    if (!row) break;
    require(!row->follows_blank || (rows_each == Placement::kAny ? rows : rows % rows_each) == 0,
            "row {} is blank inside a series, so a step may be missing. Fill it in, or delete it.", row->number - 1);
    add(*row);
    if (rows++ == 0) batch.first_row = row->number;
    batch.last_row = row->number;
  }
  rows_read_ += rows;
  require(rows_read_ > 0, "there are no rows of data in it");
  if (rows == 0) return batch;
  require(rows % rows_each == 0, "input '{}' is {}, so {} rows make one example, but the table has {}", inputs_[0].name,
          type_text(inputs_[0]), rows_each, rows_read_);
  batch.examples = rows_each == Placement::kAny ? 1 : rows / rows_each;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Placement& placement = placements_[i];
    require(placement.batch == Placement::kAny || placement.batch == batch.examples,
            "input '{}' is {}, which takes {} examples at once, but rows {} to {} hold {}. Leave its first size open "
            "with --shape.",
            inputs_[i].name, type_text(inputs_[i]), placement.batch, batch.first_row, batch.last_row, batch.examples);
    batch.feeds[inputs_[i].name] = elements_[i].take(placement.shape(batch.examples, rows));
  }
  return batch;
}

Batch ExampleReader::rest() { return next(std::numeric_limits<int64_t>::max()); }

}  // namespace thaw::tools
