#pragma once

#include <memory>

#include "graph/type.h"

namespace thaw::io {
class InputFile;
}

namespace thaw::tf {

namespace proto {
class Tensor;
class TensorShape;
}  // namespace proto

/// The dtype for a number of TensorFlow's DataType. A quantized type gives the integers that store it, and a reference
/// gives what it refers to. Refuses resources, variants and the types under 16 bits that are no integers.
DType decode_dtype(int data_type);

/// The number of the plain DataType that stands for `dtype`.
int encode_dtype(DType dtype);

PartialShape decode_shape(const proto::TensorShape& shape);

/// A tensor that is decoded when it is first needed.
class EncodedTensor {
 public:
  /// `file` holds the content if the message comes from read_skeleton(); otherwise it may be null.
  EncodedTensor(std::shared_ptr<const proto::Tensor> message, std::shared_ptr<const io::InputFile> file)
      : message_(std::move(message)), file_(std::move(file)) {}

  const Tensor& decoded() const;

 private:
  mutable std::shared_ptr<const proto::Tensor> message_;
  std::shared_ptr<const io::InputFile> file_;
  mutable Tensor decoded_;
};

/// The values of a message whose dtype and shape are stored elsewhere.
Tensor decode_values(const proto::Tensor& message, DType dtype, Shape shape);

}  // namespace thaw::tf
