#include "ops/strings.h"

#include <farmhash.h>

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cstdlib>

#include "ops/string_kernels.h"
#include "ops/substrings.h"

namespace thaw::ops {
namespace {

constexpr std::string_view kWhiteSpace = " \t\n\v\f\r";

std::string_view without_leading_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kWhiteSpace), text.size()));
}

std::string_view stripped(std::string_view text) {
  text = without_leading_space(text);
  return text.substr(0, text.find_last_not_of(kWhiteSpace) + 1);
}

/// For what from_chars refuses: hexadecimal floats, and those that overflow or underflow.
template <class T>
std::optional<double> parse_rare_real(const std::string& digits) {
  static auto* const kLocale = newlocale(LC_ALL_MASK, "C", nullptr);
  char* end = nullptr;
  const double number =
      std::is_same_v<T, float> ? strtof_l(digits.c_str(), &end, kLocale) : strtod_l(digits.c_str(), &end, kLocale);
  return !digits.empty() && end == digits.data() + digits.size() ? std::optional(number) : std::nullopt;
}

void split_into(std::vector<std::string>& pieces, std::string_view rest, std::string_view separator,
                const SplitStrings& op) {
  const bool by_words = !op.at_any_byte && separator.empty();
  if (op.most_splits == 0) {
    pieces.emplace_back(rest);
    return;
  }
  if (by_words) rest = without_leading_space(rest);
  if (op.at_any_byte && separator.empty()) {
    for (const char byte : rest) pieces.emplace_back(1, byte);
    return;
  }
  if (rest.empty() && (op.at_any_byte || by_words)) return;
  for (int64_t splits = 0;; ++splits) {
    const bool is_last = splits == op.most_splits;
    const size_t found =
        op.at_any_byte || by_words ? rest.find_first_of(by_words ? kWhiteSpace : separator) : rest.find(separator);
    const std::string_view piece = is_last ? rest : rest.substr(0, found);
    if (!piece.empty() || (op.keeps_empty && (!by_words || is_last))) pieces.emplace_back(piece);
    if (is_last || (found == std::string_view::npos && (!by_words || piece.empty()))) return;
    rest = by_words ? without_leading_space(rest.substr(piece.size()))
                    : rest.substr(found + (op.at_any_byte ? 1 : separator.size()));
  }
}

}  // namespace

template <class T>
T parse_number(std::string_view spelled) {
  std::string_view digits = stripped(spelled);
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  T number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error == std::errc() && end == digits.data() + digits.size()) return number;
  const auto real = std::is_floating_point_v<T> ? parse_rare_real<T>(std::string(stripped(spelled))) : std::nullopt;
  require(real.has_value(), "'{}' is no number that {} can hold", spelled, dtype_of<T>());
  return static_cast<T>(*real);
}

template int32_t parse_number(std::string_view);
template int64_t parse_number(std::string_view);
template std::uint64_t parse_number(std::string_view);
template float parse_number(std::string_view);
template double parse_number(std::string_view);

void EditStrings::evaluate(Inputs in, Outputs out) const {
  map_strings<std::string>(in, out, [&](std::string text) {
    if (kind == Kind::Strip) return std::string(stripped(text));
    const char first = kind == Kind::Lower ? 'A' : 'a';
    for (char& letter : text)
      letter = letter >= first && letter < first + 26 ? static_cast<char>(letter ^ ('a' - 'A')) : letter;
    return text;
  });
}

MeasureStrings MeasureStrings::parsing(DType dtype) {
  if (is_float(dtype)) return {dtype == DType::Float32 ? Kind::Single : Kind::Real};
  return {dtype == DType::UInt32 || dtype == DType::UInt64 ? Kind::Unsigned : Kind::Integer};
}

OutputTypes MeasureStrings::infer(const Operands& in) const {
  if (kind == Kind::Fingerprint || kind == Kind::Unsigned) return {in[0].with_dtype(DType::UInt64)};
  if (kind == Kind::Single) return {in[0].with_dtype(DType::Float32)};
  return {in[0].with_dtype(kind == Kind::Real ? DType::Float64 : DType::Int64)};
}

void MeasureStrings::evaluate(Inputs in, Outputs out) const {
  switch (kind) {
    case Kind::Length: return map_strings<int64_t>(in, out, std::ranges::ssize);
    case Kind::Characters:
      return map_strings<int64_t>(in, out, [](const std::string& text) {
        return std::ssize(text) - std::ranges::count_if(text, is_continuation);
      });
    case Kind::Integer: return map_strings<int64_t>(in, out, parse_number<int64_t>);
    case Kind::Unsigned: return map_strings<std::uint64_t>(in, out, parse_number<std::uint64_t>);
    case Kind::Single: return map_strings<float>(in, out, parse_number<float>);
    case Kind::Real: return map_strings<double>(in, out, parse_number<double>);
    case Kind::Fingerprint:
      return map_strings<std::uint64_t>(
          in, out, [](const std::string& text) { return util::Fingerprint64(text.data(), text.size()); });
  }
}

OutputTypes SplitStrings::infer(const Operands& in) {
  in[0].dims_of_rank(1);
  const Dim count = Dim::unknown();
  return {{DType::Int64, Dims{count, 2}}, {DType::String, Dims{count}}, {DType::Int64, Dims{2}}};
}

void SplitStrings::evaluate(Inputs in, Outputs out) const {
  const std::string& separator = only_string(in[1]);
  std::vector<std::string> pieces;
  Ints indices;
  Ints shape{0, 0};
  for (const std::string& text : in[0].values<std::string>()) {
    count_text(text.size());
    require_room((pieces.size() + text.size()) * sizeof(std::string));
    const int64_t before = std::ssize(pieces);
    split_into(pieces, text, separator, *this);
    const int64_t count = std::ssize(pieces) - before;
    for (int64_t column = 0; column < count; ++column) indices.insert(indices.end(), {shape[0], column});
    shape = {shape[0] + 1, std::max(shape[1], count)};
  }
  out[0] = Tensor({std::ssize(pieces), 2}, indices);
  out[1] = vector_tensor(pieces);
  convert(vector_tensor(shape), out[2]);
}

OutputTypes NGrams::infer(const Operands& in) const {
  constexpr int64_t kWidest = 1 << 16;
  require(
      pad_count < kWidest && std::ranges::all_of(widths, [](int64_t width) { return width > 0 && width < kWidest; }),
      "the widths {} are not valid", widths);
  return {{DType::String, unknown_dims(1)}, {in[1].dtype, in[1].dims_of_rank(1)}};
}

void NGrams::evaluate(Inputs in, Outputs out) const {
  const std::span<const std::string> words = in[0].values<std::string>();
  const Ints offsets = row_splits(in[1], std::ssize(words));
  std::vector<std::string> grams;
  Ints ends{0};
  for (size_t row = 1; row < offsets.size(); ++row) {
    const int64_t length = offsets[row] - offsets[row - 1];
    const auto add_grams = [&](int64_t width, int64_t pads) {
      std::vector<std::string_view> padded(pads, left_pad);
      padded.insert(padded.end(), words.begin() + offsets[row - 1], words.begin() + offsets[row]);
      padded.insert(padded.end(), pads, right_pad);
      count_work(std::ssize(padded) + 1);
      for (int64_t i = 0; i + width <= std::ssize(padded); ++i) {
        const auto gram = std::span(padded).subspan(i, width);
        require_room(grams.size() * sizeof(std::string));
        for (const std::string_view word : gram) count_text(word.size() + separator.size() + 1);
        grams.push_back(join(gram, separator));
      }
    };
    for (const int64_t width : words.empty() ? Ints() : widths)
      add_grams(width, pad_count < 0 ? width - 1 : std::min(pad_count, width - 1));
    if (keeps_short_rows && length > 0 && std::ssize(grams) == ends.back()) {
      require(pad_count >= 0, "a short row can be kept only with a given padding");
      add_grams(length + 2 * pad_count, pad_count);
    }
    ends.push_back(std::ssize(grams));
  }
  out[0] = vector_tensor(grams);
  convert(vector_tensor(ends), out[1]);
}

}  // namespace thaw::ops
