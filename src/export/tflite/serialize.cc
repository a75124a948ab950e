#include <flatbuffers/flatbuffer_builder.h>

#include "export/tflite/writer.h"

namespace thaw::exporting::tflite {
namespace {

using Ref = flatbuffers::Offset<void>;
/// A field that is an empty Ref is left out.
using Field = std::variant<Ref, std::int8_t, int32_t, float>;

constexpr int32_t kSchemaVersion = 3;
constexpr size_t kBufferAlignment = 16;

class Serializer {
 public:
  explicit Serializer(size_t room) : builder_(room) { builder_.ForceDefaults(true); }

  flatbuffers::DetachedBuffer model(const File& file) {
    // The buffers come first, which puts them at the end of the file.
    const Ref buffers = list(file.buffers, &Serializer::buffer);
    const Ref subgraphs = list(file.subgraphs, &Serializer::subgraph);
    const Ref codes = list(codes_, &Serializer::operator_code);
    const Ref signatures = builder_.CreateVector(std::vector{signature(file.subgraphs[0])}).Union();
    builder_.Finish(table({kSchemaVersion, codes, subgraphs, string("thaw"), buffers, Ref(), Ref(), signatures}),
                    "TFL3");
    return builder_.Release();
  }

 private:
  /// The fields are in the schema's order.
  Ref table(const std::vector<Field>& fields) {
    const auto start = builder_.StartTable();
    for (size_t i = 0; i < fields.size(); ++i) {
      const auto slot = flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(i));
      const auto add = [&]<class T>(T value) {
        if constexpr (std::is_same_v<T, Ref>) {
          builder_.AddOffset(slot, value);
        } else {
          builder_.AddElement(slot, value, T{});
        }
      };
      std::visit(add, fields[i]);
    }
    return {builder_.EndTable(start)};
  }

  template <class Items, class Write>
  Ref list(const Items& items, Write write) {
    std::vector<Ref> refs(items.size());
    std::ranges::transform(items, refs.begin(), [&](const auto& item) { return (this->*write)(item); });
    return builder_.CreateVector(refs).Union();
  }

  Ref string(const std::string& value) { return builder_.CreateString(value).Union(); }
  Ref numbers(const Indices& values) { return builder_.CreateVector(values).Union(); }

  Ref buffer(const Tensor& tensor) {
    const auto bytes = tensor.bytes();
    if (bytes.empty()) return table({});
    builder_.ForceVectorAlignment(bytes.size(), 1, kBufferAlignment);
    return table({builder_.CreateVector(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()).Union()});
  }

  // A size that varies is 1 in the shape, and -1 in the shape's signature.
  Ref tensor(const TensorEntry& entry) {
    const Indices signature(entry.shape.begin(), entry.shape.end());
    Indices shape = signature;
    std::ranges::replace(shape, -1, 1);
    const std::int8_t has_rank = 1;
    return table({numbers(shape), code_of(entry.dtype), static_cast<int32_t>(entry.buffer), string(entry.name), Ref(),
                  Ref(), Ref(), shape == signature ? Ref() : numbers(signature), has_rank});
  }

  Ref operation(const Operator& op) {
    if (std::ranges::find(codes_, op.code) == codes_.end()) codes_.push_back(op.code);
    std::vector<Field> fields;
    for (const auto& option : op.options.fields) std::visit([&](auto value) { fields.emplace_back(value); }, option);
    return table({static_cast<int32_t>(std::ranges::find(codes_, op.code) - codes_.begin()), numbers(op.inputs),
                  numbers(op.outputs), static_cast<std::int8_t>(op.options.type),
                  op.options.type == OptionsType::None ? Ref() : table(fields)});
  }

  Ref operator_code(Builtin code) {
    const auto number = static_cast<int32_t>(code);
    const int32_t version = code == Builtin::BroadcastTo ? 2 : 1;  // It has no first version.
    return table({static_cast<std::int8_t>(std::min(number, INT8_MAX)), Ref(), version, number});
  }

  Ref subgraph(const Subgraph& graph) {
    return table({list(graph.tensors, &Serializer::tensor), numbers(graph.inputs), numbers(graph.outputs),
                  list(graph.operators, &Serializer::operation)});
  }

  Ref signature(const Subgraph& graph) {
    const auto named = [&](const Indices& indices) {
      std::vector<Ref> entries;
      for (const int32_t index : indices) entries.push_back(table({string(graph.tensors[index].name), index}));
      return builder_.CreateVector(entries).Union();
    };
    return table({named(graph.inputs), named(graph.outputs), string("serving_default")});
  }

  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Builtin> codes_;
};

}  // namespace

Bytes serialize(const File& file) {
  // Enough room from the start, since growing would copy the weights.
  constexpr size_t kRoomForAnEntry = 256;
  size_t room = kRoomForAnEntry;
  for (const Tensor& tensor : file.buffers) room += tensor.bytes().size() + kRoomForAnEntry;
  for (const Subgraph& graph : file.subgraphs) {
    for (const TensorEntry& entry : graph.tensors)
      room += entry.name.size() + 2 * sizeof(int32_t) * entry.shape.size() + kRoomForAnEntry;
    for (const Operator& op : graph.operators) room += sizeof(int32_t) * op.inputs.size();
  }
  require(room < FLATBUFFERS_MAX_BUFFER_SIZE, "a TFLite file holds 2 GB at most. Try --weights f16.");
  const auto buffer = std::make_shared<flatbuffers::DetachedBuffer>(Serializer(room).model(file));
  Bytes bytes;
  bytes.append(Tensor::view(DType::UInt8, {static_cast<int64_t>(buffer->size())}, buffer->data(), buffer));
  return bytes;
}

}  // namespace thaw::exporting::tflite
