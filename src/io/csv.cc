#include "io/csv.h"

#include <csv.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/error.h"
#include "io/file.h"

namespace thaw::io {
namespace {

constexpr size_t kLongestRow = size_t{1} << 24U;
/// The layout is told from so many lines, or as many as begin within the longest row.
constexpr std::int64_t kLinesAhead = 50;

bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

bool is_blank(std::string_view cell) { return cell.find_first_not_of(" \t") == std::string_view::npos; }

/// Takes off the line `sep=;` with which Excel is told the delimiter. Its end stays, so that rows keep their numbers.
std::optional<char> take_declared_delimiter(std::string& head) {
  if (!head.starts_with("sep=") || head.size() < 6 || !is_line_end(head[5])) return std::nullopt;
  const char delimiter = head[4];
  head.erase(0, 5);
  return delimiter;
}

}  // namespace

size_t CsvRow::filled() const {
  size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

/// Cuts text into rows. A delimiter of 0 leaves each line whole.
class CsvReader::Splitter {
 public:
  explicit Splitter(char delimiter) : delimiter_(delimiter) {
    csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL | CSV_EMPTY_IS_NULL);
    csv_set_delim(&parser_, delimiter);
    csv_set_blk_size(&parser_, size_t{1} << 16U);
    if (delimiter != 0) return;
    csv_set_quote(&parser_, 0);
    csv_set_space_func(&parser_, [](unsigned char) { return 0; });
  }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;
  ~Splitter() { csv_free(&parser_); }

  /// No text is the end.
  void push(std::string_view piece) {
    row_bytes_ += piece.size();
    has_ended = piece.empty();
    if (has_ended) {
      if (csv_fini(&parser_, on_cell, on_row, this) != 0) fault = "a quote is opened and never closed";
    } else if (csv_parse(&parser_, piece.data(), piece.size(), on_cell, on_row, this) < piece.size()) {
      require(csv_error(&parser_) == CSV_EPARSE, ErrorKind::Limit, "out of memory");
      fault = "a cell has a stray quote. Put the cell in quotes, and double those inside it";
    } else if (row_bytes_ > kLongestRow) {
      fault = "it is longer than 16 MB, or a quote is never closed";
    }
  }

  /// How many rows have the most usual length, if that is above one.
  size_t regular_rows() const {
    std::map<size_t, size_t> counts;
    for (const CsvRow& row : rows) ++counts[row.cells.size()];
    const size_t single = std::exchange(counts[1], 0);
    const size_t most = std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->second;
    return most >= single ? most : 0;
  }

  std::deque<CsvRow> rows;
  std::int64_t row_count = 0;
  bool has_ended = false;
  /// What is wrong with the row after the last.
  std::string_view fault;

 private:
  /// An empty cell has no bytes, unless it is in quotes.
  static void on_cell(void* bytes, size_t size, void* self) {
    auto& splitter = *static_cast<Splitter*>(self);
    std::vector<std::string>& cells = splitter.row_.cells;
    const std::string_view cell(static_cast<const char*>(bytes), size);
    splitter.has_content_ |= !is_blank(cell) || (bytes != nullptr && splitter.delimiter_ != 0);
    if (splitter.delimiter_ == ' ' && bytes == nullptr) return;
    // NumPy writes "# " before its header, and that is no column.
    if (splitter.delimiter_ == ' ' && cells.size() == 1 && cells[0] == "#") {
      cells[0].append(" ").append(cell);
    } else {
      cells.emplace_back(cell);
    }
  }

  static void on_row(int ending, void* self) {
    auto& splitter = *static_cast<Splitter*>(self);
    CsvRow row = std::exchange(splitter.row_, {});
    const bool follows_return = std::exchange(splitter.last_ending_, ending) == '\r' && row.cells.empty();
    const bool follows_two = std::exchange(splitter.has_two_returns_, follows_return && ending == '\r');
    if (follows_return && ending == '\n') {
      // Python's csv module on Windows ends a line with "\r\r\n".
      if (follows_two) --splitter.blanks_;
      return;
    }
    splitter.row_bytes_ = 0;
    row.number = ++splitter.row_count;
    if (std::exchange(splitter.has_content_, false)) {
      row.follows_blank = std::exchange(splitter.blanks_, 0) > 0;
      splitter.rows.push_back(std::move(row));
    } else {
      ++splitter.blanks_;
    }
  }

  csv_parser parser_{};
  char delimiter_;
  CsvRow row_;
  size_t row_bytes_ = 0;
  bool has_content_ = false;
  std::int64_t blanks_ = 0;
  int last_ending_ = 0;
  bool has_two_returns_ = false;
};

CsvReader::CsvReader(std::FILE* stream, CsvKind kind) : text_(stream) {
  std::string head;
  bool is_whole = false;
  for (std::int64_t lines = 0; !is_whole && lines < kLinesAhead && head.size() <= kLongestRow;) {
    const std::string piece = text_.next();
    is_whole = piece.empty();
    lines += std::ranges::count_if(piece, is_line_end);
    head += piece;
  }
  refuse_failed_download(std::string_view(head).substr(0, 4096));

  const auto split = [&](char delimiter) {
    auto splitter = std::make_unique<Splitter>(delimiter);
    splitter->push(head);
    if (is_whole && splitter->fault.empty()) splitter->push("");
    return splitter;
  };
  if (kind == CsvKind::Lines) {
    delimiter_ = 0;
  } else if (const std::optional<char> declared = take_declared_delimiter(head)) {
    delimiter_ = *declared;
  } else {
    // Commas come last, since they also stand inside the numbers and the text of the other kinds.
    size_t best = 0;
    for (const char delimiter : {'\t', ';', '|', ','}) {
      const size_t rows = split(delimiter)->regular_rows();
      if (rows > best) delimiter_ = delimiter;
      best = std::max(best, rows);
    }
    if (best == 0 && kind == CsvKind::Numbers && split(' ')->regular_rows() > 0) delimiter_ = ' ';
  }
  splitter_ = split(delimiter_);
  require(splitter_->fault.empty(), "row {}: {}.", splitter_->row_count + 1, splitter_->fault);
}

CsvReader::~CsvReader() = default;

const std::deque<CsvRow>& CsvReader::ahead() const { return splitter_->rows; }

std::optional<CsvRow> CsvReader::next() {
  while (splitter_->rows.empty()) {
    require(splitter_->fault.empty(), "row {}: {}.", splitter_->row_count + 1, splitter_->fault);
    if (splitter_->has_ended) return std::nullopt;
    splitter_->push(text_.next());
  }
  CsvRow row = std::move(splitter_->rows.front());
  splitter_->rows.pop_front();
  return row;
}

std::int64_t CsvReader::estimate_rows(std::uint64_t bytes) const {
  return static_cast<std::int64_t>(static_cast<double>(bytes) / text_.bytes_read() * splitter_->row_count);
}

std::string csv_cell(std::string_view raw) {
  const size_t first = raw.find_first_not_of(" \t\r\n");
  const bool is_formula =
      first != std::string_view::npos && std::string_view("=+-@").find(raw[first]) != std::string_view::npos;
  std::string cell = (is_formula ? "'" : "") + std::string(raw);
  if (!cell.empty() && cell.find_first_of(",;\" \t\r\n") == std::string::npos) return cell;
  std::string quoted(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
  csv_write(quoted.data(), quoted.size(), cell.data(), cell.size());
  return quoted;
}

}  // namespace thaw::io
