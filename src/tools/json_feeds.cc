#include "tools/json_feeds.h"

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "core/concerning.h"
#include "graph/type.h"
#include "tools/tables/elements.h"
#include "tools/text.h"

namespace thaw::tools {
namespace {

using Document = nlohmann::json;
using Items = std::vector<const Document*>;

/// Of two equal keys the parser would silently keep one. Its own callback takes quadratic time on a list of objects.
class StructureChecker : public nlohmann::json_sax<Document> {
 public:
  bool start_object(size_t /*size*/) override { return open(); }
  bool start_array(size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& key) override {
    if (!keys_.back().insert(key).second) fail("an object has the key {} twice", quoted_cell(key));
    return true;
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const std::string& /*digits*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  /// The parser meets it again, and reports it.
  bool parse_error(size_t /*at*/, const std::string& /*token*/, const Document::exception& /*error*/) override {
    return false;
  }

 private:
  bool open() {
    require(std::ssize(keys_) < kMostAxes, "its lists lie more than {} deep", kMostAxes);
    keys_.emplace_back();
    return true;
  }

  bool close() {
    keys_.pop_back();
    return true;
  }

  /// Those of each list and object that is open.
  std::vector<std::set<std::string>> keys_;
};

Document parse(std::string_view content) {
  try {
    StructureChecker checker;
    Document::sax_parse(content, &checker);
    return Document::parse(content);
  } catch (const Document::exception& error) {
    const std::string_view message = error.what();
    fail("this is not valid JSON: {}", message.substr(message.find("] ") + 2));
  }
}

/// Several values, each on its line, are the items of a list.
Document parse_document(std::string_view content) {
  std::vector<std::string> lines;
  std::istringstream stream{std::string(content)};
  for (std::string line; std::getline(stream, line);) lines.push_back(std::move(line));
  const auto is_blank = [](const std::string& line) { return line.find_first_not_of(" \t\r") == std::string::npos; };
  const auto first = std::ranges::find_if_not(lines, is_blank);
  if (first == lines.end() || std::all_of(first + 1, lines.end(), is_blank) || !Document::accept(*first))
    return parse(content);
  Document list = Document::array();
  for (size_t i = 0; i < lines.size(); ++i) {
    if (!is_blank(lines[i])) list.push_back(concerning(text("line {}", i + 1), [&] { return parse(lines[i]); }));
  }
  return list;
}

class TensorReader {
 public:
  explicit TensorReader(const TensorInfo& input) : input_(input), elements_(input.dtype) {}

  /// The tensor whose first axis has these items.
  Tensor read(const Items& items) {
    shape_ = {std::ssize(items)};
    for (const Document* item = items.empty() ? nullptr : items[0]; item && item->is_array();
         item = item->empty() ? nullptr : &item->front())
      shape_.push_back(std::ssize(*item));
    for (position_ = {0}; const Document* item : items) {
      add(*item);
      ++position_[0];
    }
    return elements_.take(shape_);
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    fail("input '{}' at {}: {}", input_.name, position_, cause);
  }

  void add(const Document& value) {
    if (position_.size() == shape_.size()) return add_element(value);
    const int64_t size = shape_[position_.size()];
    if (!value.is_array() || std::ssize(value) != size) refuse(text("a list of {} is needed, as in the first", size));
    position_.push_back(0);
    for (const Document& item : value) {
      add(item);
      ++position_.back();
    }
    position_.pop_back();
  }

  void add_element(const Document& value) {
    const bool wants_text = input_.dtype == DType::String;
    if (wants_text ? !value.is_string() : !value.is_number() && !value.is_boolean())
      refuse(text("{} is needed, but this is a JSON {}", wants_text ? "a string" : "a number", value.type_name()));
    try {
      elements_.add(wants_text ? value.get<std::string>() : value.dump());
    } catch (const Error& error) {
      rethrow_if_exhausted(error);
      refuse(error.what());
    }
  }

  const TensorInfo& input_;
  Elements elements_;
  Shape shape_;
  Ints position_;
};

/// Axes of size 1 may be left out: the last ones of many examples, and the first ones of a single example.
Tensor with_missing_axes(const TensorInfo& input, const Tensor& tensor, bool is_batch) {
  if (!input.shape || std::ssize(*input.shape) <= tensor.rank()) return tensor;
  const int64_t missing = std::ssize(*input.shape) - tensor.rank();
  for (int64_t in_front = 0; in_front <= (is_batch ? 0 : missing); ++in_front) {
    Shape shape = tensor.shape();
    shape.insert(shape.begin(), in_front, 1);
    shape.resize(input.shape->size(), 1);
    const bool ends_in_ones = std::all_of(input.shape->begin() + in_front + tensor.rank(), input.shape->end(),
                                          [](int64_t size) { return size == 1; });
    // [1, 2, 3] for [?,?,1] is one series, and not three of one step.
    const bool splits_series = !is_batch && in_front == 0 && tensor.rank() == 1 && missing > 1;
    if (ends_in_ones && !splits_series && compatible(input.shape, shape)) return tensor.reshaped(shape);
  }
  return tensor;
}

Tensor tensor_of(const TensorInfo& input, const Document& value) {
  if (!value.is_array()) return with_missing_axes(input, TensorReader(input).read({&value}).reshaped({}), false);
  Items items;
  for (const Document& item : value) items.push_back(&item);
  return with_missing_axes(input, TensorReader(input).read(items), false);
}

const Document& member(const Document& object, const std::string& name, std::string_view which) {
  require(object.is_object() && object.contains(name), "{} has no key '{}'. Name the keys as the inputs.", which, name);
  return object[name];
}

}  // namespace

Batch json_feeds(const std::vector<TensorInfo>& inputs, std::string_view content) {
  const Document document = parse_document(content);
  const Document* root = &document;
  for (const char* wrapper : {"instances", "inputs"}) {
    if (document.is_object() && document.contains(wrapper) &&
        std::ranges::count(inputs, wrapper, &TensorInfo::name) == 0)
      root = &document[wrapper];
  }
  const bool has_records = root->is_array() && !root->empty() && root->front().is_object();
  Tensors feeds;
  for (const TensorInfo& input : inputs) {
    if (has_records) {
      Items items;
      for (const Document& example : *root)
        items.push_back(&member(example, input.name, text("item {}", items.size() + 1)));
      feeds[input.name] = with_missing_axes(input, TensorReader(input).read(items), true);
    } else {
      require(root->is_object() || inputs.size() == 1, "several inputs need an object with a key for each");
      feeds[input.name] = tensor_of(input, root->is_object() ? member(*root, input.name, "the object") : *root);
    }
  }
  return {.feeds = std::move(feeds), .examples = has_records ? std::ssize(*root) : 1};
}

Tensor literal_feed(const TensorInfo& input, const std::string& value) {
  if (input.dtype == DType::String)
    return scalar_tensor(value).reshaped(Shape(input.shape ? input.shape->size() : 0, 1));
  // Plain numbers are read as a table's are, which allows .5 and True.
  if (value.find('[') == std::string::npos) {
    Elements elements(input.dtype);
    std::istringstream stream(value + ',');
    for (std::string cell; std::getline(stream >> std::ws, cell, ',');)
      elements.add(cell.substr(0, cell.find_last_not_of(' ') + 1));
    return with_missing_axes(input, elements.take(elements.size() == 1 ? Shape{} : Shape{elements.size()}), false);
  }
  return tensor_of(input, parse(value));
}

}  // namespace thaw::tools
