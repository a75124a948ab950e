#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace thaw {

/// TensorFlow's quantized types appear as the integers that store them.
enum class DType : std::uint8_t {
  Float32,
  Float64,
  Float16,
  BFloat16,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Bool,
  Complex64,
  Complex128,
  String,  ///< Elements are std::string and hold any bytes.
  List,    ///< A tensor list inside a model, which cannot be fed or fetched. Not part of the public surface.
};

/// The size of each axis.
using Shape = std::vector<std::int64_t>;

/// NumPy's name for the type, such as "float32".
std::string_view to_string(DType dtype);

/// The dtype whose elements are T. The 16-bit floats have no C++ type; reach them through Tensor::bytes.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr int kWidth = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? DType::Int8 : DType::UInt8) + kWidth);
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::Float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::Float64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return DType::Complex64;
  } else if constexpr (std::is_same_v<T, std::complex<double>>) {
    return DType::Complex128;
  } else {
    static_assert(std::is_same_v<T, std::string>, "no dtype has elements of this type");
    return DType::String;
  }
}

/// A dense row-major array. Copies share the elements; clone() makes new ones.
class Tensor {
 public:
  /// No tensor at all: has_value() is false.
  Tensor() = default;

  /// Zeros, or empty strings.
  Tensor(DType dtype, Shape shape);

  /// A copy of `values`, which must fill `shape` exactly.
  template <class T>
  Tensor(Shape shape, const std::vector<T>& values) : Tensor(dtype_of<T>(), std::move(shape)) {
    check_size(values.size());
    std::copy(values.begin(), values.end(), data<T>());
  }

  /// The caller's memory, not copied. It must outlive the tensor, unless `owner` keeps it alive.
  static Tensor view(DType dtype, Shape shape, void* data, std::shared_ptr<void> owner = nullptr);

  bool has_value() const { return size_ >= 0; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  std::int64_t rank() const { return std::ssize(shape_); }
  /// The number of elements, or -1 for no tensor.
  std::int64_t size() const { return size_; }
  /// False for a view with no owner.
  bool owns_memory() const { return owner_ != nullptr; }

  /// The elements. Throws Error unless T is their type.
  template <class T>
  T* data() {
    if (dtype_ != dtype_of<T>()) throw_wrong_dtype(dtype_of<T>());
    return static_cast<T*>(data_);
  }
  template <class T>
  const T* data() const {
    if (dtype_ != dtype_of<T>()) throw_wrong_dtype(dtype_of<T>());
    return static_cast<const T*>(data_);
  }
  template <class T>
  std::span<T> values() {
    return {data<T>(), static_cast<std::size_t>(has_value() ? size_ : 0)};
  }
  template <class T>
  std::span<const T> values() const {
    return {data<T>(), static_cast<std::size_t>(has_value() ? size_ : 0)};
  }

  /// The memory of the elements, whatever their type.
  std::span<std::byte> bytes() { return {static_cast<std::byte*>(data_), byte_size_}; }
  std::span<const std::byte> bytes() const { return {static_cast<const std::byte*>(data_), byte_size_}; }

  /// The same elements under another shape of the same size.
  Tensor reshaped(Shape shape) const;
  Tensor clone() const;

 private:
  void check_size(std::size_t count) const;
  [[noreturn]] void throw_wrong_dtype(DType wanted) const;

  DType dtype_ = DType::Float32;
  Shape shape_;
  std::int64_t size_ = -1;
  std::size_t byte_size_ = 0;
  void* data_ = nullptr;
  std::shared_ptr<void> owner_;
};

/// Tensors by name.
using Tensors = std::map<std::string, Tensor>;

}  // namespace thaw
