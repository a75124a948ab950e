#include "graph/printer.h"

#include <unordered_map>

namespace thaw {
namespace {

constexpr int64_t kMostPrintedElements = 8;

/// With a point or an exponent, which tells it from an integer.
std::string float_text(double number) {
  const std::string digits = text("{:g}", number);
  return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
}

std::string matrix_text(const Tensor& matrix) {
  const Ints numbers = to_ints(matrix);
  const int64_t columns = matrix.shape()[1];
  std::vector<Ints> rows;
  for (auto row = numbers.begin(); row != numbers.end(); row += columns) rows.emplace_back(row, row + columns);
  return text("[{}]", join(rows, ","));
}

/// A scalar, or a few integers, in full. Any other constant is written as its type.
std::string constant_text(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (tensor.rank() == 0 && is_float(dtype)) return float_text(to_double(tensor));
  if (tensor.rank() == 0 && dtype == DType::Bool) return *tensor.data<bool>() ? "true" : "false";
  if (!is_integer(dtype) || tensor.size() > kMostPrintedElements) return to_string(tensor);
  if (tensor.rank() == 0) return text("{}", to_int(tensor));
  if (tensor.rank() == 1) return to_string(to_ints(tensor));
  return tensor.rank() == 2 && tensor.size() > 0 ? matrix_text(tensor) : to_string(tensor);
}

class Printer {
 public:
  explicit Printer(bool with_types) : with_types_(with_types) {}

  std::vector<std::string> lines(const Graph& graph, const std::string& indent) {
    std::vector<std::string> lines;
    for (const Value* input : graph.inputs()) {
      const std::string& name = input->producer().name();
      names_[input] = name.empty() ? next_name() : name;
      if (with_types_) lines.push_back(text("{}input {} : {}", indent, names_[input], input->type));
    }
    for (const Node& node : graph.nodes()) {
      if (const auto* constant = node.as<Constant>()) {
        names_[node.output()] = constant_text(constant->value);
      } else if (!node.is_erased()) {
        lines.push_back(indent + line(node, indent));
      }
    }
    lines.push_back(text("{}return {}", indent, names_of(graph.outputs())));
    return lines;
  }

 private:
  std::string next_name() { return text("%{}", count_++); }

  std::string names_of(const Values& values) {
    std::vector<std::string_view> names;
    for (const Value* value : values) names.emplace_back(names_.at(value));
    return join(names, ", ");
  }

  std::string line(const Node& node, const std::string& indent) {
    std::vector<std::string> types;
    for (const Value* output : node.outputs()) {
      names_[output] = next_name();
      types.push_back(to_string(output->type));
    }
    const std::string attributes = node.op().describe();
    std::string line = text("{}{}{}{}({})", names_of(node.outputs()), types.empty() ? "" : " = ", node.op().name(),
                            attributes.empty() ? "" : "<" + attributes + ">", names_of(node.inputs()));
    if (with_types_ && !types.empty()) line += " : " + join(types, ", ");
    if (with_types_ && !node.name().empty()) line += "  # " + node.name();
    for (const auto& region : node.regions()) {
      line += with_types_ ? text("\n{0}{{\n{1}\n{0}}}", indent, join(lines(*region, indent + "  "), "\n"))
                          : text(" {{{}}}", join(lines(*region, ""), "; "));
    }
    return line;
  }

  bool with_types_;
  int64_t count_ = 0;
  std::unordered_map<const Value*, std::string> names_;
};

}  // namespace

std::string to_string(const Graph& graph) { return join(Printer(true).lines(graph, ""), "\n") + "\n"; }

std::string outline(const Graph& graph) { return join(Printer(false).lines(graph, ""), "; "); }

}  // namespace thaw
