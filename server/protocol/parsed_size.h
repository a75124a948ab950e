#pragma once

#include <cstddef>
#include <string_view>

namespace google::protobuf {
class Descriptor;
}

namespace thaw::serve {

/// Roughly the memory of the objects that parsing would make. Two bytes on the wire can be a message of hundreds.
std::size_t parsed_size(std::string_view bytes, const google::protobuf::Descriptor& type);

}  // namespace thaw::serve
