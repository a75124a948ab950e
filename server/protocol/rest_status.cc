// What the REST API says of a model, and of an error.

#include <google/protobuf/util/json_util.h>

#include "protocol/json_writer.h"
#include "protocol/model_status.h"
#include "protocol/rest_messages.h"
#include "protocol/serving.pb.h"

namespace thaw::serve::rest_messages {
namespace {

std::string json_of(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.preserve_proto_field_names = true;
#if GOOGLE_PROTOBUF_VERSION >= 5026000
  options.always_print_fields_with_no_presence = true;
#else
  options.always_print_primitive_fields = true;
#endif
  std::string json;
  expect(MessageToJsonString(message, &json, options).ok(), Code::Internal, "the answer cannot be written as JSON");
  return json;
}

}  // namespace

std::string write_status(const Repository& repository, const ModelChoice& choice) {
  return json_of(model_status(repository, choice));
}

std::string write_metadata(const Servable& servable) {
  JsonWriter writer;
  writer.key("model_spec");
  writer.object([&] {
    writer.key("name");
    writer.string(servable.name());
    writer.key("signature_name");
    writer.string("");
    writer.key("version");
    writer.string(std::to_string(servable.version()));
  });
  writer.key("metadata");
  writer.object([&] {
    writer.key("signature_def");
    writer.raw(json_of(servable.definitions()));
  });
  return writer.finish();
}

std::string write_error(std::string_view message) {
  JsonWriter writer;
  writer.key("error");
  writer.string(message);
  return writer.finish();
}

}  // namespace thaw::serve::rest_messages
