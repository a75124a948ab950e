#include "table.h"

#include "core/concerning.h"
#include "io/file.h"
#include "presenter.h"
#include "terminal.h"
#include "tools/text.h"

namespace thaw::cli {
namespace {

namespace fs = std::filesystem;

/// As in Keras's predict, so that a model that pads each batch gives the same.
constexpr int64_t kBatch = 32;

/// A feed that holds one example, beside the table, can be paired with only one of its examples at a time.
bool has_single_example(const Job& job) {
  return std::ranges::any_of(job.feeds(), [&](const auto& feed) { return job.holds_single_example(feed.first); });
}

class TableRun {
 public:
  TableRun(const Arguments& arguments, const Job& job, const fs::path& file)
      : arguments_(arguments),
        job_(job),
        name_(file.string()),
        stream_(io::open_for_reading(file)),
        examples_(concerning(
            name_, [&] { return tools::ExampleReader(stream_.get(), job.open_input_types(), arguments.table); })),
        presenter_(arguments, job.model()),
        session_(job.model(), arguments.session),
        table_(job.model().outputs()) {}

  void run(const io::Append& append) {
    const int64_t size = examples_.fixed_batch().value_or(has_single_example(job_) ? 1 : kBatch);
    std::error_code is_pipe;
    const std::uintmax_t bytes = fs::file_size(name_, is_pipe);
    if (!examples_.note().empty()) complain(text("{}: {}", name_, examples_.note()));
    ProgressBar bar("rows", std::nullopt);
    while (true) {
      tools::Batch batch = concerning(name_, [&] { return examples_.next(size); });
      if (batch.examples == 0) return;
      const std::string rows = concerning(text("{}, rows {} to {}", name_, batch.first_row, batch.last_row),
                                          [&] { return run_batch(batch); });
      if (!arguments_.saves_csv() && is_terminal_output()) bar.hide();
      append(rows);
      if (!is_pipe) bar.expect(examples_.table().estimate_rows(bytes));
      bar.show(batch.last_row);
    }
  }

 private:
  std::string run_batch(tools::Batch& batch) {
    batch.feeds.insert(job_.feeds().begin(), job_.feeds().end());
    const Tensors results = session_.run(batch.feeds, job_.run_options());
    if (arguments_.saves_csv() || !arguments_.json) return presenter_.csv_rows(table_, results, batch.examples, {}, {});
    std::string lines;
    for (int64_t i = 0; i < batch.examples; ++i)
      lines += tools::to_json(presenter_.interpret(tools::example_of(results, i, batch.examples), {}));
    return lines;
  }

  const Arguments& arguments_;
  const Job& job_;
  std::string name_;
  io::Stream stream_;
  tools::ExampleReader examples_;
  Presenter presenter_;
  Session session_;
  tools::ResultTable table_;
};

}  // namespace

void run_table(const Arguments& arguments, const Job& job, const fs::path& file) {
  TableRun table(arguments, job, file);
  if (!arguments.saves_csv()) {
    const bool may_steer = is_terminal_output();
    return table.run(
        [&](std::string_view rows) { print(may_steer ? tools::harmless_message(rows, "") : std::string(rows)); });
  }
  io::write_pieces(arguments.save, [&](const io::Append& append) { table.run(append); });
  if (arguments.json) print(tools::to_json(tools::FileReport{.file = file.string(), .saved = arguments.save.string()}));
}

}  // namespace thaw::cli
