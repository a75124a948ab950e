#include "values.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>

namespace thaw::cli {
namespace {

void expect(bool condition, const char* wanted) {
  if (!condition) throw std::invalid_argument(wanted);
}

std::vector<std::string> split(const std::string& value, std::string_view separators) {
  std::vector<std::string> words(1);
  for (const char letter : value) {
    if (separators.find(letter) == std::string_view::npos) {
      words.back() += letter;
    } else {
      words.emplace_back();
    }
  }
  return words;
}

template <class T>
T read(const std::string& word, const char* wanted) {
  T number{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  expect(error == std::errc() && end == word.data() + word.size(), wanted);
  return number;
}

}  // namespace

std::pair<std::string, std::string> split_assignment(const std::string& value) {
  const size_t equals = value.find('=');
  expect(equals != 0 && equals != std::string::npos, "NAME=...");
  return {value.substr(0, equals), value.substr(equals + 1)};
}

Shape parse_shape(const std::string& value) {
  constexpr const char* kWanted = "sizes such as 1,?,?,3";
  Shape shape;
  if (value.empty()) return shape;
  for (const std::string& word : split(value, ",")) {
    shape.push_back(word == "?" ? -1 : read<std::int64_t>(word, kWanted));
    expect(shape.back() >= -1, kWanted);
  }
  return shape;
}

std::int64_t parse_count(const std::string& value) {
  constexpr const char* kWanted = "a whole number above 0";
  const auto count = read<std::int64_t>(value, kWanted);
  expect(count > 0, kWanted);
  return count;
}

std::int64_t parse_amount(const std::string& value) {
  constexpr const char* kWanted = "a whole number such as 1000 or 16G";
  const size_t unit = value.empty() ? std::string::npos : std::string_view("KMG").find(value.back());
  if (unit == std::string::npos) return read<std::int64_t>(value, kWanted);
  auto amount = read<std::int64_t>(value.substr(0, value.size() - 1), kWanted);
  expect(!__builtin_mul_overflow(amount, std::int64_t{1024} << (10 * unit), &amount), kWanted);
  return amount;
}

float parse_number(const std::string& value) {
  constexpr const char* kWanted = "a number such as 0.5 or 1/255";
  const std::vector<std::string> parts = split(value, "/");
  const auto number =
      static_cast<float>(read<double>(parts[0], kWanted) / (parts.size() > 1 ? read<double>(parts[1], kWanted) : 1));
  expect(parts.size() <= 2 && std::isfinite(number), kWanted);
  return number;
}

std::vector<float> parse_numbers(const std::string& value) {
  std::vector<float> numbers;
  for (const std::string& word : split(value, ",")) numbers.push_back(parse_number(word));
  return numbers;
}

tools::Preparation::Size parse_size(const std::string& value) {
  constexpr const char* kWanted = "a width and a height up to 30000, such as 320x240";
  constexpr std::int64_t kLongestSide = 30000;
  const std::vector<std::string> sides = split(value, "x,");
  const tools::Preparation::Size size{read<std::int64_t>(sides.front(), kWanted),
                                      read<std::int64_t>(sides.back(), kWanted)};
  expect(
      sides.size() <= 2 && std::min(size.width, size.height) > 0 && std::max(size.width, size.height) <= kLongestSide,
      kWanted);
  return size;
}

}  // namespace thaw::cli
