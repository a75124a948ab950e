#pragma once

#include <gtest/gtest.h>
#include <thaw/tensor.h>

#include <fstream>
#include <iterator>
#include <string>
#include <type_traits>
#include <vector>

#define EXPECT_TYPE(expression, ...) static_assert(std::is_same_v<decltype(expression), __VA_ARGS__>)

using Floats = std::vector<float>;
using Names = std::vector<std::string>;

inline Floats floats_of(const thaw::Tensor& tensor) {
  return {tensor.values<float>().begin(), tensor.values<float>().end()};
}

inline thaw::Tensor scalar(float value) { return {thaw::Shape{}, Floats{value}}; }

inline std::string content_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

template <class T>
constexpr bool kIsValue = std::is_copy_constructible_v<T> && std::is_copy_assignable_v<T> &&
                          std::is_nothrow_move_constructible_v<T> && std::is_move_assignable_v<T>;
