#include "frontends/tensorflow/formats/text_format.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/common.h>
#include <google/protobuf/text_format.h>

#include <algorithm>

#include "core/error.h"

namespace thaw::tf {
namespace {

struct FirstError : google::protobuf::io::ErrorCollector {
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view what) override { keep(line, column, std::string(what)); }
#else
  void AddError(int line, int column, const std::string& what) override { keep(line, column, what); }
#endif

  void keep(int line, int column, const std::string& what) {
    if (found.empty()) found = text("line {}, column {}: {}", line + 1, column + 1, what);
  }

  std::string found;
};

}  // namespace

std::string_view first_word(std::string_view text) {
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('#')) return text.substr(0, text.find_first_of(" \t\r\n{<:#"));
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

void parse_text(std::string_view content, std::string_view kind, google::protobuf::Message& message,
                UnknownFields unknown) {
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(unknown == UnknownFields::Skip);
  parser.SetRecursionLimit(100);
  parser.RecordErrorsTo(&error);
  google::protobuf::io::ArrayInputStream stream(content.data(), static_cast<int>(content.size()));
  const bool parsed = parser.Parse(&stream, &message);
  require(parsed, "this {} is truncated or damaged at {}", kind, error.found);
}

}  // namespace thaw::tf
