// Predict, in rows ("instances" and "predictions") and in columns ("inputs" and "outputs").

#include <ranges>

#include "core/concerning.h"
#include "core/tensor.h"
#include "protocol/json_reader.h"
#include "protocol/json_writer.h"
#include "protocol/rest_messages.h"

namespace thaw::serve::rest_messages {
namespace {

/// The values that the request has for each input.
using Columns = std::map<std::string, std::vector<const Json*>, std::less<>>;

bool names_inputs(const Json& value) { return value.IsObject() && !is_base64(value); }

const std::string& only_input(const Signature& signature) {
  if (signature.inputs().size() != 1) {
    fail("the signature '{}' has the inputs '{}', so each value must be named in an object", signature.name(),
         join(std::views::keys(signature.inputs()), "', '"));
  }
  return signature.inputs().begin()->first;
}

Columns columns_of_instances(const Json& instances, const Signature& signature) {
  require(instances.IsArray() && !instances.Empty(), "'instances' must be a list with something in it");
  Columns columns;
  const bool are_named = names_inputs(*instances.Begin());
  size_t row = 0;
  for (const Json& instance : instances.GetArray()) {
    require(names_inputs(instance) == are_named, "instance {} is an object, or the first is, but not both", row);
    if (are_named) {
      for (const auto& member : instance.GetObject()) {
        const std::string key(text_of(member.name));
        signature.input(key);
        columns[key].push_back(&member.value);
      }
    } else {
      columns[only_input(signature)].push_back(&instance);
    }
    ++row;
    for (const auto& [key, values] : columns)
      require(values.size() == row, "every instance must have '{}' once, and the first {} do not", key, row);
  }
  return columns;
}

/// As in TensorFlow Serving, a key that is no input is passed over.
Columns columns_of_inputs(const Json& inputs, const Signature& signature) {
  if (!names_inputs(inputs)) return {{only_input(signature), {&inputs}}};
  Columns columns;
  for (const auto& [key, input] : signature.inputs()) {
    if (const Json* value = member_of(inputs, key)) columns[key] = {value};
  }
  // It may be a misspelling of one whose default would then be taken.
  if (columns.size() < signature.inputs().size()) {
    for (const auto& member : inputs.GetObject()) signature.input(std::string(text_of(member.name)));
  }
  return columns;
}

Tensors without_halves(Tensors tensors) {
  for (auto& [key, tensor] : tensors) {
    if (is_half(tensor.dtype())) tensor = converted(tensor, DType::Float32);
  }
  return tensors;
}

/// All of each tensor, or one row. A single tensor goes without its name.
void write_tensors(JsonWriter& writer, const Tensors& tensors, std::optional<int64_t> row, bool are_named) {
  const auto write_each = [&] {
    for (const auto& [key, tensor] : tensors) {
      if (are_named) writer.key(key);
      const int64_t first = row ? *row * (tensor.size() / tensor.shape()[0]) : 0;
      writer.tensor(tensor, row ? 1 : 0, first, key.ends_with("_bytes"));
    }
  };
  are_named ? writer.object(write_each) : write_each();
}

std::string write_outputs(const std::vector<Tensors>& results) {
  JsonWriter writer;
  writer.key("outputs");
  write_tensors(writer, without_halves(results[0]), std::nullopt, results[0].size() != 1);
  return writer.finish();
}

std::string write_predictions(const std::vector<Tensors>& results) {
  const Tensors outputs = without_halves(results[0]);
  std::optional<int64_t> rows;
  for (const auto& [key, tensor] : outputs) {
    require(tensor.rank() > 0 && tensor.shape()[0] == rows.value_or(tensor.shape()[0]),
            "the outputs have no first axis in common, since '{}' is {}. Send 'inputs' in place of 'instances'", key,
            tensor);
    rows = tensor.shape()[0];
  }
  JsonWriter writer;
  writer.key("predictions");
  writer.list([&] {
    for (int64_t row = 0; row < rows.value_or(0); ++row) write_tensors(writer, outputs, row, outputs.size() != 1);
  });
  return writer.finish();
}

}  // namespace

Inference read_predict(std::string& body, const std::shared_ptr<Servable>& servable) {
  const rapidjson::Document request = parse_json(body);
  Signature& signature = servable->signature(signature_name_in(request), Code::InvalidArgument);
  servable->check_method(signature, {kPredictMethod, kClassifyMethod, kRegressMethod});
  const Json* instances = member_of(request, "instances");
  const Json* inputs = member_of(request, "inputs");
  require((instances != nullptr) != (inputs != nullptr), "the body must have either 'instances' or 'inputs'");

  Tensors feeds;
  for (const auto& column :
       instances ? columns_of_instances(*instances, signature) : columns_of_inputs(*inputs, signature)) {
    const std::optional<TensorInfo>& needed = signature.input(column.first).needed;
    if (!needed) continue;
    feeds[column.first] = concerning(text("the input '{}'", column.first), [&] {
      return instances ? stack(column.second, needed->dtype) : tensor_of(*column.second[0], needed->dtype);
    });
  }
  signature.complete(feeds);
  return {servable, {{&signature, std::move(feeds)}}, instances ? write_predictions : write_outputs};
}

std::string write_predict_request(const Signature& signature, const Tensors& feeds) {
  JsonWriter writer;
  writer.key("signature_name");
  writer.string(signature.name());
  writer.key("inputs");
  write_tensors(writer, without_halves(feeds), std::nullopt, true);
  return writer.finish();
}

}  // namespace thaw::serve::rest_messages
