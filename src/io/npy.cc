#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "core/error.h"
#include "core/spending.h"
#include "core/tensor.h"
#include "io/byte_reader.h"
#include "io/numpy.h"
#include "io/unicode.h"

namespace thaw::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
/// All that version 1 allows. Only structured arrays need more.
constexpr int64_t kLongestHeader = 0xFFFF;

constexpr auto kTypeCodes = std::to_array<std::pair<std::string_view, DType>>({
    {"f4", DType::Float32},
    {"f8", DType::Float64},
    {"f2", DType::Float16},
    {"i1", DType::Int8},
    {"i2", DType::Int16},
    {"i4", DType::Int32},
    {"i8", DType::Int64},
    {"u1", DType::UInt8},
    {"u2", DType::UInt16},
    {"u4", DType::UInt32},
    {"u8", DType::UInt64},
    {"b1", DType::Bool},
    {"c8", DType::Complex64},
    {"c16", DType::Complex128},
});

struct Header {
  DType dtype = DType::String;
  bool unicode = false;
  bool big_endian = false;
  bool fortran_order = false;
  int64_t item_size = 0;
  Shape shape;
};

/// The text from the value of `key` on, in the header's Python dictionary.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const size_t value = dictionary.find_first_not_of(": ", dictionary.find(':', dictionary.find(key)));
  require(value != std::string_view::npos, "the .npy header has no '{}'", key);
  return dictionary.substr(value);
}

int64_t take_size(std::string_view& rest) {
  int64_t size = -1;
  const char* end = std::from_chars(rest.data(), rest.data() + rest.size(), size).ptr;
  require(size >= 0, "the .npy header is corrupt");
  rest.remove_prefix(end - rest.data());
  return size;
}

void parse_type(std::string_view value, Header& header) {
  require(value.starts_with('\'') || value.starts_with('"'), ErrorKind::Unsupported,
          "structured arrays are not supported");
  std::string_view code = value.substr(1, value.find(value[0], 1) - 1);
  header.big_endian = code.starts_with('>');
  code.remove_prefix(std::min(code.find_first_not_of("<>|="), code.size()));
  require(!code.starts_with('O'), "the array holds pickled Python objects. Save it with a numeric or string dtype.");
  if (code.starts_with('S') || code.starts_with('U')) {
    header.unicode = code.starts_with('U');
    code.remove_prefix(1);
    header.item_size = element_count(Shape{take_size(code), header.unicode ? 4 : 1});
    require(header.item_size > 0, "the array's strings have no width");
    return;
  }
  const auto* known = std::ranges::find_if(kTypeCodes, [&](const auto& entry) { return entry.first == code; });
  require(known != kTypeCodes.end(), ErrorKind::Unsupported, "NumPy's dtype '{}' is not supported", code);
  header.dtype = known->second;
  header.item_size = element_size(header.dtype);
}

Header parse_header(std::string_view dictionary) {
  Header header;
  parse_type(value_of(dictionary, "descr"), header);
  const std::string_view order = value_of(dictionary, "fortran_order");
  header.fortran_order = order.starts_with("True");
  require(header.fortran_order || order.starts_with("False"), "the .npy header is corrupt");
  std::string_view sizes = value_of(dictionary, "shape");
  while (true) {
    // Python 2 put an L after long integers.
    sizes.remove_prefix(std::min(sizes.find_first_not_of("(, L"), sizes.size()));
    if (sizes.starts_with(')')) return header;
    header.shape.push_back(take_size(sizes));
  }
}

Tensor read_strings(const ByteSource& source, const Header& header) {
  Tensor tensor(DType::String, header.shape);
  for (std::string& item : tensor.values<std::string>()) {
    item.resize(header.item_size);
    source(item.data(), item.size());
    if (header.unicode) item = decode(item, header.big_endian ? "UTF-32BE" : "UTF-32LE");
    // NumPy pads with zeros. A lone string with zeros inside it is a binary file, whose last zeros are its own.
    const size_t length = item.find_last_not_of('\0') + 1;
    if (tensor.size() > 1 || item.find('\0') >= length) item.resize(length);
  }
  return tensor;
}

Tensor read_numbers(const ByteSource& source, const Header& header) {
  Tensor tensor = uninitialized(header.dtype, header.shape);
  const std::span<std::byte> bytes = tensor.bytes();
  source(bytes.data(), bytes.size());
  if (header.big_endian) swap_bytes(tensor);
  if (header.dtype == DType::Bool) normalize_flags(tensor);
  return tensor;
}

Tensor from_fortran_order(const Tensor& stored) {
  if (stored.rank() < 2 || stored.size() == 0) return stored;
  Tensor result = uninitialized(stored.dtype(), stored.shape());
  Ints index(stored.rank(), 0);
  for (int64_t at = 0; at < stored.size(); ++at, next_index(index, stored.shape())) {
    int64_t from = 0;
    for (int64_t axis = stored.rank(); axis-- > 0;) from = from * stored.shape()[axis] + index[axis];
    copy_elements(stored, from, result, at, 1);
  }
  return result;
}

std::string encode_header(std::string_view type, const Shape& shape) {
  std::string dictionary = text("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", type, join(shape, ", "),
                                shape.size() == 1 ? "," : "");
  constexpr int64_t kPreamble = kMagic.size() + 4;
  const int64_t length = round_up(kPreamble + std::ssize(dictionary) + 1, 64) - kPreamble;
  require(length <= kLongestHeader, "a tensor of rank {} cannot be saved", shape.size());
  dictionary.resize(length - 1, ' ');
  return std::string(kMagic) + '\1' + '\0' + static_cast<char>(length) + static_cast<char>(length >> 8) + dictionary +
         '\n';
}

}  // namespace

bool is_npy(std::string_view head) { return head.starts_with(kMagic); }

Tensor decode_npy(const ByteSource& source, std::uint64_t size) {
  const auto take = [&](std::uint64_t count) {
    require(count <= size, "the .npy header is truncated");
    std::string bytes(count, '\0');
    source(bytes.data(), count);
    size -= count;
    return bytes;
  };
  require(size >= kMagic.size() && take(kMagic.size()) == kMagic, "not a NumPy array");
  const int version = static_cast<unsigned char>(take(2)[0]);
  require(version >= 1 && version <= 3, ErrorKind::Unsupported, "version {} of the .npy format is not supported",
          version);
  const std::string length_bytes = take(version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  require(length <= kLongestHeader, "the .npy header is corrupt: it claims {} bytes", length);
  const Header header = parse_header(take(length));

  const std::uint64_t needed = element_count(Shape{element_count(header.shape), header.item_size});
  require(needed <= size, "the array is truncated: {}{} takes {} bytes, but {} are there", header.dtype, header.shape,
          needed, size);
  const Tensor stored = header.dtype == DType::String ? read_strings(source, header) : read_numbers(source, header);
  return header.fortran_order ? from_fortran_order(stored) : stored;
}

Tensor decode_npy(std::string_view bytes) {
  const auto source = [&](void* target, size_t count) {
    bytes.remove_prefix(bytes.copy(static_cast<char*>(target), count));
  };
  return decode_npy(source, bytes.size());
}

std::string encode_npy(const Tensor& tensor) {
  if (tensor.dtype() == DType::BFloat16) return encode_npy(converted(tensor, DType::Float32));
  if (tensor.dtype() == DType::String) {
    size_t width = 1;
    for (const std::string& item : tensor.values<std::string>()) width = std::max(width, item.size());
    require_room(element_count(Shape{tensor.size(), static_cast<int64_t>(width)}));  // Each is padded to the longest.
    std::string bytes = encode_header(text("|S{}", width), tensor.shape());
    for (const std::string& item : tensor.values<std::string>()) bytes.append(item).append(width - item.size(), '\0');
    return bytes;
  }
  const auto* known = std::ranges::find(kTypeCodes, tensor.dtype(), &std::pair<std::string_view, DType>::second);
  require(tensor.has_value() && known != kTypeCodes.end(), "{} cannot be saved", tensor);
  const char order = element_size(tensor.dtype()) == 1 ? '|' : '<';
  std::string bytes = encode_header(text("{}{}", order, known->first), tensor.shape());
  bytes.append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
  return bytes;
}

}  // namespace thaw::io
