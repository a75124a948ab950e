#include "frontends/keras/formats/bytes.h"

#include <zlib.h>

#include <algorithm>

#include "core/error.h"
#include "core/spending.h"
#include "io/file.h"

namespace thaw::keras {

Bytes Bytes::of_file(const std::filesystem::path& path) {
  Bytes bytes;
  bytes.file_ = std::make_shared<const io::InputFile>(path);
  bytes.size_ = bytes.file_->size();
  return bytes;
}

Bytes Bytes::owning(std::string content) {
  const auto owned = std::make_shared<const std::string>(std::move(content));
  Bytes bytes = viewing(*owned);
  bytes.owned_ = owned;
  return bytes;
}

Bytes Bytes::viewing(std::string_view content) {
  Bytes bytes;
  bytes.memory_ = content;
  bytes.size_ = content.size();
  return bytes;
}

void Bytes::check_range(std::uint64_t offset, std::uint64_t count) const {
  require(offset <= size_ && count <= size_ - offset, "the file is truncated or damaged: it points beyond its end");
}

Bytes Bytes::part(std::uint64_t offset, std::uint64_t count) const {
  check_range(offset, count);
  Bytes bytes = *this;
  bytes.start_ += offset;
  bytes.size_ = count;
  return bytes;
}

void Bytes::read(std::uint64_t offset, std::uint64_t count, void* target) const {
  check_range(offset, count);
  if (file_) {
    file_->read(start_ + offset, count, target);
  } else {
    memory_.copy(static_cast<char*>(target), count, start_ + offset);
  }
}

std::string Bytes::read(std::uint64_t offset, std::uint64_t count) const {
  check_range(offset, count);
  std::string content(count, '\0');
  read(offset, count, content.data());
  return content;
}

std::string Bytes::peek(std::uint64_t offset, std::uint64_t count) const {
  return offset < size_ ? read(offset, std::min(count, size_ - offset)) : "";
}

std::uint64_t most_unpacked(std::uint64_t packed) {
  constexpr std::uint64_t kHarmlessBytes = 1U << 30U;
  constexpr std::uint64_t kHarmlessGrowth = 100;
  return std::max(kHarmlessBytes, kHarmlessGrowth * packed);
}

std::string inflated(const Bytes& packed, std::uint64_t most, Framing framing) {
  constexpr std::uint64_t kBestCompression = 1032;
  constexpr std::uint64_t kPiece = 1U << 20U;
  most = std::min(most, packed.size() * kBestCompression);
  require_room(most);
  // The spare byte shows whether there is too much.
  std::string content(most + 1, '\0');

  z_stream stream{};
  if (inflateInit2(&stream, framing == Framing::Raw ? -MAX_WBITS : MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_streamp)> closer(&stream, inflateEnd);
  std::string piece;
  int status = Z_OK;
  while (status == Z_OK) {
    if (stream.avail_in == 0) {
      piece = packed.peek(stream.total_in, kPiece);
      stream.next_in = reinterpret_cast<Bytef*>(piece.data());
      stream.avail_in = piece.size();
    }
    stream.next_out = reinterpret_cast<Bytef*>(content.data()) + stream.total_out;
    stream.avail_out = std::min(content.size() - stream.total_out, kPiece);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  require(status == Z_STREAM_END && stream.total_out <= most, "the file's compressed data is damaged");
  content.resize(stream.total_out);
  return content;
}

}  // namespace thaw::keras
