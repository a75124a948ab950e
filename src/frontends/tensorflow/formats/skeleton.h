#pragma once

#include <optional>
#include <string>

#include "io/file.h"

namespace google::protobuf {
class Descriptor;
}

namespace thaw::tf {

/// The binary message in `file`, in which each large tensor has the place of its content instead of the content.
/// Weights are then read once, straight into their tensors, and only if they are needed. Absent if the file holds no
/// message of this type.
std::optional<std::string> read_skeleton(const io::InputFile& file, const google::protobuf::Descriptor& type);

/// The size that a file or some bytes would need, if they are the beginning of a model. 0 where they do not break off
/// inside one of its fields.
std::uint64_t size_if_whole(const io::InputFile& file);
std::uint64_t size_if_whole(std::string_view bytes);

}  // namespace thaw::tf
