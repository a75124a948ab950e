#include "protocol/parsed_size.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

namespace thaw::serve {

size_t parsed_size(std::string_view bytes, const google::protobuf::Descriptor& type) {
  using Wire = google::protobuf::internal::WireFormatLite;
  constexpr size_t kBytesOfMessage = 256;
  constexpr size_t kBytesOfString = 64;
  constexpr size_t kBytesOfNumber = 16;
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  size_t size = 0;
  // What is damaged is left for the parser to refuse.
  while (const std::uint32_t tag = stream.ReadTag()) {
    const int start = stream.CurrentPosition();
    if (Wire::GetTagWireType(tag) != Wire::WIRETYPE_LENGTH_DELIMITED) {
      const bool is_whole = Wire::SkipField(&stream, tag);
      const bool is_group = Wire::GetTagWireType(tag) == Wire::WIRETYPE_START_GROUP;
      size += is_group ? kBytesOfString * (stream.CurrentPosition() - start) : kBytesOfNumber;
      if (!is_whole) break;
      continue;
    }
    int length = 0;
    if (!stream.ReadVarintSizeAsInt(&length)) break;
    const std::string_view content = bytes.substr(stream.CurrentPosition(), length);
    const google::protobuf::FieldDescriptor* field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
    const google::protobuf::Descriptor* inner = field ? field->message_type() : nullptr;
    size += inner ? kBytesOfMessage + parsed_size(content, *inner) : kBytesOfString;
    if (!stream.Skip(length)) break;
  }
  return size;
}

}  // namespace thaw::serve
