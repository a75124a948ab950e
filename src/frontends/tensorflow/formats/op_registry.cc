#include "frontends/tensorflow/formats/op_registry.h"

#include <algorithm>
#include <array>
#include <utility>

namespace thaw::tf {
namespace {

constexpr DataType kFloat{1};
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

std::vector<DataType> types_of(std::string_view spelled, const Attrs& attrs) {
  const std::string_view attribute = take_until(spelled, '=');
  if (attrs.has(attribute)) return attrs.data_types(attribute);
  const std::string number(spelled.empty() ? attribute : spelled);
  return {std::isdigit(number[0]) != 0 ? DataType{std::stoi(number)} : kFloat};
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
  std::string_view rest = look_up(kOutputs, node.op, ":T");
  while (!rest.empty()) {
    std::string_view output = take_until(rest, ' ');
    const std::string_view name = take_until(output, ':');
    const std::vector<DataType> types = types_of(take_until(output, '*'), *node.attrs);
    const int64_t count = output.empty() ? 1 : node.attrs->integer(output, 1);
    require(count >= 0 && count * std::ssize(types) <= kMostOutputs, "node '{}' cannot have {} outputs", node.name,
            count);
    for (const DataType type : types) outputs.insert(outputs.end(), count, {name, type});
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
