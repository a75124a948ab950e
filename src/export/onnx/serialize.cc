#include <google/protobuf/io/coded_stream.h>

#include <array>

#include "export/onnx/model.pb.h"
#include "export/onnx/writer.h"

// A message would hold a second copy of every weight, and its encoding a third. So the three fields that lead to the
// weights are appended to the encodings of their messages, which the wire format allows in any order.
namespace thaw::exporting::onnx {
namespace {

using google::protobuf::io::CodedOutputStream;

Bytes encoded(const google::protobuf::MessageLite& message) {
  require(message.ByteSizeLong() <= INT32_MAX, ErrorKind::Unsupported, "an ONNX graph holds 2 GB at most");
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

/// Small tensors stay in the model, where tools look for shapes and axes.
bool is_worth_moving(const Tensor& tensor) {
  constexpr size_t kFewestBytes = 1024;
  return is_plain(tensor.dtype()) && tensor.bytes().size() >= kFewestBytes;
}

void move_to_weights(const Tensor& data, const std::string& location, Bytes& weights, proto::Tensor& tensor) {
  constexpr size_t kPage = 4096;  // So that a runtime can map each tensor.
  weights.append(std::string(-weights.size() % kPage, '\0'));
  const auto note = [&](const char* key, const std::string& value) {
    proto::Entry& entry = *tensor.add_external_data();
    entry.set_key(key);
    entry.set_value(value);
  };
  note("location", location);
  note("offset", std::to_string(weights.size()));
  note("length", std::to_string(data.bytes().size()));
  tensor.set_is_external(true);
  weights.append(data);
}

/// With a `location`, large tensors go to `weights`, which will be the file of that name.
Bytes encoded(const Initializer& initializer, const std::string* location, Bytes& weights) {
  const Tensor& data = initializer.tensor;
  proto::Tensor tensor;
  for (const int64_t size : data.shape()) tensor.add_dims(size);
  tensor.set_data_type(static_cast<proto::DataType>(code_of(data.dtype())));
  tensor.set_name(initializer.name);
  if (data.dtype() == DType::String) {
    for (const std::string& word : data.values<std::string>()) tensor.add_string_data(word);
    return encoded(tensor);
  }
  if (location && is_worth_moving(data)) {
    move_to_weights(data, *location, weights, tensor);
    return encoded(tensor);
  }
  Bytes content;
  content.append(data);
  Bytes bytes = encoded(tensor);
  append_field(bytes, proto::Tensor::kRawDataFieldNumber, content);
  return bytes;
}

}  // namespace

Files serialize(const proto::Model& model, const proto::Graph& graph, const std::vector<Initializer>& initializers,
                const Options& options) {
  const auto files_with = [&](const std::string* location) {
    Files files{encoded(model)};
    Bytes whole_graph = encoded(graph);
    for (const Initializer& initializer : initializers)
      append_field(whole_graph, proto::Graph::kInitializerFieldNumber, encoded(initializer, location, files.weights));
    append_field(files.model, proto::Model::kGraphFieldNumber, whole_graph);
    return files;
  };
  Files files = files_with(nullptr);
  if (files.model.size() > options.most_onnx_bytes) files = files_with(&options.weights_file);
  require(files.model.size() <= options.most_onnx_bytes, ErrorKind::Unsupported,
          "an ONNX file holds 2 GB at most, apart from its weights");
  return files;
}

}  // namespace thaw::exporting::onnx
