#include <algorithm>

#include "io/file.h"
#include "many_files.h"
#include "presenter.h"
#include "terminal.h"
#include "tools/results.h"

namespace thaw::cli {
namespace {

std::string to_text(const tools::FileReport& report, const Model& model) {
  if (report.top || report.detections) return tools::to_text(report.top ? *report.top : *report.detections);
  std::string summary;
  for (const TensorInfo& output : model.outputs()) {
    if (report.outputs) summary += tools::summarize(output.name, report.outputs->at(output.name));
  }
  return summary;
}

}  // namespace

int run(const Arguments& arguments) {
  const NamedFeeds named(arguments);
  Job job(arguments, named);
  const std::vector<std::filesystem::path>& files = named.unnamed;
  if (!arguments.list.empty() || std::ranges::any_of(files, io::is_folder) ||
      (files.size() > 1 && job.open_inputs().size() == 1)) {
    return run_many(arguments, job, files);
  }
  job.feed_in_order(files);
  job.require_fed();
  require(job.picture().feed.channels > 0 || arguments.preparation.is_default(),
          "--size, --mean, --scale, --bgr and --crop are for a picture that thaw decodes, but none is fed");

  const Presenter presenter(arguments, job.model());
  const Tensors results = Session(job.model(), arguments.session).run(job.feeds(), job.run_options());
  tools::FileReport report = presenter.present(results, job.picture());
  if (files.size() == 1) report.file = files[0].string();
  print(arguments.json ? tools::to_json(report) : to_text(report, job.model()));
  return 0;
}

}  // namespace thaw::cli
