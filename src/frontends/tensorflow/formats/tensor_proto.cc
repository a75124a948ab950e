#include "frontends/tensorflow/formats/tensor_proto.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/spending.h"
#include "frontends/tensorflow/formats/tensor.pb.h"
#include "io/byte_reader.h"
#include "io/file.h"

namespace thaw::tf {
namespace {

constexpr int kReferenceOffset = 100;

using DataTypeEntry = std::pair<int, DType>;
/// The quantized types come last, so that a search by dtype finds the plain one.
constexpr auto kDataTypes = std::to_array<DataTypeEntry>({
    {proto::DT_FLOAT, DType::Float32},       {proto::DT_INT32, DType::Int32},
    {proto::DT_INT64, DType::Int64},         {proto::DT_BOOL, DType::Bool},
    {proto::DT_STRING, DType::String},       {proto::DT_DOUBLE, DType::Float64},
    {proto::DT_HALF, DType::Float16},        {proto::DT_BFLOAT16, DType::BFloat16},
    {proto::DT_INT8, DType::Int8},           {proto::DT_INT16, DType::Int16},
    {proto::DT_UINT8, DType::UInt8},         {proto::DT_UINT16, DType::UInt16},
    {proto::DT_UINT32, DType::UInt32},       {proto::DT_UINT64, DType::UInt64},
    {proto::DT_COMPLEX64, DType::Complex64}, {proto::DT_COMPLEX128, DType::Complex128},
    {proto::DT_QINT8, DType::Int8},          {proto::DT_QINT16, DType::Int16},
    {proto::DT_QINT32, DType::Int32},        {proto::DT_QUINT8, DType::UInt8},
    {proto::DT_QUINT16, DType::UInt16},
});

int without_reference(int data_type) { return data_type > kReferenceOffset ? data_type - kReferenceOffset : data_type; }

/// Where a field has fewer values than the tensor has elements, the last one repeats. With none they stay zero.
template <class T, class Field>
void fill(Tensor& tensor, const Field& field, int64_t parts = 1) {
  const int64_t given = field.size() / parts * parts;
  const int64_t wanted = tensor.size() * parts;
  if (wanted == 0) return;  // tf.zeros writes its one value into an empty tensor too.
  require(given <= wanted, "a tensor of {} holds {} values", tensor, given / parts);
  if (given == 0) return;
  T* elements = reinterpret_cast<T*>(tensor.bytes().data());
  std::copy_n(field.begin(), given, elements);
  for (int64_t i = given; i < wanted; ++i) elements[i] = elements[i - parts];
}

/// A string tensor's content is the lengths as varints, and then the bytes.
void unpack_strings(std::string_view content, Tensor& tensor) {
  io::ByteReader reader(content);
  std::vector<size_t> lengths(tensor.size());
  for (size_t& length : lengths) length = reader.varint();
  for (size_t i = 0; i < lengths.size(); ++i) tensor.data<std::string>()[i] = reader.take(lengths[i]);
}

Tensor decode_content(const std::string& content, DType dtype, Shape shape) {
  require(
      dtype == DType::String ? element_count(shape) <= std::ssize(content) : byte_size(dtype, shape) == content.size(),
      "a tensor of {}{} holds {} bytes", dtype, shape, content.size());
  Tensor tensor = uninitialized(dtype, std::move(shape));
  if (dtype == DType::String) {
    unpack_strings(content, tensor);
  } else if (dtype == DType::Bool) {
    std::ranges::transform(content, tensor.data<bool>(), [](char byte) { return byte != 0; });
  } else {
    std::memcpy(tensor.bytes().data(), content.data(), content.size());
  }
  return tensor;
}

/// Shares the message's bytes where it can, and then keeps the message alive.
Tensor decode_tensor(const std::shared_ptr<const proto::Tensor>& message, const io::InputFile* file) {
  const DType dtype = decode_dtype(message->dtype());
  PartialShape shape = decode_shape(message->tensor_shape());
  require(shape.has_value(), "a constant has no shape");
  const auto is_verbatim = [&](size_t bytes) {
    return is_plain(dtype) && dtype != DType::Bool && bytes == byte_size(dtype, *shape);
  };
  if (const size_t size = message->content_size(); file != nullptr && size > 0) {
    const size_t offset = message->content_offset();
    if (!is_verbatim(size)) return decode_content(file->read(offset, size), dtype, std::move(*shape));
    file->check_range(offset, size);
    Tensor tensor = uninitialized(dtype, std::move(*shape));
    file->read(offset, size, tensor.bytes().data());
    return tensor;
  }
  const std::string& content = message->tensor_content();
  // A short string lies inside its object, where it may not be aligned.
  if (content.size() < kAlignment || !is_verbatim(content.size()))
    return decode_values(*message, dtype, std::move(*shape));
  return Tensor::view(dtype, std::move(*shape), const_cast<char*>(content.data()),
                      std::const_pointer_cast<proto::Tensor>(message));
}

}  // namespace

DType decode_dtype(int data_type) {
  const auto* found = std::ranges::find(kDataTypes, without_reference(data_type), &DataTypeEntry::first);
  if (found != kDataTypes.end()) return found->second;
  fail(ErrorKind::Unsupported, "tensors of type {} are not supported",
       proto::DataType_IsValid(data_type) ? proto::DataType_Name(data_type) : std::to_string(data_type));
}

int encode_dtype(DType dtype) {
  const auto* found = std::ranges::find(kDataTypes, dtype, &DataTypeEntry::second);
  return found != kDataTypes.end() ? found->first : proto::DT_VARIANT;
}

PartialShape decode_shape(const proto::TensorShape& shape) {
  if (shape.unknown_rank()) return std::nullopt;
  Shape sizes;
  for (const auto& dim : shape.dim()) sizes.push_back(std::max<int64_t>(dim.size(), -1));
  return sizes;
}

Tensor decode_values(const proto::Tensor& message, DType dtype, Shape shape) {
  if (!message.tensor_content().empty()) return decode_content(message.tensor_content(), dtype, std::move(shape));
  Tensor tensor(dtype, std::move(shape));
  switch (dtype) {
    case DType::Float32: fill<float>(tensor, message.float_val()); break;
    case DType::Float64: fill<double>(tensor, message.double_val()); break;
    case DType::Float16:
    case DType::BFloat16: fill<std::uint16_t>(tensor, message.half_val()); break;
    case DType::Int8:
    case DType::UInt8: fill<std::uint8_t>(tensor, message.int_val()); break;
    case DType::Int16:
    case DType::UInt16: fill<std::uint16_t>(tensor, message.int_val()); break;
    case DType::Int32: fill<int32_t>(tensor, message.int_val()); break;
    case DType::Int64: fill<int64_t>(tensor, message.int64_val()); break;
    case DType::UInt32: fill<std::uint32_t>(tensor, message.uint32_val()); break;
    case DType::UInt64: fill<std::uint64_t>(tensor, message.uint64_val()); break;
    case DType::Bool: fill<bool>(tensor, message.bool_val()); break;
    case DType::Complex64: fill<float>(tensor, message.scomplex_val(), 2); break;
    case DType::Complex128: fill<double>(tensor, message.dcomplex_val(), 2); break;
    case DType::String:
      if (const int given = message.string_val_size(); given > 0 && given < tensor.size())
        require_room(byte_size(DType::UInt8, {tensor.size() - given, std::ssize(message.string_val(given - 1))}));
      fill<std::string>(tensor, message.string_val());
      break;
    case DType::List: break;
  }
  return tensor;
}

const Tensor& EncodedTensor::decoded() const {
  if (message_) {
    decoded_ = decode_tensor(message_, file_.get());
    message_.reset();
  }
  return decoded_;
}

}  // namespace thaw::tf
