#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "thaw/tensor.h"

namespace thaw::io {

bool is_npy(std::string_view head);
bool is_npz(std::string_view head);

/// Fills `target` with the next `count` bytes of a stream, or throws.
using ByteSource = std::function<void(void* target, std::size_t count)>;

/// Reads an array in any order and endianness from a stream of `size` bytes. Unicode strings become UTF-8.
Tensor decode_npy(const ByteSource& source, std::uint64_t size);
Tensor decode_npy(std::string_view bytes);
/// NumPy has no bfloat16, so that type is written as float32.
std::string encode_npy(const Tensor& tensor);

/// The keys are those that numpy.load shows. A zip bomb is refused before anything is unpacked.
Tensors read_npz(const std::filesystem::path& path);
/// A key that is not printable, or would lead out of the folder that the archive is unpacked in, is percent-encoded.
void write_npz(const std::filesystem::path& path, const Tensors& tensors);

}  // namespace thaw::io
