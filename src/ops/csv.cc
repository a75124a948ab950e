#include "ops/csv.h"

#include "ops/string_kernels.h"
#include "ops/strings.h"

namespace thaw::ops {
namespace {

// These two remove a field from the front of a record, up to its delimiter.
std::string take_quoted(std::string_view& rest, char delimiter) {
  std::string field;
  do {
    rest.remove_prefix(1);
    const size_t quote = rest.find('"');
    require(quote != std::string_view::npos, "a quoted field does not end");
    const bool is_doubled = rest.substr(quote).starts_with("\"\"");
    field += rest.substr(0, is_doubled ? quote + 1 : quote);
    rest.remove_prefix(quote + 1);
  } while (rest.starts_with('"'));
  require(rest.empty() || rest.front() == delimiter, "a quote inside a field must be doubled");
  return field;
}

std::string take_plain(std::string_view& rest, const DecodeCsv& op) {
  const std::string_view field = rest.substr(0, rest.find(op.delimiter));
  require(field.find_first_of(op.heeds_quotes ? "\r\n\"" : "\r\n") == std::string_view::npos,
          "a field that holds a quote or a line break must be quoted");
  rest.remove_prefix(field.size());
  return std::string(field);
}

/// The selected fields. What follows the last of them is not looked at.
std::vector<std::string> fields_of(std::string_view record, const DecodeCsv& op) {
  std::vector<std::string> fields;
  int64_t column = 0;
  const auto wants_more = [&] { return op.selected.empty() || fields.size() < op.selected.size(); };
  const auto offer = [&](std::string field) {
    if (op.selected.empty() || op.selected[fields.size()] == column) append(fields, std::move(field));
    ++column;
  };
  for (std::string_view rest = record; !rest.empty() && wants_more();) {
    if (rest.front() != '\n' && rest.front() != '\r')
      offer(op.heeds_quotes && rest.front() == '"' ? take_quoted(rest, op.delimiter) : take_plain(rest, op));
    if (!rest.empty()) rest.remove_prefix(1);
  }
  if (record.ends_with(op.delimiter) && wants_more()) offer("");
  return fields;
}

void read_record(int64_t row, Inputs in, Outputs out, const DecodeCsv& op) {
  const std::string& record = in[0].data<std::string>()[row];
  count_work(std::ssize(record) + std::ssize(out));
  std::vector<std::string> fields = fields_of(record, op);
  require(fields.size() == out.size(), "it has {} fields, and needs {}", fields.size(), out.size());
  for (size_t column = 0; column < out.size(); ++column) {
    std::string& field = fields[column];
    const Tensor& otherwise = in[column + 1];
    const bool is_missing = field.empty() || field == op.missing;
    require(!is_missing || otherwise.size() == 1, "field {} is missing, and has no default", column);
    if (otherwise.dtype() == DType::String) {
      if (is_missing) field = only_string(otherwise);
      count_text(field.size());
      out[column].data<std::string>()[row] = std::move(field);
    } else {
      dispatch(kFloats | kIndices, otherwise.dtype(), [&]<class T>() {
        out[column].data<T>()[row] = is_missing ? *otherwise.data<T>() : parse_number<T>(field);
      });
    }
  }
}

}  // namespace

OutputTypes DecodeCsv::infer(const Operands& in) const {
  require(selected.empty() || (selected.size() == in.size() - 1 && selected[0] >= 0 &&
                               std::ranges::adjacent_find(selected, std::greater_equal()) == selected.end()),
          "the selected columns must rise, and be as many as the defaults");
  OutputTypes columns;
  for (size_t i = 1; i < in.size(); ++i) {
    require(!in[i].shape() || element_count(*in[i].shape()) <= 1, "field {} has more than one default", i - 1);
    columns.push_back(in[0].with_dtype(in[i].dtype));
  }
  return columns;
}

void DecodeCsv::evaluate(Inputs in, Outputs out) const {
  for (int64_t row = 0; row < in[0].size(); ++row) {
    try {
      read_record(row, in, out, *this);
    } catch (Error& error) {
      rethrow_as(error, text("record {}: {}", row, error.what()));
    }
  }
}

}  // namespace thaw::ops
