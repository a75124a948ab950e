#pragma once

// RapidJSON reads the bodies, since it takes the NaN and Infinity that TensorFlow Serving's clients send.

#include <rapidjson/document.h>

#include <span>
#include <string>
#include <string_view>

#include "thaw/tensor.h"

namespace thaw::serve {

using Json = rapidjson::Value;

constexpr int kMostJsonDepth = 64;

/// The document points into `body`, which it changes. Refuses all but an object.
rapidjson::Document parse_json(std::string& body);

inline std::string_view text_of(const Json& string) { return {string.GetString(), string.GetStringLength()}; }
/// Null where the object has none.
const Json* member_of(const Json& object, std::string_view key);
/// Empty where the request names none.
std::string signature_name_in(const Json& request);
/// Whether it is {"b64": "..."}, which stands for bytes.
bool is_base64(const Json& value);
/// Of a string or of base64.
std::string bytes_of(const Json& value);
/// "a list", "the number 1.5"
std::string describe(const Json& value);

/// Nested lists of one shape, or a single value.
Tensor tensor_of(const Json& value, DType dtype);
/// The same with one more axis in front, along which the values lie.
Tensor stack(std::span<const Json* const> rows, DType dtype);

}  // namespace thaw::serve
