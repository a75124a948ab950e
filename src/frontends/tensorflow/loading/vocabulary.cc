#include "frontends/tensorflow/loading/vocabulary.h"

#include <algorithm>

#include "core/concerning.h"
#include "core/spending.h"
#include "frontends/tensorflow/loading/assets.h"
#include "ops/strings.h"

namespace thaw::tf {
namespace {

using Field = VocabularyFormat::Field;
using Lines = std::vector<std::string_view>;

Lines lines_of(std::string_view content, int64_t wanted) {
  Lines lines;
  while (!content.empty() && std::ssize(lines) != wanted) {
    const std::string_view line = content.substr(0, content.find('\n'));
    require(!line.empty(), "line {} is empty", lines.size() + 1);
    lines.push_back(line);
    content.remove_prefix(std::min(line.size() + 1, content.size()));
  }
  require(wanted < 0 || std::ssize(lines) == wanted, "it has {} lines, but the model needs {}", lines.size(), wanted);
  return lines;
}

Tensor cells_of(const Lines& lines, int64_t column, char delimiter) {
  Tensor cells(DType::String, {std::ssize(lines)});
  for (size_t i = 0; i < lines.size(); ++i) {
    std::string_view rest = lines[i];
    for (int64_t skipped = 0; skipped < column; ++skipped) {
      const size_t end = rest.find(delimiter);
      require(end != std::string_view::npos, "line {} has no column {}", i + 1, column + 1);
      rest.remove_prefix(end + 1);
    }
    cells.data<std::string>()[i] = column == Field::kWholeLine ? rest : rest.substr(0, rest.find(delimiter));
  }
  return cells;
}

Tensor shifted(Tensor numbers, int64_t offset) {
  for (int64_t& number : numbers.values<int64_t>())
    require(!__builtin_add_overflow(number, offset, &number), "the offset {} is too large", offset);
  return numbers;
}

Tensor field_of(const Lines& lines, const Field& field, const VocabularyFormat& format) {
  require(field.index >= Field::kWholeLine, "there is no column {}", field.index);
  if (field.index == Field::kLineNumber) {
    require(field.dtype == DType::Int64, "line numbers cannot be {}", field.dtype);
    return shifted(vector_tensor(iota(std::ssize(lines))), format.offset);
  }
  Tensor cells = cells_of(lines, field.index, format.delimiter[0]);
  if (field.dtype == DType::String) return cells;
  Tensor numbers = Op(ops::MeasureStrings::parsing(field.dtype))({cells})[0];
  // TensorFlow adds the offset to these too, but not to int64.
  if (field.dtype == DType::Int32) numbers = shifted(numbers, format.offset);
  Tensor narrow = converted(numbers, field.dtype);
  require(is_float(field.dtype) || identical(converted(narrow, numbers.dtype()), numbers), "a number does not fit {}",
          field.dtype);
  return narrow;
}

}  // namespace

ops::LookupTable parse_vocabulary(std::string content, const VocabularyFormat& format) {
  require(format.delimiter.size() == 1, "the delimiter '{}' is not one byte", format.delimiter);
  std::erase(content, '\r');  // As TensorFlow does, wherever it stands.
  require_room(std::ranges::count(content, '\n') * sizeof(std::string));
  const Lines lines = lines_of(content, format.size);
  return ops::LookupTable::of(field_of(lines, format.key, format), field_of(lines, format.value, format));
}

ops::LookupTable read_vocabulary(const std::filesystem::path& file, const VocabularyFormat& format) {
  std::string content = read_asset(file);
  return concerning(file.string(), [&] { return parse_vocabulary(std::move(content), format); });
}

}  // namespace thaw::tf
