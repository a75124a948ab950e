#include "protocol/json_writer.h"

#include <absl/strings/escaping.h>

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/status.h"
#include "core/dtype.h"
#include "io/unicode.h"

namespace thaw::serve {

void JsonWriter::check_size() const {
  expect(buffer_.GetSize() < std::numeric_limits<int>::max(), Code::ResourceExhausted, "an answer ends at 2 GB");
}

void JsonWriter::quoted(std::string_view utf8) {
  // RapidJSON reserves six bytes for each of a string's, and counts them in 32 bits.
  expect(utf8.size() < 512 << 20, Code::ResourceExhausted, "a string in an answer ends at 512 MB");
  writer_.String(utf8.empty() ? "" : utf8.data(), utf8.size());
  check_size();
}

void JsonWriter::base64(std::string_view bytes) {
  const std::string digits = absl::Base64Escape({bytes.data(), bytes.size()});
  object([&] {
    key("b64");
    quoted(digits);
  });
}

void JsonWriter::string(std::string_view bytes) {
  attempt([&] { io::require_utf8(bytes); }).is_ok() ? quoted(bytes) : base64(bytes);
}

template <class Real>
void JsonWriter::real(Real value) {
  if (std::isnan(value)) return raw("NaN");
  if (std::isinf(value)) return raw(value > 0 ? "Infinity" : "-Infinity");
  std::array<char, 32> digits{};
  char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  if (std::string_view(digits.data(), end).find_first_of(".e") == std::string_view::npos)
    end = std::copy_n(".0", 2, end);
  raw({digits.data(), end});
}

void JsonWriter::number(float value) { real(value); }
void JsonWriter::number(double value) { real(value); }

template <class T>
void JsonWriter::values(const T*& next, std::span<const std::int64_t> shape, bool is_binary) {
  if (!shape.empty()) {
    return list([&] {
      for (std::int64_t i = 0; i < shape[0]; ++i) values(next, shape.subspan(1), is_binary);
    });
  }
  const T& value = *next++;
  if constexpr (std::is_same_v<T, std::string>) {
    is_binary ? base64(value) : string(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    writer_.Bool(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    real(value);
  } else if constexpr (std::is_signed_v<T>) {
    writer_.Int64(value);
  } else {
    writer_.Uint64(value);
  }
}

void JsonWriter::tensor(const Tensor& tensor, std::int64_t axis, std::int64_t first, bool is_binary) {
  expect(!is_complex(tensor.dtype()), Code::Unimplemented, "JSON has no {}. Use gRPC", tensor.dtype());
  dispatch(kReals | kBool | Types<std::string>(), tensor.dtype(), [&]<class T>() {
    const T* next = tensor.data<T>() + first;
    values(next, std::span(tensor.shape()).subspan(axis), is_binary);
  });
  check_size();
}

std::string JsonWriter::finish() {
  writer_.EndObject();
  buffer_.Put('\n');
  return {buffer_.GetString(), buffer_.GetSize()};
}

}  // namespace thaw::serve
