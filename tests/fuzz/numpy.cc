// Reads changed .npy and .npz files. Only an Error may come of it, and what is read must survive being written.

#include "io/numpy.h"

#include <cstring>

#include "core/budget.h"
#include "core/tensor.h"
#include "harness.h"

namespace thaw::fuzz {
namespace {

std::uint32_t crc32_of(std::string_view bytes) {
  std::uint32_t state = ~0U;
  for (const char byte : bytes) {
    state ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) state = (state >> 1U) ^ ((state & 1U) * 0xEDB88320);
  }
  return ~state;
}

/// For each entry that is not compressed, in the archive's directory and in the entry's own header.
void put_checksums_right(std::string& zip) {
  constexpr size_t kListingSize = 46;
  constexpr size_t kHeaderSize = 30;
  const auto number = [&](size_t at, size_t width) {
    size_t value = 0;
    std::memcpy(&value, &zip[at], width);
    return value;
  };
  for (size_t at = 0; (at = zip.find("PK\1\2", at)) != std::string::npos && at + kListingSize <= zip.size(); ++at) {
    const size_t header = number(at + 42, 4);
    if (number(at + 10, 2) != 0 || header + kHeaderSize > zip.size()) continue;
    const size_t start = std::min(header + kHeaderSize + number(header + 26, 2) + number(header + 28, 2), zip.size());
    const std::uint32_t checksum = crc32_of(std::string_view(zip).substr(start, number(at + 20, 4)));
    for (const size_t place : {at + 16, header + 14}) std::memcpy(&zip[place], &checksum, sizeof checksum);
  }
}

void check_round_trip(const Tensor& tensor) {
  const Tensor again = io::decode_npy(io::encode_npy(tensor));
  // A string may lose the zeros at its end.
  if (tensor.dtype() == DType::String ? again.shape() != tensor.shape() : !identical(again, tensor)) __builtin_trap();
  converted(tensor, DType::Float32);
}

void try_input(std::string bytes) {
  if (!io::is_npz(bytes)) return check_round_trip(io::decode_npy(bytes));
  put_checksums_right(bytes);
  for (const auto& entry : io::read_npz(as_file("arrays.npz", bytes))) check_round_trip(entry.second);
}

}  // namespace
}  // namespace thaw::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace thaw::fuzz;
  succeeds([&] { thaw::Budget(kLimits).govern([&] { try_input({reinterpret_cast<const char*>(data), size}); }); });
  return 0;
}
