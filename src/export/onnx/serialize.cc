#include <google/protobuf/io/coded_stream.h>

#include <array>

#include "export/onnx/model.pb.h"
#include "export/onnx/writer.h"

// A message would hold a second copy of every weight, and its encoding a third. So the three fields that lead to the
// weights are appended to the encodings of their messages, which the wire format allows in any order.
namespace thaw::exporting::onnx {
namespace {

using google::protobuf::io::CodedOutputStream;

// That of protobuf.
constexpr size_t kMostBytes = INT32_MAX;

void require_fit(size_t bytes) {
  require(bytes <= kMostBytes, ErrorKind::Unsupported, "an ONNX file holds 2 GB at most. Try --weights f16.");
}

Bytes encoded(const google::protobuf::MessageLite& message) {
  require_fit(message.ByteSizeLong());
  Bytes bytes;
  bytes.append(message.SerializeAsString());
  return bytes;
}

void append_field(Bytes& message, std::uint32_t number, const Bytes& content) {
  constexpr std::uint32_t kLengthDelimited = 2;
  std::array<std::uint8_t, 16> header{};
  std::uint8_t* end = CodedOutputStream::WriteTagToArray(number << 3U | kLengthDelimited, header.data());
  end = CodedOutputStream::WriteVarint64ToArray(content.size(), end);
  message.append(std::string(header.data(), end));
  message.append(content);
}

Bytes encoded(const Initializer& initializer) {
  proto::Tensor tensor;
  for (const int64_t size : initializer.tensor.shape()) tensor.add_dims(size);
  tensor.set_data_type(static_cast<proto::DataType>(code_of(initializer.tensor.dtype())));
  tensor.set_name(initializer.name);
  Bytes data;
  data.append(initializer.tensor);
  Bytes bytes = encoded(tensor);
  append_field(bytes, proto::Tensor::kRawDataFieldNumber, data);
  return bytes;
}

}  // namespace

Bytes serialize(const proto::Model& model, const proto::Graph& graph, const std::vector<Initializer>& initializers) {
  Bytes whole_graph = encoded(graph);
  for (const Initializer& initializer : initializers)
    append_field(whole_graph, proto::Graph::kInitializerFieldNumber, encoded(initializer));
  Bytes file = encoded(model);
  append_field(file, proto::Model::kGraphFieldNumber, whole_graph);
  require_fit(file.size());
  return file;
}

}  // namespace thaw::exporting::onnx
