#include "protocol/tensor_message.h"

#include <algorithm>
#include <limits>

#include "base/status.h"
#include "frontends/tensorflow/formats/tensor.pb.h"
#include "frontends/tensorflow/formats/tensor_proto.h"

namespace thaw::serve {
namespace {

/// The tensor's bytes, read as T.
template <class T, class Field>
void append(const Tensor& tensor, Field* field) {
  const std::span values(reinterpret_cast<const T*>(tensor.bytes().data()), tensor.bytes().size() / sizeof(T));
  field->Add(values.begin(), values.end());
}

void fill_fields(const Tensor& tensor, tf::proto::Tensor& message) {
  switch (tensor.dtype()) {
    case DType::Float32: return append<float>(tensor, message.mutable_float_val());
    case DType::Float64: return append<double>(tensor, message.mutable_double_val());
    case DType::Float16:
    case DType::BFloat16: return append<std::uint16_t>(tensor, message.mutable_half_val());
    case DType::Int8: return append<std::int8_t>(tensor, message.mutable_int_val());
    case DType::Int16: return append<std::int16_t>(tensor, message.mutable_int_val());
    case DType::Int32: return append<std::int32_t>(tensor, message.mutable_int_val());
    case DType::Int64: return append<std::int64_t>(tensor, message.mutable_int64_val());
    case DType::UInt8: return append<std::uint8_t>(tensor, message.mutable_int_val());
    case DType::UInt16: return append<std::uint16_t>(tensor, message.mutable_int_val());
    case DType::UInt32: return append<std::uint32_t>(tensor, message.mutable_uint32_val());
    case DType::UInt64: return append<std::uint64_t>(tensor, message.mutable_uint64_val());
    case DType::Bool: return append<bool>(tensor, message.mutable_bool_val());
    case DType::Complex64: return append<float>(tensor, message.mutable_scomplex_val());
    case DType::Complex128: return append<double>(tensor, message.mutable_dcomplex_val());
    default:
      for (const std::string& value : tensor.values<std::string>()) message.add_string_val(value);
  }
}

}  // namespace

Tensor decode_tensor(const tf::proto::Tensor& message) {
  require(message.dtype() != tf::proto::DT_INVALID, "it has no dtype");
  require(message.tensor_shape().dim_size() <= kMostAxes, "it has over {} axes", kMostAxes);
  std::optional<Shape> shape = tf::decode_shape(message.tensor_shape());
  require(shape && std::ranges::count(*shape, -1) == 0, "its shape is not fully known");
  return tf::decode_values(message, tf::decode_dtype(message.dtype()), std::move(*shape));
}

void encode_shape(const std::optional<Shape>& shape, tf::proto::TensorShape& message) {
  message.set_unknown_rank(!shape);
  for (const std::int64_t size : shape.value_or(Shape())) message.add_dim()->set_size(size);
}

void encode_tensor(const Tensor& tensor, int data_type, Packing packing, tf::proto::Tensor& message) {
  expect(tensor.bytes().size() < std::numeric_limits<int>::max(), Code::ResourceExhausted,
         "an output is {}, and an answer ends at 2 GB", tensor);
  message.set_dtype(static_cast<tf::proto::DataType>(data_type));
  encode_shape(tensor.shape(), *message.mutable_tensor_shape());
  if (packing == Packing::Fields || tensor.dtype() == DType::String) return fill_fields(tensor, message);
  message.mutable_tensor_content()->assign(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
}

}  // namespace thaw::serve
