#include "frontends/tensorflow/formats/op_registry.h"

#include <algorithm>
#include <array>
#include <utility>

namespace thaw::tf {
namespace {

constexpr int64_t kMostOutputs = 1 << 20;

using Declaration = std::pair<std::string_view, std::string_view>;

// Both are sorted by op.
constexpr auto kOutputs = std::to_array<Declaration>({
#include "frontends/tensorflow/formats/op_outputs.inc"
});
constexpr auto kAttributes = std::to_array<Declaration>({
#include "frontends/tensorflow/formats/op_attributes.inc"
});

std::string_view look_up(std::span<const Declaration> declarations, std::string_view op, std::string_view otherwise) {
  const auto found = std::ranges::lower_bound(declarations, op, {}, &Declaration::first);
  return found != declarations.end() && found->first == op ? found->second : otherwise;
}

/// Removes and returns what stands before the first `separator`.
std::string_view take_until(std::string_view& words, char separator) {
  const std::string_view taken = words.substr(0, words.find(separator));
  words.remove_prefix(std::min(taken.size() + 1, words.size()));
  return taken;
}

/// From "name:T=1*N", where 1 is the type that T has by default, or from "name:3".
DeclaredOutput parse_output(std::string_view word) {
  DeclaredOutput output{std::string(take_until(word, ':'))};
  std::string_view type = take_until(word, '*');
  output.count_attribute = word;
  if (std::isdigit(type[0]) == 0) output.type_attribute = take_until(type, '=');
  if (!type.empty()) output.type.number = std::stoi(std::string(type));
  return output;
}

/// thaw's own list comes first, since a file's may be damaged.
std::vector<DeclaredOutput> declaration_of(const std::string& op, const Source& source) {
  constexpr std::string_view kUnlisted = ":T";
  std::string_view words = look_up(kOutputs, op, kUnlisted);
  const auto in_file = source.declared_ops.find(op);
  if (words == kUnlisted && in_file != source.declared_ops.end()) return in_file->second;
  std::vector<DeclaredOutput> outputs;
  while (!words.empty()) outputs.push_back(parse_output(take_until(words, ' ')));
  return outputs;
}

/// A file leaves out a count that has its default, which is 0 wherever there is one.
int64_t count_of(const SourceNode& node, const std::string& attribute) {
  const auto is_zero = [&](const OpAttribute& declared) {
    return declared.name == attribute && declared.default_value == "0";
  };
  return node.attrs->integer(attribute, std::ranges::any_of(declared_attributes(node.op), is_zero) ? 0 : 1);
}

}  // namespace

std::vector<OpOutput> declared_outputs(const SourceNode& node, const Source& source) {
  std::vector<OpOutput> outputs;
  if (const auto function = source.library.find(node.op); function != source.library.end()) {
    for (size_t i = 0; i < function->second.results.size(); ++i) {
      outputs.push_back({function->second.result_names[i], function->second.result_types[i]});
    }
    return outputs;
  }
  for (const DeclaredOutput& output : declaration_of(node.op, source)) {
    std::vector<DataType> types(output.type.number != 0 ? 1 : 0, output.type);
    if (node.attrs->has(output.type_attribute)) types = node.attrs->data_types(output.type_attribute);
    const int64_t count = output.count_attribute.empty() ? 1 : count_of(node, output.count_attribute);
    require(count >= 0 && count * std::ssize(types) + std::ssize(outputs) <= kMostOutputs,
            "node '{}' cannot have {} outputs", node.name, count);
    for (const DataType type : types) outputs.insert(outputs.end(), count, {output.name, type});
  }
  return outputs;
}

std::vector<OpAttribute> declared_attributes(std::string_view op) {
  std::vector<OpAttribute> attributes;
  for (std::string_view rest = look_up(kAttributes, op, "<T"); !rest.empty();) {
    std::string_view word = take_until(rest, ' ');
    if (word.starts_with('<') || word.starts_with('>')) {
      attributes.push_back(
          {word.substr(1), word[0] == '<' ? OpAttribute::Role::OfInputs : OpAttribute::Role::OutputType});
    } else {
      const bool has_default = word.find('=') != std::string_view::npos;
      attributes.push_back({take_until(word, '=')});
      if (has_default) attributes.back().default_value = word;
    }
  }
  return attributes;
}

}  // namespace thaw::tf
