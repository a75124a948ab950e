#include "io/unicode.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>

#include "core/error.h"

namespace thaw::io {
namespace {

using namespace std::string_view_literals;

struct Mark {
  std::string_view bytes;
  const char* encoding;
};

// The mark of UTF-32LE begins as that of UTF-16LE does, so it comes first.
constexpr auto kMarks = std::to_array<Mark>({{kUtf8Mark, "UTF-8"},
                                             {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                             {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                             {"\xFF\xFE", "UTF-16LE"},
                                             {"\xFE\xFF", "UTF-16BE"}});

const Mark* mark_of(std::string_view head) {
  const auto* found = std::ranges::find_if(kMarks, [&](const Mark& mark) { return head.starts_with(mark.bytes); });
  return found != kMarks.end() ? found : nullptr;
}

void refuse_nul(std::string_view utf8) {
  require(utf8.find('\0') == std::string::npos, "this is no text: it holds NUL bytes. {}", kEncodingAdvice);
}

}  // namespace

class Decoder {
 public:
  explicit Decoder(const char* encoding) : encoding_(encoding), converter_(iconv_open("UTF-8", encoding)) {
    require(reinterpret_cast<std::intptr_t>(converter_) != -1,
            errno == ENOMEM ? ErrorKind::Limit : ErrorKind::Unsupported, "this system cannot read {}", encoding);
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { iconv_close(converter_); }

  /// A character that is cut off waits for the next bytes, unless these are the last.
  std::string decode(std::string_view bytes, bool are_last) {
    waiting_ += bytes;
    // UTF-16 grows the most: two bytes may become three.
    std::string utf8(waiting_.size() + waiting_.size() / 2, '\0');
    char* in = waiting_.data();
    char* out = utf8.data();
    size_t unread = waiting_.size();
    size_t room = utf8.size();
    iconv(converter_, &in, &unread, &out, &room);
    const bool may_continue = errno == EINVAL && !are_last;
    decoded_ += waiting_.size() - unread;
    require(unread == 0 || may_continue, "the text is not valid {} from byte {} on. {}", encoding_, decoded_,
            kEncodingAdvice);
    waiting_.erase(0, waiting_.size() - unread);
    utf8.resize(utf8.size() - room);
    return utf8;
  }

 private:
  const char* encoding_;
  iconv_t converter_;
  std::string waiting_;
  size_t decoded_ = 0;
};

std::string decode(std::string_view bytes, const char* encoding) { return Decoder(encoding).decode(bytes, true); }

void require_utf8(std::string_view bytes) {
  if (std::ranges::any_of(bytes, [](unsigned char byte) { return byte >= 0x80; })) decode(bytes, "UTF-8");
}

bool has_byte_order_mark(std::string_view head) { return mark_of(head) != nullptr; }

std::string as_utf8(std::string_view bytes) {
  const Mark* mark = mark_of(bytes);
  std::string utf8 = mark ? decode(bytes, mark->encoding).substr(kUtf8Mark.size()) : std::string(bytes);
  refuse_nul(utf8);
  return utf8;
}

TextReader::TextReader(std::FILE* stream) : stream_(stream) {}
TextReader::~TextReader() = default;

std::string TextReader::next() {
  std::string bytes(size_t{1} << 16U, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream_));
  require(std::ferror(stream_) == 0, "cannot read this file");
  const Mark* mark = bytes_read_ == 0 ? mark_of(bytes) : nullptr;
  bytes_read_ += bytes.size();
  if (mark) decoder_ = std::make_unique<Decoder>(mark->encoding);
  std::string utf8 = decoder_ ? decoder_->decode(bytes, std::feof(stream_) != 0) : std::move(bytes);
  if (mark) utf8.erase(0, kUtf8Mark.size());
  refuse_nul(utf8);
  return utf8;
}

}  // namespace thaw::io
