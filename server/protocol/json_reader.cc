#include "protocol/json_reader.h"

#include <absl/strings/escaping.h>
#include <rapidjson/error/en.h>

#include <charconv>
#include <utility>

#include "core/spending.h"
#include "core/tensor.h"
#include "io/unicode.h"

namespace thaw::serve {
namespace {

template <class Number>
bool read_whole(const char* digits, size_t length, Number& number) {
  const auto [end, error] = std::from_chars(digits, digits + length, number);
  return error == std::errc() && end == digits + length;
}

/// Passes a reader's events to a document. It bounds the depth and the memory, and rounds numbers exactly.
class DocumentBuilder {
 public:
  explicit DocumentBuilder(rapidjson::Document& document) : document_(document) {}

  bool Null() { return count() && document_.Null(); }
  bool Bool(bool value) { return count() && document_.Bool(value); }
  bool String(const char* bytes, unsigned length, bool copy) {
    return count() && document_.String(bytes, length, copy);
  }
  bool Key(const char* bytes, unsigned length, bool copy) { return String(bytes, length, copy); }
  bool StartObject() { return descend() && document_.StartObject(); }
  bool EndObject(unsigned size) { return ascend() && document_.EndObject(size); }
  bool StartArray() { return descend() && document_.StartArray(); }
  bool EndArray(unsigned size) { return ascend() && document_.EndArray(size); }

  // The reader names these, but gives every number as its digits.
  static bool Int(int /*value*/) { return false; }
  static bool Uint(unsigned /*value*/) { return false; }
  static bool Int64(int64_t /*value*/) { return false; }
  static bool Uint64(std::uint64_t /*value*/) { return false; }
  static bool Double(double /*value*/) { return false; }

  bool RawNumber(const char* digits, unsigned length, bool /*copy*/) {
    count();
    if (int64_t whole = 0; read_whole(digits, length, whole)) return document_.Int64(whole);
    if (std::uint64_t whole = 0; read_whole(digits, length, whole)) return document_.Uint64(whole);
    double real = 0;
    require(read_whole(digits, length, real), "{} is no number that float64 holds", std::string_view(digits, length));
    return document_.Double(real);
  }

 private:
  /// A value lies on the reader's stack, and then in the document.
  bool count() {
    constexpr size_t kBetweenChecks = 1024;
    if (++values_ % kBetweenChecks == 0) require_room(2 * sizeof(Json) * values_);
    return true;
  }
  bool descend() {
    require(++depth_ <= kMostJsonDepth, "the JSON is nested over {} deep", kMostJsonDepth);
    return count();
  }
  bool ascend() { return --depth_ >= 0; }

  rapidjson::Document& document_;
  size_t values_ = 0;
  int depth_ = 0;
};

void add_shape(const Json& value, Shape& shape) {
  for (const Json* inner = &value; inner->IsArray(); inner = inner->Begin()) {
    shape.push_back(inner->Size());
    if (inner->Empty()) break;
  }
}

/// Visits the single values in order.
template <class Visit>
void walk(const Json& value, std::span<const int64_t> shape, const Visit& visit) {
  if (shape.empty() && !value.IsArray()) return visit(value);
  if (shape.empty() || !value.IsArray() || value.Size() != shape[0]) {
    fail("its lists differ in shape: there is {} where the first has {}", describe(value),
         shape.empty() ? "a single value" : text("a list of {}", shape[0]));
  }
  for (const Json& inner : value.GetArray()) walk(inner, shape.subspan(1), visit);
}

template <class T>
T element_of(const Json& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return bytes_of(value);
  } else {
    if constexpr (std::is_same_v<T, bool>) {
      if (value.IsBool()) return value.GetBool();
    } else if constexpr (std::is_integral_v<T>) {
      if (value.IsInt64() && std::in_range<T>(value.GetInt64())) return static_cast<T>(value.GetInt64());
      if (value.IsUint64() && std::in_range<T>(value.GetUint64())) return static_cast<T>(value.GetUint64());
    } else if (value.IsNumber()) {
      return static_cast<T>(value.GetDouble());
    }
    fail("{} is no {}", describe(value), dtype_of<T>());
  }
}

Tensor fill(std::span<const Json* const> rows, const Shape& shape, DType dtype) {
  require(!is_complex(dtype), ErrorKind::Unsupported, "JSON has no {}. Use gRPC", dtype);
  if (is_half(dtype)) return converted(fill(rows, shape, DType::Float32), dtype);
  const auto inner = std::span(shape).subspan(1);
  // Until every list has been measured, the shape is only what the first ones promise.
  for (const Json* row : rows) walk(*row, inner, [](const Json&) {});
  Tensor tensor = uninitialized(dtype, shape);
  dispatch(kReals | kBool | Types<std::string>(), dtype, [&]<class T>() {
    T* next = tensor.data<T>();
    for (const Json* row : rows) walk(*row, inner, [&next](const Json& value) { *next++ = element_of<T>(value); });
  });
  return tensor;
}

}  // namespace

rapidjson::Document parse_json(std::string& body) {
  // Files saved on Windows are posted as they are.
  if (io::has_byte_order_mark(body)) body = io::as_utf8(body);
  require(body.find('\0') == std::string::npos, "the body is no JSON, since it holds a NUL. {}", io::kEncodingAdvice);
  const auto read = [&body](rapidjson::Document& target) {
    constexpr unsigned kFlags =
        rapidjson::kParseInsituFlag | rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;
    rapidjson::InsituStringStream stream(body.data());
    DocumentBuilder builder(target);
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, builder);
    require(!result.IsError(), "the body is no JSON. At byte {}: {}", result.Offset(), GetParseError_En(result.Code()));
    return true;
  };
  rapidjson::Document document;
  document.Populate(read);
  require(document.IsObject(), "the body must be a JSON object, but is {}", describe(document));
  return document;
}

const Json* member_of(const Json& object, std::string_view key) {
  const Json* found = nullptr;
  for (const auto& member : object.GetObject()) {
    if (text_of(member.name) != key) continue;
    require(!found, "an object has the key '{}' twice", key);
    found = &member.value;
  }
  return found;
}

std::string signature_name_in(const Json& request) {
  const Json* name = member_of(request, "signature_name");
  require(!name || name->IsString(), "'signature_name' must be a string");
  return std::string(name ? text_of(*name) : "");
}

bool is_base64(const Json& value) {
  return value.IsObject() && value.MemberCount() == 1 && text_of(value.MemberBegin()->name) == "b64" &&
         value.MemberBegin()->value.IsString();
}

std::string bytes_of(const Json& value) {
  if (value.IsString()) return std::string(text_of(value));
  if (!is_base64(value)) fail("{} is no string", describe(value));
  const Json& digits = value.MemberBegin()->value;
  std::string bytes;
  require(absl::Base64Unescape({digits.GetString(), digits.GetStringLength()}, &bytes),
          "a b64 value is no base64. It must be the kind with + and /");
  return bytes;
}

std::string describe(const Json& value) {
  if (value.IsArray()) return text("a list of {}", value.Size());
  if (value.IsString()) return text("the string \"{}\"", text_of(value).substr(0, 40));
  if (value.IsDouble()) return text("the number {:#}", value.GetDouble());
  if (value.IsInt64()) return text("the number {}", value.GetInt64());
  if (value.IsUint64()) return text("the number {}", value.GetUint64());
  if (value.IsBool()) return text("{}", value.GetBool());
  return value.IsNull() ? "null" : "an object";
}

Tensor tensor_of(const Json& value, DType dtype) {
  const Tensor stacked = stack(std::array{&value}, dtype);
  return stacked.reshaped({stacked.shape().begin() + 1, stacked.shape().end()});
}

Tensor stack(std::span<const Json* const> rows, DType dtype) {
  Shape shape{std::ssize(rows)};
  add_shape(*rows[0], shape);
  return fill(rows, shape, dtype);
}

}  // namespace thaw::serve
