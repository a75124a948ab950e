#pragma once

#include <string_view>

namespace google::protobuf {
class Message;
}

namespace thaw::tf {

/// The name of the first field in protobuf's text format, after any comments.
std::string_view first_word(std::string_view text);

enum class UnknownFields : bool { Skip, Refuse };

/// An error calls the text a `kind`, and gives the line.
void parse_text(std::string_view content, std::string_view kind, google::protobuf::Message& message,
                UnknownFields unknown = UnknownFields::Skip);

}  // namespace thaw::tf
