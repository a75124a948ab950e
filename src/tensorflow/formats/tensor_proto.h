#pragma once

#include <memory>

#include "graph/type.h"

namespace thaw::tf {

namespace proto {
class Tensor;
class TensorShape;
}  // namespace proto

/// The dtype for a number of TensorFlow's DataType. A quantized type gives the integers that store it, and a reference
/// gives what it refers to. Refuses resources, variants and the types under 16 bits that are no integers.
DType decode_dtype(int data_type);
bool is_quantized(int data_type);

PartialShape decode_shape(const proto::TensorShape& shape);

/// The tensor shares the message's bytes where it can, and keeps the message alive.
Tensor decode_tensor(const std::shared_ptr<const proto::Tensor>& message);

/// The values of a message whose dtype and shape are stored elsewhere.
Tensor decode_values(const proto::Tensor& message, DType dtype, Shape shape);

}  // namespace thaw::tf
