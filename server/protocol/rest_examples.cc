// Classify and Regress, whose examples are JSON objects of features.

#include "core/concerning.h"
#include "protocol/examples.h"
#include "protocol/json_reader.h"
#include "protocol/json_writer.h"
#include "protocol/rest_messages.h"
#include "protocol/serving.pb.h"

namespace thaw::serve::rest_messages {
namespace {

using Feature = proto::Example::Feature;

/// As in TensorFlow Serving, the spelling decides the kind: 1 is an integer, and 1.0 a float.
void add_value(const Json& value, Feature& feature) {
  const Feature::KindCase kind = feature.kind_case();
  if (value.IsDouble()) {
    feature.mutable_float_list()->add_value(static_cast<float>(value.GetDouble()));
  } else if (value.IsInt64() || value.IsBool()) {
    feature.mutable_int64_list()->add_value(value.IsBool() ? int64_t{value.GetBool()} : value.GetInt64());
  } else {
    if (!value.IsString() && !is_base64(value)) fail("{} is no float, int64 or string", describe(value));
    feature.mutable_bytes_list()->add_value(bytes_of(value));
  }
  require(kind == Feature::KIND_NOT_SET || kind == feature.kind_case(),
          "its values are of several kinds. Write every float with a point, as in 1.0");
}

std::string serialized_example(const Json& object) {
  if (!object.IsObject()) fail("an example must be an object, but one is {}", describe(object));
  proto::Example example;
  for (const auto& member : object.GetObject()) {
    proto::Example::NamedFeature& named = *example.mutable_features()->add_feature();
    named.set_key(std::string(text_of(member.name)));
    Feature& feature = *named.mutable_value();
    concerning(text("the feature '{}'", named.key()), [&] {
      if (!member.value.IsArray()) return add_value(member.value, feature);
      for (const Json& value : member.value.GetArray()) add_value(value, feature);
    });
  }
  return example.SerializeAsString();
}

void write_classes(JsonWriter& writer, const Tensors& results, int64_t examples) {
  const proto::ClassificationResult result = classification_of(results, examples);
  for (const auto& row : result.classifications()) {
    writer.list([&] {
      for (const auto& entry : row.classes()) {
        writer.list([&] {
          writer.string(entry.label());
          writer.number(entry.score());
        });
      }
    });
  }
}

void write_regressions(JsonWriter& writer, const Tensors& results, int64_t examples) {
  const proto::RegressionResult result = regression_of(results, examples);
  for (const auto& regression : result.regressions()) writer.number(regression.value());
}

Inference read_with_examples(std::string& body, const std::shared_ptr<Servable>& servable, std::string_view method,
                             void (*write_rows)(JsonWriter&, const Tensors&, int64_t)) {
  const rapidjson::Document request = parse_json(body);
  const Json* examples = member_of(request, "examples");
  require(examples && examples->IsArray(), "the body must have a list of 'examples'");
  proto::Input input;
  proto::Input::Examples& list = *input.mutable_example_list_with_context();
  if (const Json* context = member_of(request, "context")) list.set_context(serialized_example(*context));
  for (const Json& example : examples->GetArray()) list.add_examples(serialized_example(example));

  const Inference::Run run = run_on_examples(*servable, signature_name_in(request), method, input);
  const auto write = [write_rows, count = count_examples(run)](const std::vector<Tensors>& results) {
    JsonWriter writer;
    writer.key("results");
    writer.list([&] { write_rows(writer, results[0], count); });
    return writer.finish();
  };
  return {servable, {run}, write};
}

}  // namespace

Inference read_classify(std::string& body, const std::shared_ptr<Servable>& servable) {
  return read_with_examples(body, servable, kClassifyMethod, write_classes);
}

Inference read_regress(std::string& body, const std::shared_ptr<Servable>& servable) {
  return read_with_examples(body, servable, kRegressMethod, write_regressions);
}

}  // namespace thaw::serve::rest_messages
