#include "presenter.h"

#include <utility>

#include "io/file.h"
#include "io/numpy.h"
#include "media/picture.h"
#include "terminal.h"
#include "tools/pictures/boxes.h"

namespace thaw::cli {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kDefaultTop = 5;
constexpr float kDefaultThreshold = 0.5F;

/// `{}` stands for the source's path, which is kept from leading out of the pattern's folder.
fs::path target_for(const fs::path& pattern, const fs::path& source) {
  std::string name = pattern.string();
  const size_t at = name.find("{}");
  if (at == std::string::npos) return pattern;
  require(!source.empty(), "{}: no picture is fed whose name could take the place of {{}}", name);
  fs::path inside;
  for (const fs::path& part : source.lexically_normal().relative_path()) inside /= part == ".." ? "__" : part;
  fs::path target = name.replace(at, 2, inside.string());
  std::error_code reported_by_the_write;
  fs::create_directories(target.parent_path(), reported_by_the_write);
  return target;
}

}  // namespace

void refuse_overwriting(const fs::path& target, const fs::path& fed) {
  std::error_code absent;
  require(!target.string().ends_with(".csv") || !fs::equivalent(target, fed, absent),
          "{}: the results would replace the file that they come from. Save them under another name.", target.string());
}

Presenter::Presenter(const Arguments& arguments, const Model& model)
    : arguments_(arguments),
      model_(model),
      labels_(arguments.labels.empty() ? tools::Labels() : tools::read_labels(arguments.labels)) {
  require(!arguments.save.string().ends_with(".png") || model.outputs().size() == 1,
          "a PNG holds one output, but there are {}. Choose one with --output.", model.outputs().size());
}

tools::FileReport Presenter::interpret(const Tensors& results, const FedFile& source) const {
  tools::FileReport report;
  const auto labeller = [this](std::optional<int64_t> classes) {
    tools::ClassNames named = tools::name_classes(labels_, classes);
    if (!named.doubt.empty() && !std::exchange(has_doubted_labels_, true))
      complain(text("{}: {}", arguments_.labels.string(), named.doubt));
    return std::move(named.names);
  };
  const bool has_labels = !arguments_.labels.empty();
  if (!arguments_.draw.empty() || arguments_.threshold ||
      (has_labels && !arguments_.top && tools::has_detections(results))) {
    report.detections =
        tools::detections(results, arguments_.threshold.value_or(kDefaultThreshold), labeller, source.feed.seen);
  } else if (has_labels || arguments_.top) {
    report.top =
        tools::top_classes(results, arguments_.top.value_or(kDefaultTop), labeller, tools::count_labels(labels_));
    const bool is_one_score = results.size() == 1 && results.begin()->second.size() == 1;
    if (is_one_score && tools::count_labels(labels_) == 2 && !std::exchange(has_doubted_labels_, true))
      complain("the one score is taken as the second label's probability. If it is a logit, leave out --labels.");
  } else {
    report.outputs = results;
  }
  if (!arguments_.draw.empty()) draw(*report.detections, source);
  return report;
}

std::string Presenter::csv_rows(tools::ResultTable& table, const Tensors& results, int64_t examples,
                                const FedFile& source, const std::optional<std::string>& file) const {
  std::string rows;
  for (int64_t i = 0; i < examples; ++i) {
    tools::FileReport example = interpret(tools::example_of(results, i, examples), source);
    example.file = file;
    if (example.top && !arguments_.top && !example.top->empty()) example.top->resize(1);
    rows += table.rows(example);
  }
  return rows;
}

tools::FileReport Presenter::present(const Tensors& feeds, const Tensors& results, const FedFile& source) const {
  if (arguments_.save.empty()) return interpret(results, source);
  tools::FileReport report = arguments_.saves_csv() ? tools::FileReport() : interpret(results, source);
  report.outputs.reset();
  report.saved = target_for(arguments_.save, source.path).string();
  if (arguments_.saves_csv()) {
    tools::ResultTable table(model_.outputs());
    io::write_file(*report.saved, csv_rows(table, results, tools::count_examples(feeds, results), source, {}));
  } else {
    save(results, source, *report.saved);
  }
  return report;
}

void Presenter::save(const Tensors& results, const FedFile& source, const fs::path& target) const {
  if (!target.string().ends_with(".png")) return io::write_npz(target, results);
  const auto& [name, tensor] = *results.begin();
  const tools::Pixels pixels = tools::to_pixels(name, tensor, arguments_.preparation, source.feed.channels);
  media::write_png(target, pixels.picture);
  if (pixels.was_stretched && arguments_.preparation.scale.empty() &&
      source.feed.channels == pixels.picture.shape()[2]) {
    complain(text("'{}' stays within -1 to 1, but was fed 0 to 255. If {} looks wrong, try --scale 1/255.", name,
                  target.string()));
  }
}

void Presenter::draw(const tools::Findings& findings, const FedFile& source) const {
  const bool is_encoded = source.feed.value.dtype() == DType::String;
  require(source.feed.channels > 0 || is_encoded, "--draw needs a picture to draw on, but none is fed");
  // A graph that decodes the picture itself does not turn it.
  Tensor picture = media::read_picture(source.path, {.channels = 3, .upright = !is_encoded});
  tools::draw_boxes(findings, picture);
  media::write_png(target_for(arguments_.draw, source.path), picture);
}

}  // namespace thaw::cli
