#pragma once

// Delimited text: CSV, TSV and their like.

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/unicode.h"

namespace thaw::io {

struct CsvRow {
  /// From 1 on, as a spreadsheet counts: blank rows too.
  std::int64_t number = 0;
  std::vector<std::string> cells;
  bool follows_blank = false;

  /// The number of cells up to the last that is not empty.
  size_t filled() const;
};

enum class CsvKind : std::uint8_t {
  /// Tabs, semicolons, bars or commas part the cells, whichever gives the most rows of one length.
  Table,
  /// The same, or else runs of spaces.
  Numbers,
  /// Each line is one cell, as it stands.
  Lines,
};

/// Reads the rows that are not blank, in memory that does not grow with their number. A row with `""` is not blank.
class CsvReader {
 public:
  CsvReader(std::FILE* stream, CsvKind kind);
  CsvReader(const CsvReader&) = delete;
  CsvReader& operator=(const CsvReader&) = delete;
  ~CsvReader();

  char delimiter() const { return delimiter_; }
  /// The rows that are read and not yet taken. At first there are enough to tell the table's layout.
  const std::deque<CsvRow>& ahead() const;
  std::optional<CsvRow> next();
  /// About how many rows there are in all, if the stream has this size.
  std::int64_t estimate_rows(std::uint64_t bytes) const;

 private:
  class Splitter;

  TextReader text_;
  char delimiter_ = ',';
  std::unique_ptr<Splitter> splitter_;
};

/// Text as a cell: quoted where it has to be, and behind an apostrophe where a spreadsheet would take it for a formula.
std::string csv_cell(std::string_view raw);

}  // namespace thaw::io
