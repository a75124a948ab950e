// The data of a dataset: in its header, in one piece, or in chunks that have been through filters.
#include <algorithm>
#include <ranges>

#include "core/spending.h"
#include "core/tensor.h"
#include "frontends/keras/hdf5/chunk_index.h"
#include "frontends/keras/hdf5/file.h"
#include "io/byte_reader.h"

namespace thaw::keras::hdf5 {
namespace {

enum class Filter : std::uint16_t { Deflate = 1, Shuffle = 2, Fletcher32 = 3, Lzf = 32000 };

constexpr std::string_view kChunk = "a chunk of data";

std::vector<Filter> filters_of(const Header& header) {
  constexpr uint64_t kFirstWithName = 256;
  constexpr uint64_t kMostFilters = 4;
  std::optional<Fields> message = header.find(MessageType::Filters);
  if (!message) return {};
  const bool is_old = message->number(1) == 1;
  std::vector<Filter> filters(message->number(1));
  expect(filters.size() <= kMostFilters, "a list of filters");
  message->skip(is_old ? 6 : 0);
  for (Filter& filter : filters) {
    const uint64_t id = message->number(2);
    filter = static_cast<Filter>(id);
    require((filter >= Filter::Deflate && filter <= Filter::Fletcher32) || filter == Filter::Lzf,
            ErrorKind::Unsupported, "the HDF5 filter {} is not supported. Remove it with h5repack -f NONE.", id);
    const uint64_t name_size = is_old || id >= kFirstWithName ? message->number(2) : 0;
    const uint64_t values = message->skip(2).number(2);
    message->skip(name_size + 4 * (is_old ? values + values % 2 : values));
  }
  return filters;
}

std::string unshuffled(std::string_view data, uint64_t element_bytes) {
  std::string plain(data);
  const uint64_t count = data.size() / element_bytes;
  for (uint64_t byte = 0; byte < element_bytes; ++byte) {
    for (uint64_t i = 0; i < count; ++i) plain[i * element_bytes + byte] = data[byte * count + i];
  }
  return plain;
}

std::string without_checksum(std::string data) {
  constexpr uint64_t kModulus = 0xFFFF;
  expect(data.size() >= 4, kChunk);
  const uint64_t stored = Fields(data.substr(data.size() - 4), {}).number(4);
  data.resize(data.size() - 4);
  uint64_t low = 0;
  uint64_t high = 0;
  // An odd last byte pairs with the string's NUL.
  for (size_t i = 0; i < data.size(); i += 2) {
    low =
        (low + uint64_t{256} * static_cast<std::uint8_t>(data[i]) + static_cast<std::uint8_t>(data[i + 1])) % kModulus;
    high = (high + low) % kModulus;
  }
  expect(low == (stored & kModulus) % kModulus && high == (stored >> 16U) % kModulus, kChunk);
  return data;
}

/// Runs of literal bytes alternate with copies of earlier ones.
std::string without_lzf(Fields packed, uint64_t most) {
  constexpr uint64_t kLongCopy = 7;
  std::string plain;
  while (packed.left() > 0 && plain.size() <= most) {
    const uint64_t control = packed.number(1);
    uint64_t length = control >> 5U;
    if (length == 0) {
      plain += packed.take(control + 1);
      continue;
    }
    if (length == kLongCopy) length += packed.number(1);
    const uint64_t distance = ((control & 0x1FU) << 8U) + packed.number(1) + 1;
    expect(distance <= plain.size(), kChunk);
    for (uint64_t i = 0; i < length + 2; ++i) plain += plain[plain.size() - distance];
  }
  return plain;
}

std::string undone(Filter filter, std::string data, uint64_t chunk_bytes, uint64_t element_bytes) {
  const uint64_t most = chunk_bytes + 4;  // A checksum may be inside.
  switch (filter) {
    case Filter::Deflate: return inflated(Bytes::viewing(data), most, Framing::Zlib);
    case Filter::Shuffle: return unshuffled(data, element_bytes);
    case Filter::Fletcher32: return without_checksum(std::move(data));
    default: return without_lzf({std::move(data), {}}, most);
  }
}

/// Copies the `extent` of a chunk that lies within the tensor, row by row.
void place_chunk(std::string_view chunk, const Shape& chunk_shape, const Ints& origin, Shape extent, Tensor& tensor) {
  const size_t element_bytes = element_size(tensor.dtype());
  const size_t row_bytes = std::exchange(extent.back(), 1) * element_bytes;
  const Ints from_strides = strides_of(chunk_shape);
  const Ints to_strides = strides_of(tensor.shape());
  Ints row(extent.size());
  for (bool has_more = true; has_more; has_more = next_index(row, extent)) {
    int64_t from = 0;
    int64_t to = 0;
    for (size_t axis = 0; axis < row.size(); ++axis) {
      from += row[axis] * from_strides[axis];
      to += (origin[axis] + row[axis]) * to_strides[axis];
    }
    std::memcpy(&tensor.bytes()[to * element_bytes], &chunk[from * element_bytes], row_bytes);
  }
}

Tensor read_chunks(Reader& reader, const ChunkIndex& index, const std::vector<Filter>& filters, DType dtype,
                   const Shape& shape) {
  constexpr uint64_t kBestCompression = 1032;
  const size_t rank = shape.size();
  expect(index.chunk_bytes == element_count(index.chunk_shape) * element_size(dtype), kChunk);
  Shape grid;
  for (size_t axis = 0; axis < rank; ++axis) grid.push_back(ceil_div(shape[axis], index.chunk_shape[axis]));
  const uint64_t file_size = reader.bytes().size();
  // Chunks reach beyond the data, but not by far. So the work is in proportion to the weights, which are counted.
  const uint64_t padded =
      (1U << 20U) + 64 * std::min<uint64_t>(element_count(shape), 1ULL << 48U) * element_size(dtype);
  const uint64_t most =
      filters.empty() ? file_size : std::min({most_unpacked(file_size), kBestCompression * file_size, padded});
  require(index.chunk_bytes <= most / element_count(grid),
          "the HDF5 file is damaged or a bomb: a dataset would unpack to over {} bytes", most);
  require_room(index.chunk_bytes);

  Tensor tensor = uninitialized(dtype, shape);
  Ints position(rank);
  for (bool has_more = true; has_more; has_more = next_index(position, grid)) {
    Ints origin;
    Shape extent;
    for (size_t axis = 0; axis < rank; ++axis) {
      origin.push_back(position[axis] * index.chunk_shape[axis]);
      extent.push_back(std::min(index.chunk_shape[axis], shape[axis] - origin[axis]));
    }
    const Chunk chunk = index.find(position);
    require(chunk.address != kNoAddress, "a part of its data was never written");
    std::string data(reader.at(chunk.address, chunk.size).take(chunk.size));
    const bool is_plain = index.has_plain_edges && extent != index.chunk_shape;
    for (size_t i = is_plain ? 0 : filters.size(); i-- > 0;) {
      if ((chunk.skipped_filters >> i & 1U) == 0)
        data = undone(filters[i], std::move(data), index.chunk_bytes, element_size(dtype));
    }
    expect(data.size() == index.chunk_bytes, kChunk);
    place_chunk(data, index.chunk_shape, origin, extent, tensor);
  }
  return tensor;
}

Tensor read_data(Reader& reader, const Header& header, DType dtype) {
  enum : std::uint8_t { kCompact, kContiguous, kChunked, kVirtual };
  const Dataspace space(header.get(MessageType::Dataspace));
  Fields layout = header.get(MessageType::Layout);
  const uint64_t version = layout.number(1);
  require(version >= 3 && version <= 5, ErrorKind::Unsupported,
          "the HDF5 file is damaged, or its data has a layout of the unknown version {}", version);
  const uint64_t kind = layout.number(1);
  require(kind != kVirtual && !header.find(MessageType::ExternalFiles), ErrorKind::Unsupported,
          "its data is in external storage, which thaw does not open. Save the model with its data in one file.");
  const uint64_t size = element_count(space.shape) * element_size(dtype);
  if (size == 0) return {dtype, space.shape};
  if (kind == kChunked)
    return read_chunks(reader, ChunkIndex(reader, version, layout, space), filters_of(header), dtype, space.shape);

  Bytes data;
  if (kind == kCompact) {
    data = Bytes::viewing(layout.take(layout.number(2)));
  } else {
    const Address address = layout.address();
    require(address != kNoAddress, "its data was never written");
    data = reader.bytes().part(address, layout.length());
  }
  expect(kind <= kContiguous && data.size() == size, "a dataset's size");
  Tensor tensor = uninitialized(dtype, space.shape);
  data.read(0, size, tensor.bytes().data());
  return tensor;
}

}  // namespace

Tensor Dataset::read() const {
  Reader reader(bytes, widths);
  const Header header(reader, address);
  const Datatype type(header.get(MessageType::Datatype));
  require(type.kind == Datatype::Kind::Number, ErrorKind::Unsupported, "it holds no plain numbers");
  Tensor tensor = read_data(reader, header, type.dtype);
  if (type.is_big_endian) io::swap_bytes(tensor);
  if (type.dtype == DType::Bool) io::normalize_flags(tensor);
  return tensor;
}

}  // namespace thaw::keras::hdf5
