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

}  // namespace thaw::tf
