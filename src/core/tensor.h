#pragma once

#include <memory>
#include <vector>

#include "core/dtype.h"
#include "core/shape.h"
#include "thaw/tensor.h"

namespace thaw {

/// Owned tensors and the arena start on a cache line.
constexpr size_t kAlignment = 64;

/// Aligned memory with unspecified content. Refuses a size that the budget or the machine cannot give.
std::shared_ptr<void> allocate_bytes(size_t count);

/// The bytes that a tensor would take. Refuses an overflow, and a shape that is beyond the limits.
size_t byte_size(DType dtype, const Shape& shape);

/// A tensor whose elements the caller is about to write.
Tensor uninitialized(DType dtype, Shape shape);

/// The tensor itself if it owns its memory, else a copy. Use it to keep a tensor beyond the current call.
inline Tensor retained(const Tensor& tensor) { return tensor.owns_memory() ? tensor : tensor.clone(); }

/// Copies `count` elements between tensors of one dtype, strings included.
void copy_elements(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset, int64_t count);

/// Whether dtype, shape and every bit agree.
bool identical(const Tensor& a, const Tensor& b);

/// Converts as TensorFlow's Cast does, between tensors of one size.
void convert(const Tensor& from, Tensor& to);
Tensor converted(const Tensor& tensor, DType dtype);

/// The elements of an integer or boolean tensor.
Ints to_ints(const Tensor& tensor);
/// The only element of an integer or boolean tensor.
int64_t to_int(const Tensor& tensor);
/// The only element of a real tensor.
double to_double(const Tensor& tensor);

template <class T>
Tensor scalar_tensor(const T& value) {
  return Tensor(Shape{}, std::vector<T>{value});
}

template <class T>
Tensor vector_tensor(const std::vector<T>& values) {
  return Tensor({std::ssize(values)}, values);
}

}  // namespace thaw
