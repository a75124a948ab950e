#include "support/pattern_cases.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "graph/printer.h"
#include "graph/verifier.h"
#include "runtime/executor.h"
#include "support/graph_text.h"

namespace thaw {
namespace {

PatternCase from_heading(const std::string& heading, const std::string& place) {
  const size_t colon = heading.find(": ");
  require(colon != std::string::npos, "{}: expected '== pattern: title'", place);
  PatternCase example{.place = place, .title = heading.substr(colon + 2)};
  std::istringstream words(heading.substr(0, colon));
  words >> example.pattern;
  for (std::string word; words >> word;) {
    if (word != "after") example.earlier_patterns.push_back(word);
  }
  return example;
}

void read_file_of_cases(const std::filesystem::path& path, std::vector<PatternCase>& cases) {
  std::ifstream file(path);
  std::string* graph = nullptr;  // The one that the next lines belong to.
  bool awaits_arrow = false;
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    const std::string place = text("{}:{}", path.string(), ++number);
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with("== ")) {
      require(!std::exchange(awaits_arrow, true), "{}: the case before this one has no '-->'", place);
      graph = &cases.emplace_back(from_heading(line.substr(3), place)).before;
    } else if (line == "-->" || line == "--> no match") {
      require(std::exchange(awaits_arrow, false), "{}: expected a heading", place);
      graph = line == "-->" ? &cases.back().after.emplace() : nullptr;
    } else {
      require(graph != nullptr, "{}: expected a heading", place);
      *graph += line + "\n";
    }
  }
  require(!awaits_arrow, "{}: the last case has no '-->'", path.string());
}

/// A graph's text with a line for each node and each brace, however it was laid out.
std::string in_lines(std::string_view source) {
  std::string broken;
  for (const char c : source) {
    broken += c == ';' ? "\n" : c == '{' || c == '}' ? text("\n{}\n", c) : std::string(1, c);
  }
  std::istringstream stream(broken);
  std::string lines;
  for (std::string line; std::getline(stream >> std::ws, line);) {
    lines += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return lines;
}

const Pattern& named(std::span<const Pattern> patterns, const std::string& name) {
  const auto found = std::ranges::find(patterns, name, &Pattern::name);
  require(found != patterns.end(), "there is no pattern {}", name);
  return *found;
}

/// Returns whether the pattern fired.
bool rewrite_with(Graph& graph, const Pattern& pattern) {
  bool fired = false;
  const auto watched = [&](Node& node, Rewriter& rewriter) {
    const bool fires = pattern.apply(node, rewriter);
    fired = fired || fires;
    return fires;
  };
  rewrite(graph, std::vector<Pattern>{{pattern.name, watched}});
  verify(graph);
  return fired;
}

/// What one run is fed. Floats are random, and integers are 1 or 2.
struct Round {
  /// Each unknown size is drawn from this range.
  int64_t least;
  int64_t most;
  /// The value of every bool.
  bool flag;
};

std::vector<Tensor> feeds_for(const Graph& graph, const Round& round, std::mt19937& random) {
  SymbolValues sizes;
  std::vector<Tensor> feeds;
  for (const Value* input : graph.inputs()) {
    Shape shape;
    for (const Dim& dim : input->type.dims.value_or(unknown_dims(3))) {
      sizes.bind(dim, std::uniform_int_distribution(round.least, round.most)(random));
      shape.push_back(dim.evaluate(sizes).value());
    }
    const auto [low, high] = is_float(input->dtype()) ? std::pair(-2.0, 2.0) : std::pair(1.0, 3.0);
    Tensor numbers(DType::Float64, shape);
    for (double& number : numbers.values<double>()) {
      number = input->dtype() == DType::Bool ? (round.flag ? 1 : 0) : std::uniform_real_distribution(low, high)(random);
    }
    feeds.push_back(converted(numbers, input->dtype()));
  }
  return feeds;
}

void expect_close(const Tensor& actual, const Tensor& expected) {
  ASSERT_EQ(to_string(actual), to_string(expected));
  const Tensor got = converted(actual, DType::Float64);
  const Tensor wanted = converted(expected, DType::Float64);
  for (int64_t i = 0; i < got.size(); ++i) {
    const double a = got.data<double>()[i];
    const double b = wanted.data<double>()[i];
    if (a != b && !(std::isnan(a) && std::isnan(b))) {
      ASSERT_NEAR(a, b, 1e-4 * (1 + std::fabs(b))) << "at " << i;
    }
  }
}

void expect_same_results(const Graph& before, const Graph& after, std::unique_ptr<runtime::Backend> backend) {
  const auto refresh = [](Graph& graph) { rewrite(graph, {}); };
  runtime::Executor original(before, std::make_unique<runtime::Backend>(), refresh);
  runtime::Executor rewritten(after, std::move(backend), refresh);
  const bool has_unknown_size =
      std::ranges::any_of(before.inputs(), [](const Value* input) { return !input->type.shape(); });
  std::mt19937 random(2);
  for (const Round& round : {Round{6, 11, true}, Round{6, 11, false}, Round{1, 1, true}, Round{0, 0, false}}) {
    const bool is_extreme = round.least == round.most;
    if (is_extreme && !has_unknown_size) break;
    SCOPED_TRACE(text("with unknown sizes from {} to {}", round.least, round.most));
    const std::vector<Tensor> feeds = feeds_for(before, round, random);
    std::vector<const Tensor*> expected;
    try {
      expected = original.run(feeds);
    } catch (const Error&) {
      if (is_extreme) continue;  // A window, say, needs more pixels.
      throw;
    }
    const std::vector<const Tensor*> actual = rewritten.run(feeds);
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) expect_close(*actual[i], *expected[i]);
  }
}

}  // namespace

std::vector<PatternCase> read_pattern_cases(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".txt") files.insert(entry.path());
  }
  std::vector<PatternCase> cases;
  for (const std::filesystem::path& file : files) read_file_of_cases(file, cases);
  return cases;
}

void check_pattern_case(const PatternCase& example, std::span<const Pattern> patterns,
                        std::unique_ptr<runtime::Backend> backend) {
  const std::unique_ptr<Graph> before = parse_graph(example.before);
  const std::unique_ptr<Graph> after = before->clone();
  rewrite(*after, {});
  for (const std::string& name : example.earlier_patterns) {
    ASSERT_TRUE(rewrite_with(*after, named(patterns, name))) << name << " did not fire";
  }
  const std::string unchanged = outline(*after);
  const bool fired = rewrite_with(*after, named(patterns, example.pattern));
  EXPECT_EQ(fired, example.after.has_value());
  EXPECT_EQ(in_lines(outline(*after)), in_lines(example.after.value_or(unchanged)));
  expect_same_results(*before, *after, std::move(backend));
}

void expect_cases_for_each(std::span<const Pattern> patterns, const std::vector<PatternCase>& cases) {
  std::set<std::pair<std::string_view, bool>> covered;
  for (const PatternCase& example : cases) covered.emplace(example.pattern, example.after.has_value());
  for (const Pattern& pattern : patterns) {
    EXPECT_TRUE(covered.contains({pattern.name, true})) << pattern.name << " has no case in which it fires";
    EXPECT_TRUE(covered.contains({pattern.name, false})) << pattern.name << " has no case in which it must not fire";
  }
}

std::string name_of_case(const testing::TestParamInfo<PatternCase>& info) {
  std::string name = info.param.pattern + " " + info.param.title;
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

std::ostream& operator<<(std::ostream& stream, const PatternCase& example) { return stream << example.place; }

}  // namespace thaw
