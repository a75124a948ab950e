#include "frontends/keras/formats/json.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/spending.h"

namespace thaw::keras {
namespace {

using Kind = Json::Kind;

constexpr size_t kMostDepth = 200;
constexpr size_t kMostMembers = 10'000;
constexpr size_t kMostValues = 10'000'000;

/// JSON has no such numbers, so they pass through the parser as strings that begin with a NUL.
constexpr auto kOddNumbers = std::to_array<std::pair<std::string_view, double>>({
    {"NaN", std::numeric_limits<double>::quiet_NaN()},
    {"Infinity", std::numeric_limits<double>::infinity()},
    {"-Infinity", -std::numeric_limits<double>::infinity()},
});

std::string with_odd_numbers_quoted(std::string_view content) {
  std::string quoted;
  quoted.reserve(content.size());
  bool is_in_string = false;
  size_t copied = 0;
  for (size_t at = 0; at < content.size(); ++at) {
    const char c = content[at];
    is_in_string = is_in_string != (c == '"');
    if (is_in_string && c == '\\') ++at;
    if (is_in_string || (c != 'N' && c != 'I' && c != '-')) continue;
    for (const auto& [name, number] : kOddNumbers) {
      if (!content.substr(at).starts_with(name)) continue;
      quoted += text(R"({}"\u0000{}")", content.substr(copied, at - copied), name);
      copied = at + name.size();
      at = copied - 1;
      break;
    }
  }
  quoted += content.substr(copied);
  return quoted;
}

/// What an object stands for, if it only wraps a value that JSON lacks.
Json unwrapped(Json object) {
  if (object["type"].is("ndarray") && object.has("value")) return object.take("value");
  const Json& kind = object["class_name"];
  const bool is_array = kind.is("__numpy__") || kind.is("__tensor__");
  if (!is_array && !kind.is("__tuple__") && !kind.is("TensorShape") && !kind.is("__bytes__")) return object;
  if (object.has("items")) return object.take("items");
  Json config = object.take("config");
  if (!config.is_object()) return config;
  Json value = config.take("value");
  if (is_array && !value.is_string()) value.text = config["dtype"].text;
  return value;
}

class Parser final : public nlohmann::json_sax<nlohmann::json> {
 public:
  Json result() && { return std::move(open_.front().items.at(0)); }

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add(Json::of_bool(value)); }
  bool number_integer(number_integer_t value) override { return add(Json::of_integer(value)); }
  bool number_unsigned(number_unsigned_t value) override {
    return std::in_range<int64_t>(value) ? add(Json::of_integer(static_cast<int64_t>(value)))
                                         : add({.kind = Kind::Real, .real = static_cast<double>(value)});
  }
  bool number_float(number_float_t value, const string_t& /*spelled*/) override {
    return add({.kind = Kind::Real, .real = value});
  }
  bool string(string_t& value) override {
    for (const auto& [name, number] : kOddNumbers) {
      if (value.starts_with('\0') && value.substr(1) == name) return add({.kind = Kind::Real, .real = number});
    }
    return add(Json::of_string(std::move(value)));
  }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*count*/) override { return open(Kind::Object); }
  bool key(string_t& name) override {
    require(open_.back().keys.size() < kMostMembers, ErrorKind::Limit, "an object in the JSON has over {} members",
            kMostMembers);
    open_.back().keys.push_back(std::move(name));
    return true;
  }
  bool end_object() override { return add(unwrapped(close())); }
  bool start_array(size_t /*count*/) override { return open(Kind::List); }
  bool end_array() override { return add(close()); }
  bool parse_error(size_t position, const std::string& /*token*/, const nlohmann::json::exception& /*error*/) override {
    fail("the architecture's JSON is truncated or damaged near byte {}", position);
  }

 private:
  bool add(Json value) {
    constexpr size_t kBatch = 1U << 16U;
    // A Constant initializer may spell out a whole embedding, which the weights hold too.
    if (initializer_depth_ > 0 && open_.back().is_list()) return true;
    require(++values_ <= kMostValues, ErrorKind::Limit, "the JSON has over {} values", kMostValues);
    if (values_ % kBatch == 0) require_room(values_ * sizeof(Json));
    open_.back().items.push_back(std::move(value));
    return true;
  }
  bool open(Kind kind) {
    require(open_.size() <= kMostDepth, ErrorKind::Limit, "the JSON is nested over {} deep", kMostDepth);
    const std::vector<std::string>& keys = open_.back().keys;
    if (initializer_depth_ > 0 ||
        (!keys.empty() && keys.back().ends_with("_initializer") && open_.back().has("trainable")))
      ++initializer_depth_;
    open_.push_back({kind});
    return true;
  }
  Json close() {
    Json value = std::move(open_.back());
    open_.pop_back();
    if (initializer_depth_ > 0) --initializer_depth_;
    return value;
  }

  std::vector<Json> open_{1};
  size_t values_ = 0;
  size_t initializer_depth_ = 0;
};

std::string in_quotes(std::string_view string) {
  std::string result = "\"";
  for (const unsigned char c : string)
    result += c < ' ' || c == '"' || c == '\\' ? text("\\u{:04x}", int{c}) : std::string(1, static_cast<char>(c));
  return result + '"';
}

}  // namespace

bool Json::has(std::string_view key) const { return std::ranges::find(keys, key) != keys.end(); }

const Json& Json::operator[](std::string_view key) const {
  static const Json kNull;
  const auto found = std::ranges::find(keys, key);
  return found == keys.end() ? kNull : items[found - keys.begin()];
}

void Json::set(std::string_view key, Json value) {
  require(is_null() || is_object(), "expected an object, but got {}", *this);
  take(key);
  kind = Kind::Object;
  keys.emplace_back(key);
  items.push_back(std::move(value));
}

Json Json::take(std::string_view key) {
  const auto found = std::ranges::find(keys, key);
  if (found == keys.end()) return {};
  const auto item = items.begin() + (found - keys.begin());
  Json value = std::move(*item);
  items.erase(item);
  keys.erase(found);
  return value;
}

bool Json::as_bool(bool otherwise) const { return is_null() ? otherwise : as_real() != 0; }

int64_t Json::as_wide_integer() const {
  if (kind == Kind::Integer || kind == Kind::Bool) return integer;
  require(kind == Kind::Real && real == std::trunc(real) && std::abs(real) < 0x1p63, "expected an integer, but got {}",
          *this);
  return static_cast<int64_t>(real);
}

int64_t Json::as_integer() const {
  const int64_t value = as_wide_integer();
  require(std::in_range<int32_t>(value), "the number {} is too large", value);
  return value;
}

double Json::as_real() const {
  require(is_number() || kind == Kind::Bool, "expected a number, but got {}", *this);
  return kind == Kind::Real ? real : static_cast<double>(integer);
}

const std::string& Json::as_string() const {
  require(is_string(), "expected a string, but got {}", *this);
  return text;
}

const std::vector<Json>& Json::as_list() const {
  require(is_list(), "expected a list, but got {}", *this);
  return items;
}

Ints Json::as_ints() const {
  if (!is_list()) return {as_integer()};
  Ints numbers;
  for (const Json& item : items) numbers.push_back(item.as_integer());
  return numbers;
}

Shape Json::as_shape() const {
  if (!is_list()) return {as_integer()};
  Shape shape;
  for (const Json& item : items) shape.push_back(item.is_null() ? -1 : item.as_integer());
  require(std::ssize(shape) <= kMostAxes && std::ranges::all_of(shape, [](int64_t size) { return size >= -1; }),
          "{} is no shape", *this);
  return shape;
}

Json parse_json(std::string_view content) {
  Parser parser;
  require(nlohmann::json::sax_parse(with_odd_numbers_quoted(content), &parser), "the architecture is no JSON");
  return std::move(parser).result();
}

std::string to_json_text(const Json& value) {
  switch (value.kind) {
    case Kind::Null: return "null";
    case Kind::Bool: return value.integer != 0 ? "true" : "false";
    case Kind::Integer: return std::to_string(value.integer);
    case Kind::Real: return text("{}", value.real);
    case Kind::String: return in_quotes(value.text);
    case Kind::Tensor: return "a tensor";
    default: break;
  }
  std::vector<std::string> parts;
  parts.reserve(value.items.size());
  for (size_t i = 0; i < value.items.size(); ++i)
    parts.push_back((value.is_object() ? in_quotes(value.keys[i]) + ": " : "") + to_json_text(value.items[i]));
  return value.is_object() ? "{" + join(parts, ", ") + "}" : "[" + join(parts, ", ") + "]";
}

std::string to_string(const Json& value) {
  constexpr size_t kMostShown = 60;
  const std::string whole = to_json_text(value);
  return text("{}{}", std::string_view(whole).substr(0, kMostShown), whole.size() > kMostShown ? "..." : "");
}

}  // namespace thaw::keras
