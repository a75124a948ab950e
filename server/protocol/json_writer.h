#pragma once

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <string>
#include <string_view>

#include "thaw/tensor.h"

namespace thaw::serve {

/// Writes one JSON object, with numbers and bytes as TensorFlow Serving does.
class JsonWriter {
 public:
  JsonWriter() { writer_.StartObject(); }

  void key(std::string_view name) { writer_.Key(name.data(), name.size()); }
  /// What is not UTF-8 becomes {"b64": ...}.
  void string(std::string_view bytes);
  /// The shortest digits that read back as the same number, always with a point or an exponent.
  void number(float value);
  void number(double value);
  /// Of JSON that is written already.
  void raw(std::string_view json) { writer_.RawValue(json.data(), json.size(), rapidjson::kObjectType); }

  template <class Fill>
  void object(const Fill& fill) {
    writer_.StartObject();
    fill();
    writer_.EndObject();
  }
  template <class Fill>
  void list(const Fill& fill) {
    writer_.StartArray();
    fill();
    writer_.EndArray();
    check_size();
  }

  /// The part of a tensor that begins at this element and spans the axes from `axis` on. It must have no halves.
  void tensor(const Tensor& tensor, std::int64_t axis, std::int64_t first, bool is_binary);

  std::string finish();

 private:
  void quoted(std::string_view utf8);
  void base64(std::string_view bytes);
  void check_size() const;
  template <class Real>
  void real(Real value);
  template <class T>
  void values(const T*& next, std::span<const std::int64_t> shape, bool is_binary);

  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace thaw::serve
