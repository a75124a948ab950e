#pragma once

#include <string>
#include <vector>

#include "io/csv.h"
#include "tools/tables/columns.h"
#include "tools/tables/elements.h"
#include "tools/tables/placement.h"

namespace thaw::tools {

struct TableOptions {
  /// The headings of the columns to feed, in the order of the inputs.
  std::vector<std::string> columns;
  /// Each line is the text of one example.
  bool lines = false;

  bool is_default() const { return columns.empty() && !lines; }
};

struct Batch {
  Tensors feeds;
  /// 0 after the last.
  int64_t examples = 0;
  int64_t first_row = 0;
  int64_t last_row = 0;
};

/// Reads a table as examples for some inputs. Its errors name the row and the column, but not the file.
class ExampleReader {
 public:
  ExampleReader(std::FILE* stream, std::vector<TensorInfo> inputs, const TableOptions& options);

  /// The number of examples that the inputs take at once, if they fix it.
  std::optional<int64_t> fixed_batch() const;
  /// Fewer than `examples` only at the end.
  Batch next(int64_t examples);
  Batch rest();

  const io::CsvReader& table() const { return table_; }
  const std::string& note() const { return columns_.note; }

 private:
  void place_columns();
  void learn_decimal_mark();
  void add(io::CsvRow& row);

  std::vector<TensorInfo> inputs_;
  io::CsvReader table_;
  Columns columns_;
  DecimalMark mark_;
  /// One for each input.
  std::vector<Placement> placements_;
  std::vector<Elements> elements_;
  int64_t rows_read_ = 0;
};

}  // namespace thaw::tools
