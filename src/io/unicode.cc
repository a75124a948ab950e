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

struct CloseConverter {
  void operator()(iconv_t converter) const { iconv_close(converter); }
};

}  // namespace

std::string decode(std::string_view bytes, const char* encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  require(reinterpret_cast<std::intptr_t>(opened) != -1, errno == ENOMEM ? ErrorKind::Limit : ErrorKind::Unsupported,
          "this system cannot read {}", encoding);
  const std::unique_ptr<void, CloseConverter> converter(opened);

  // UTF-16 grows the most: two bytes may become three.
  std::string utf8(bytes.size() + bytes.size() / 2, '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = utf8.data();
  size_t unread = bytes.size();
  size_t room = utf8.size();
  iconv(opened, &in, &unread, &out, &room);
  require(unread == 0, "the text is not valid {} from byte {} on", encoding, bytes.size() - unread);
  utf8.resize(utf8.size() - room);
  return utf8;
}

bool has_byte_order_mark(std::string_view head) { return mark_of(head) != nullptr; }

std::string as_utf8(std::string_view bytes) {
  const Mark* mark = mark_of(bytes);
  std::string utf8 = mark ? decode(bytes, mark->encoding).substr(kUtf8Mark.size()) : std::string(bytes);
  require(utf8.find('\0') == std::string::npos, "this is no text: it holds NUL bytes. {}", kEncodingAdvice);
  return utf8;
}

}  // namespace thaw::io
