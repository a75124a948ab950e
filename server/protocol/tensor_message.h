#pragma once

#include <optional>

#include "thaw/tensor.h"

namespace thaw::tf::proto {
class Tensor;
class TensorShape;
}  // namespace thaw::tf::proto

namespace thaw::serve {

Tensor decode_tensor(const tf::proto::Tensor& message);

void encode_shape(const std::optional<Shape>& shape, tf::proto::TensorShape& message);

/// Clients of TensorFlow Serving read fields such as float_val, unless the server was told to pack its tensors.
enum class Packing : bool { Fields, Content };
void encode_tensor(const Tensor& tensor, int data_type, Packing packing, tf::proto::Tensor& message);

}  // namespace thaw::serve
