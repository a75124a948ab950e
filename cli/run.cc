#include <algorithm>

#include "io/file.h"
#include "many_files.h"
#include "presenter.h"
#include "table.h"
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

/// The format of a single FILE that holds the data of all open inputs. Other, where it is one input's file.
tools::DataFormat format_of_data(const Arguments& arguments, const Job& job, const std::filesystem::path& file) {
  using enum tools::DataFormat;
  const std::vector<TensorInfo> inputs = job.open_input_types();
  if (inputs.empty()) return Other;
  std::error_code absent;
  const bool is_pipe = std::filesystem::is_fifo(file, absent);
  const tools::DataFormat format = peek_format(file).value_or(is_pipe && inputs.size() > 1 ? Table : Other);
  if (!arguments.table.is_default()) return format == Spreadsheet ? Other : Table;
  if (inputs.size() > 1 || inputs[0].dtype != DType::String) return format == Spreadsheet ? Other : format;
  // A string input takes a file's bytes, unless the command line shows that examples are meant.
  const tools::DataFormat by_name = tools::data_format(file, "");
  if (by_name != Table && by_name != Json) return Other;
  if (arguments.saves_csv()) return by_name;
  if (by_name == Table)
    complain(text("{}: it is fed whole, as one string. Use --columns NAME or --lines for its rows.", file.string()));
  return Other;
}

}  // namespace

int run(const Arguments& arguments) {
  const NamedFeeds named(arguments);
  for (const auto& [name, file] : arguments.named_files) refuse_overwriting(arguments.save, file);
  Job job(arguments, named);
  const std::vector<std::filesystem::path>& files = named.unnamed;
  if (!arguments.list.empty() || std::ranges::any_of(files, io::is_folder) ||
      (files.size() > 1 && job.open_inputs().size() == 1)) {
    return run_many(arguments, job, files);
  }
  for (const auto& file : files) refuse_overwriting(arguments.save, file);
  const tools::DataFormat format =
      files.size() == 1 ? format_of_data(arguments, job, files[0]) : tools::DataFormat::Other;
  const bool is_streamed = format == tools::DataFormat::Table && (arguments.save.empty() || arguments.saves_csv());
  if (!is_streamed) {
    format == tools::DataFormat::Other ? job.feed_in_order(files) : job.feed_all(files[0]);
    job.require_fed();
  }
  require(job.picture().feed.channels > 0 || arguments.preparation.is_default(),
          "--size, --mean, --scale, --bgr and --crop are for a picture that thaw decodes, but none is fed");
  if (is_streamed) {
    run_table(arguments, job, files[0]);
    return 0;
  }

  const Presenter presenter(arguments, job.model());
  const Tensors results = Session(job.model(), arguments.session).run(job.feeds(), job.run_options());
  tools::FileReport report = presenter.present(job.feeds(), results, job.picture());
  if (files.size() == 1) report.file = files[0].string();
  print(arguments.json ? tools::to_json(report) : to_text(report, job.model()));
  return 0;
}

}  // namespace thaw::cli
