#include "io/numpy.h"
#include "io/picture.h"
#include "job.h"
#include "tools/results.h"
#include "tools/text.h"

namespace thaw::cli {
namespace {

void require_all_fed(const Job& job) {
  std::vector<std::string> unfed;
  for (const TensorInfo& input : job.model.inputs()) {
    if (!job.feeds.contains(input.name)) unfed.push_back(text("'{}' ({})", input.name, tools::type_text(input)));
  }
  require(unfed.empty(), "nothing is fed to {}. Give a file for each input, in order or with --input NAME=FILE.",
          join(unfed, ", "));
}

}  // namespace

std::string run(const Arguments& arguments) {
  const Job job = load_job(arguments);
  const std::vector<TensorInfo>& outputs = job.model.outputs();
  const bool as_picture = arguments.save.string().ends_with(".png");
  require(!as_picture || outputs.size() == 1, "a PNG holds one output, but there are {}. Choose one with --output.",
          outputs.size());

  naming_the_model(arguments, [&] { require_all_fed(job); });
  const Tensors results = Session(job.model, arguments.session).run(job.feeds);

  std::string summary;
  if (arguments.save.empty()) {
    for (const TensorInfo& output : outputs) summary += tools::summarize(output.name, results.at(output.name));
  } else if (as_picture) {
    io::write_png(arguments.save, tools::to_pixels(outputs[0].name, results.at(outputs[0].name)));
  } else {
    io::write_npz(arguments.save, results);
  }
  return summary;
}

}  // namespace thaw::cli
