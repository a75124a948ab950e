#pragma once

// Tells a table's header and titles from its data by their looks, where no name shows which is which.

#include <deque>
#include <string>

#include "io/csv.h"

namespace thaw::tools {

using Rows = std::deque<io::CsvRow>;

/// A header is looked for among so many rows.
constexpr size_t kMostTitles = 20;

struct DataStart {
  /// Its place among the rows.
  size_t row = 0;
  size_t length = 0;
  /// Whether the row before it is the header.
  bool has_header = false;
  /// Says that the first row is taken as data, where it could be a header.
  std::string note;
};

/// Where the data of a table of numbers begins. Refuses a first row that is as likely a header as data.
DataStart find_numbers(const Rows& rows, char delimiter);

/// Whether a row's whole numbers only rise or only fall, as years and column numbers do.
bool has_ordered_numbers(const io::CsvRow& row);

/// "'a', 'b', 'c'"
std::string list_cells(const io::CsvRow& row);

/// "Row 1 has 'a', 'b', 'c'." It adds advice where the row is not in UTF-8, since no name then matches.
std::string describe_row(const io::CsvRow& row);

}  // namespace thaw::tools
