#include "export/tflite/versions.h"
#include "ops/rules.h"

namespace thaw::exporting::tflite {
namespace {

using flatbuffers::Offset;

constexpr std::uint32_t kSchemaVersion = 3;
constexpr size_t kBufferAlignment = 16;

/// As text, in 16 bytes.
Tensor runtime_version(const File& file) {
  Tensor bytes(DType::UInt8, {16});
  std::ranges::copy(first_runtime_for(file), bytes.data<std::uint8_t>());
  return bytes;
}

// A table's parts are made one statement at a time. As arguments their order, and so the file, would be the compiler's
// choice.
class Serializer {
 public:
  explicit Serializer(size_t room) : builder_(room) { builder_.ForceDefaults(true); }

  flatbuffers::DetachedBuffer model(const File& file) {
    // The buffers come first, which puts them at the end of the file.
    const auto buffers = list(ops::joined(file.buffers, {runtime_version(file)}), &Serializer::buffer);
    const auto subgraphs = list(file.subgraphs, &Serializer::subgraph);
    const auto codes = list(codes_, &Serializer::operator_code);
    const auto signatures = builder_.CreateVector(std::vector{signature(file.subgraphs[0])});
    const auto metadata = builder_.CreateVector(
        std::vector{schema::CreateMetadataDirect(builder_, "min_runtime_version", file.buffers.size())});
    const auto description = builder_.CreateString("thaw");
    schema::FinishModelBuffer(builder_, schema::CreateModel(builder_, kSchemaVersion, codes, subgraphs, description,
                                                            buffers, metadata, signatures));
    return builder_.Release();
  }

 private:
  /// With its version.
  using Code = std::pair<Builtin, int32_t>;

  template <class Items, class Table, class Item>
  Offset<flatbuffers::Vector<Offset<Table>>> list(const Items& items, Offset<Table> (Serializer::*write)(Item)) {
    std::vector<Offset<Table>> tables(items.size());
    std::ranges::transform(items, tables.begin(), [&](Item item) { return (this->*write)(item); });
    return builder_.CreateVector(tables);
  }

  Offset<schema::Buffer> buffer(const Tensor& tensor) {
    const auto bytes = tensor.bytes();
    if (bytes.empty()) return schema::CreateBuffer(builder_);
    builder_.ForceVectorAlignment(bytes.size(), 1, kBufferAlignment);
    return schema::CreateBuffer(
        builder_, builder_.CreateVector(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()));
  }

  // A size that varies is the least that runs in the shape, and -1 in the shape's signature.
  Offset<schema::Tensor> tensor(const TensorEntry& entry) {
    const Indices signature(entry.shape.begin(), entry.shape.end());
    Indices shape = signature;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] < 0)
        shape[axis] = narrow(std::max<int64_t>(entry.least_sizes.empty() ? 1 : entry.least_sizes[axis], 1));
    }
    const auto& [scales, zero_point, axis] = entry.quantization;
    const Ints zero_points(scales.size(), zero_point);
    const Offset<schema::Quantization> quantization =
        scales.empty() ? 0
                       : schema::CreateQuantizationDirect(builder_, &scales, &zero_points, static_cast<int32_t>(axis));
    return schema::CreateTensorDirect(builder_, &shape, code_of(entry.dtype), entry.buffer, entry.name.c_str(),
                                      quantization, entry.is_variable, shape == signature ? nullptr : &signature,
                                      /*has_rank=*/true);
  }

  Offset<schema::Operator> operation(const Operator& op) {
    const Code code{op.code, version_of(op, *subgraph_)};
    if (std::ranges::find(codes_, code) == codes_.end()) codes_.push_back(code);
    const schema::OptionsUnion& options = op.options.options;
    return schema::CreateOperatorDirect(builder_, std::ranges::find(codes_, code) - codes_.begin(), &op.inputs,
                                        &op.outputs, options.type, options.Pack(builder_));
  }

  Offset<schema::OperatorCode> operator_code(Code code) {
    const auto short_code = static_cast<std::int8_t>(std::min(static_cast<int32_t>(code.first), INT8_MAX));
    return schema::CreateOperatorCode(builder_, short_code, code.second, code.first);
  }

  Offset<schema::Subgraph> subgraph(const Subgraph& graph) {
    subgraph_ = &graph;
    const auto tensors = list(graph.tensors, &Serializer::tensor);
    const auto inputs = builder_.CreateVector(graph.inputs);
    const auto outputs = builder_.CreateVector(graph.outputs);
    const auto operators = list(graph.operators, &Serializer::operation);
    return schema::CreateSubgraph(builder_, tensors, inputs, outputs, operators);
  }

  Offset<schema::Signature> signature(const Subgraph& graph) {
    const auto named = [&](const Indices& indices) {
      std::vector<Offset<schema::NamedTensor>> entries;
      for (const int32_t index : indices)
        entries.push_back(schema::CreateNamedTensorDirect(builder_, graph.tensors[index].name.c_str(), index));
      return entries;
    };
    const auto inputs = named(graph.inputs);
    const auto outputs = named(graph.outputs);
    return schema::CreateSignatureDirect(builder_, &inputs, &outputs, "serving_default");
  }

  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Code> codes_;
  const Subgraph* subgraph_ = nullptr;
};

}  // namespace

Bytes serialize(const File& file) {
  // Enough room from the start, since growing would copy the weights.
  constexpr size_t kRoomForAnEntry = 256;
  size_t room = 2 * kRoomForAnEntry;
  for (const Tensor& tensor : file.buffers) room += tensor.bytes().size() + kRoomForAnEntry;
  for (const Subgraph& graph : file.subgraphs) {
    for (const TensorEntry& entry : graph.tensors)
      room += entry.name.size() + 2 * sizeof(int32_t) * entry.shape.size() +
              (sizeof(float) + sizeof(int64_t)) * entry.quantization.scales.size() + kRoomForAnEntry;
    for (const Operator& op : graph.operators) room += sizeof(int32_t) * op.inputs.size();
  }
  require(room < FLATBUFFERS_MAX_BUFFER_SIZE, ErrorKind::Unsupported,
          "a TFLite file holds 2 GB at most. Try --weights f16.");
  const auto buffer = std::make_shared<flatbuffers::DetachedBuffer>(Serializer(room).model(file));
  Bytes bytes;
  bytes.append(Tensor::view(DType::UInt8, {static_cast<int64_t>(buffer->size())}, buffer->data(), buffer));
  return bytes;
}

}  // namespace thaw::exporting::tflite
