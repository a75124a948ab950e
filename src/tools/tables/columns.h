#pragma once

// Where a table's data begins, and which columns go to which input.

#include <string>
#include <vector>

#include "io/csv.h"
#include "thaw/model.h"

namespace thaw::tools {

struct Columns {
  /// The rows before the data: titles and the header.
  size_t rows_before = 0;
  /// Empty where there is none.
  std::vector<std::string> header;
  size_t count = 0;
  /// Those of each input, in order.
  std::vector<std::vector<size_t>> of_input;
  /// What the user should be told about the choice.
  std::string note;

  /// "column 3 ('age')"
  std::string describe(size_t column) const;
};

/// Takes the `chosen` columns, or else those that have the inputs' names, or else all of them for the one input.
/// Refuses what could be meant in two ways.
Columns find_columns(const io::CsvReader& table, const std::vector<TensorInfo>& inputs,
                     const std::vector<std::string>& chosen);

}  // namespace thaw::tools
