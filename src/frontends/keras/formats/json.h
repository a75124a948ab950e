#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/shape.h"

namespace thaw::keras {

/// A value in a config. Keras's wrappers around tuples, shapes, bytes and arrays are taken off.
struct Json {
  /// A Tensor stands in the arguments of a call, and `integer` says which of the call's tensors it is.
  enum class Kind : std::uint8_t { Null, Bool, Integer, Real, String, List, Object, Tensor };

  Kind kind = Kind::Null;
  int64_t integer = 0;
  double real = 0;
  /// A string. For any other kind, the dtype of the array that it was, if any.
  std::string text;
  std::vector<Json> items;
  /// Of an object, one for each item.
  std::vector<std::string> keys;

  static Json of_bool(bool value) { return {Kind::Bool, value ? 1 : 0}; }
  static Json of_integer(int64_t value) { return {Kind::Integer, value}; }
  static Json of_string(std::string value) { return {.kind = Kind::String, .text = std::move(value)}; }
  static Json of_list(std::vector<Json> items) { return {.kind = Kind::List, .items = std::move(items)}; }
  static Json of_tensor(size_t place) { return {Kind::Tensor, static_cast<int64_t>(place)}; }

  bool is_null() const { return kind == Kind::Null; }
  bool is_number() const { return kind == Kind::Integer || kind == Kind::Real; }
  bool is_string() const { return kind == Kind::String; }
  bool is_list() const { return kind == Kind::List; }
  bool is_object() const { return kind == Kind::Object; }
  bool is_tensor() const { return kind == Kind::Tensor; }
  bool is(std::string_view string) const { return is_string() && text == string; }

  bool has(std::string_view key) const;
  /// Null where there is no such member.
  const Json& operator[](std::string_view key) const;
  void set(std::string_view key, Json value);
  /// Removes a member, and returns it or null.
  Json take(std::string_view key);

  // Each refuses a value of another kind.
  /// Null is `otherwise`, and a number is true unless it is zero.
  bool as_bool(bool otherwise = false) const;
  int64_t as_wide_integer() const;
  /// One that fits 32 bits.
  int64_t as_integer() const;
  double as_real() const;
  const std::string& as_string() const;
  const std::vector<Json>& as_list() const;
  /// A list of integers, or one integer.
  Ints as_ints() const;
  /// The same, with -1 for null.
  Shape as_shape() const;
};

/// Also reads NaN and Infinity, which Python writes.
Json parse_json(std::string_view content);
std::string to_json_text(const Json& value);
/// The beginning of that, for a message.
std::string to_string(const Json& value);

}  // namespace thaw::keras
