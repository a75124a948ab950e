#include "support/graph_text.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <random>

#include "graph/builder.h"
#include "support/op_text.h"

namespace thaw {
namespace {

class Scanner {
 public:
  explicit Scanner(std::string_view source) : source_(source) {}

  int64_t line() const { return 1 + std::ranges::count(source_.substr(0, position_), '\n'); }

  /// The next character on this line, or a newline at the end.
  char peek() {
    skip(" ");
    if (rest().starts_with('#')) until("\n");
    return rest().empty() ? '\n' : rest().front();
  }
  bool accept(char wanted) {
    if (peek() != wanted || rest().empty()) return false;
    ++position_;
    return true;
  }
  void expect(char wanted) { require(accept(wanted), "expected '{}'", wanted); }

  bool at_line_end() { return std::string_view("\n;}").find(peek()) != std::string_view::npos; }
  void skip_line_ends() {
    while (accept('\n') || accept(';')) {
    }
  }
  bool at_end() const { return rest().empty(); }

  /// A name or a number.
  std::string word() {
    peek();
    const auto is_part = [](char c) {
      return std::isalnum(static_cast<unsigned char>(c)) || std::string_view("%_./+-").find(c) != std::string::npos;
    };
    const std::string word(rest().begin(), std::ranges::find_if_not(rest(), is_part));
    require(!word.empty(), "expected a name or a number");
    position_ += word.size();
    return word;
  }

  /// All before `end`, which stays unread.
  std::string until(std::string_view end) {
    const std::string_view passed = rest().substr(0, rest().find(end));
    position_ += passed.size();
    return std::string(passed);
  }

  /// Items between commas, and the bracket that ends them.
  template <class Read>
  void list(char close, const Read& read_item) {
    if (accept(close)) return;
    do {
      read_item();
    } while (accept(','));
    expect(close);
  }

 private:
  std::string_view rest() const { return source_.substr(position_); }
  void skip(std::string_view characters) {
    position_ = std::min(source_.find_first_not_of(characters, position_), source_.size());
  }

  std::string_view source_;
  size_t position_ = 0;
};

bool is_integer_literal(const std::string& word) { return word.find_first_not_of("-0123456789") == std::string::npos; }

class Parser {
 public:
  explicit Parser(Scanner& scanner) : in_(scanner) {}

  std::unique_ptr<Graph> graph() {
    auto graph = std::make_unique<Graph>();
    Scope scope{Builder(*graph)};
    for (;;) {
      in_.skip_line_ends();
      const std::string first = in_.word();
      if (first == "return") break;
      if (first == "input") {
        input(scope);
      } else {
        node(first, scope);
      }
    }
    Values outputs;
    if (!in_.at_line_end()) {
      do {
        outputs.push_back(operand(scope));
      } while (in_.accept(','));
    }
    graph->set_outputs(outputs);
    in_.skip_line_ends();
    return graph;
  }

 private:
  struct Scope {
    Builder builder;
    std::map<std::string, Value*> values;

    void define(const std::string& name, Value* value) {
      require(values.emplace(name, value).second, "{} is defined twice", name);
    }
  };

  void input(Scope& scope) {
    const std::string name = in_.word();
    in_.expect(':');
    scope.define(name, scope.builder.graph().add_input(name, type(in_.word())));
  }

  /// The rest of a type that begins with this word.
  Type type(const std::string& first) {
    if (first == "list") {
      in_.expect('<');
      const Type element = type(in_.word());
      in_.expect('>');
      return Type::of(ListType{element.dtype, Dim::unknown(), element.partial_shape()});
    }
    Type type{parse_dtype(first)};
    in_.expect('[');
    if (in_.accept('*')) {
      in_.expect(']');
      return type;
    }
    type.dims.emplace();
    in_.list(']', [&] { type.dims->push_back(dim()); });
    return type;
  }

  Dim dim() {
    if (in_.accept('?')) return Dim::unknown();
    const std::string word = in_.word();
    return is_integer_literal(word) ? std::stoll(word) : symbols_.try_emplace(word, Dim::unknown()).first->second;
  }

  void node(const std::string& first, Scope& scope) {
    std::vector<std::string> results;
    std::string op_name = first;
    if (in_.peek() == ',' || in_.peek() == '=') {
      results.push_back(first);
      while (in_.accept(',')) results.push_back(in_.word());
      in_.expect('=');
      op_name = in_.word();
    }
    std::string attributes;
    if (in_.accept('<')) {
      attributes = in_.until(">(");
      in_.expect('>');
    }
    Values inputs;
    in_.expect('(');
    in_.list(')', [&] { inputs.push_back(operand(scope)); });
    if (in_.accept(':')) in_.until("\n");

    const Op op = parse_op(op_name, attributes, inputs);
    const Values outputs = scope.builder.emit_all(op, inputs, regions());
    require(outputs.size() == results.size(), "{} has {} outputs", op_name, outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) scope.define(results[i], outputs[i]);
  }

  Regions regions() {
    Regions regions;
    for (in_.skip_line_ends(); in_.accept('{'); in_.skip_line_ends()) {
      regions.push_back(graph());
      in_.expect('}');
    }
    return regions;
  }

  Value* operand(Scope& scope) {
    if (in_.peek() == '[') return scope.builder.constant(integer_array());
    const std::string word = in_.word();
    if (const auto named = scope.values.find(word); named != scope.values.end()) return named->second;
    if (in_.peek() == '[') return scope.builder.constant(typed_constant(type(word)));
    if (word == "true" || word == "false") return scope.builder.constant(scalar_tensor(word == "true"));
    if (is_integer_literal(word)) return scope.builder.integer(std::stoll(word));
    return scope.builder.scalar(number(word), DType::Float32);
  }

  static double number(const std::string& word) {
    char* end = nullptr;
    const double number = std::strtod(word.c_str(), &end);
    require(*end == '\0', "{} is not defined", word);
    return number;
  }

  /// A vector, or a matrix as a vector of rows.
  Tensor integer_array() {
    Ints numbers;
    int64_t rows = 0;
    const auto read_integer = [&] { numbers.push_back(static_cast<int64_t>(number(in_.word()))); };
    in_.expect('[');
    in_.list(']', [&] {
      if (!in_.accept('[')) return read_integer();
      in_.list(']', read_integer);
      ++rows;
    });
    return rows == 0 ? vector_tensor(numbers) : Tensor({rows, std::ssize(numbers) / rows}, numbers);
  }

  Tensor typed_constant(const Type& type) {
    require(type.shape().has_value(), "a constant cannot be {}", type);
    std::vector<double> numbers;
    const auto count = static_cast<size_t>(element_count(*type.shape()));
    if (in_.accept('{')) {
      in_.list('}', [&] { numbers.push_back(number(in_.word())); });
      if (numbers.size() == 1) numbers = std::vector(count, numbers[0]);
    } else {
      while (numbers.size() < count) numbers.push_back(std::uniform_real_distribution(-2.0, 2.0)(random_));
    }
    return converted(Tensor(*type.shape(), numbers), type.dtype);
  }

  Scanner& in_;
  std::map<std::string, Dim> symbols_;
  std::mt19937 random_{1};
};

}  // namespace

std::unique_ptr<Graph> parse_graph(std::string_view source) {
  Scanner scanner(source);
  try {
    std::unique_ptr<Graph> graph = Parser(scanner).graph();
    require(scanner.at_end(), "there is more after the return");
    return graph;
  } catch (Error& error) {
    rethrow_as(error, text("near line {} of the graph: {}", scanner.line(), error.what()));
  }
}

}  // namespace thaw
