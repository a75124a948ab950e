#include "many_files.h"

#include <deque>
#include <future>

#include "io/file.h"
#include "presenter.h"
#include "terminal.h"
#include "tools/files.h"

namespace thaw::cli {
namespace {

namespace fs = std::filesystem;

/// Files that are decoded while the model runs on an earlier one.
constexpr size_t kFilesAhead = 3;

void for_each_file(const Arguments& arguments, const std::vector<fs::path>& files, const tools::FileVisitor& visit) {
  for (const fs::path& file : files) tools::for_each_file(file, visit);
  if (!arguments.list.empty()) tools::for_each_listed_file(arguments.list, visit);
}

/// Absent where no one would see it, or where the list can be read only once.
std::optional<int64_t> count_files(const Arguments& arguments, const std::vector<fs::path>& files) {
  if (!ProgressBar::is_visible() || !(arguments.list.empty() || fs::is_regular_file(arguments.list)))
    return std::nullopt;
  int64_t count = 0;
  for_each_file(arguments, files, [&](const fs::path&) { ++count; });
  return count;
}

bool is_one_table(const fs::path& pattern) {
  return pattern.string().ends_with(".csv") && pattern.string().find("{}") == std::string::npos;
}

void check_target(const fs::path& pattern, const std::vector<fs::path>& files) {
  if (pattern.empty()) return;
  const size_t at = pattern.string().find("{}");
  require(at != std::string::npos || is_one_table(pattern),
          "{0}: for many files, put {{}} where each one's name is to go, as in 'out/{{}}{1}'", pattern.string(),
          pattern.extension().string());
  const fs::path target = fs::weakly_canonical(fs::absolute(pattern.string().substr(0, at) + "_"));
  for (const fs::path& file : files) {
    const bool is_inside = fs::is_directory(file) && *target.lexically_relative(fs::canonical(file)).begin() != "..";
    require(!is_inside, "{}: the results would be read as inputs, since they are in the folder {}", pattern.string(),
            file.string());
  }
}

class Pipeline {
 public:
  /// With `append`, the results go there as the rows of one table.
  Pipeline(const Arguments& arguments, const Job& job, std::optional<int64_t> total, io::Append append)
      : job_(job),
        input_(job.open_inputs()[0]),
        presenter_(arguments, job.model()),
        session_(job.model(), arguments.session),
        bar_("files", total),
        append_(std::move(append)),
        table_(job.model().outputs()) {}

  void add(const fs::path& file) {
    pending_.emplace_back(file, std::async(std::launch::async, [this, file] { return job_.read(input_, file); }));
    if (pending_.size() > kFilesAhead) finish_oldest();
  }

  int finish() {
    while (!pending_.empty()) finish_oldest();
    bar_.hide();
    require(done_ > 0, "there are no files to run");
    require(!append_ || failed_ < done_, "all {} files failed", done_);
    if (failed_ > 0) complain(text("{} of {} files failed", failed_, done_));
    return failed_ > 0 ? kBadModelOrInput : 0;
  }

 private:
  /// The rows of the table, if there is one, are left in `rows`.
  tools::FileReport run(const FedFile& file, std::string& rows) {
    if (!file.feed.note.empty()) {
      bar_.hide();
      complain(text("{}: {}", file.path.string(), file.feed.note));
    }
    Tensors feeds = job_.feeds();
    feeds[job_.model().inputs()[input_].name] = file.feed.value;
    session_.reset();  // No file's result may depend on those before it.
    const Tensors results = session_.run(feeds, job_.run_options());
    if (!append_) return presenter_.present(feeds, results, file);
    rows = presenter_.csv_rows(table_, results, tools::count_examples(feeds, results), file, file.path.string());
    return {};
  }

  void finish_oldest() {
    auto [path, decoded] = std::move(pending_.front());
    pending_.pop_front();
    tools::FileReport report;
    std::string rows;
    try {
      report = run(decoded.get(), rows);
    } catch (const Error& error) {
      report.error = error.what();
    }
    report.file = path.string();
    bar_.hide();
    if (report.error) {
      ++failed_;
      complain(report.error->starts_with(*report.file) ? *report.error : *report.file + ": " + *report.error);
    }
    append_ ? append_(rows) : print(tools::to_json(report));
    bar_.show(++done_);
  }

  const Job& job_;
  size_t input_;
  Presenter presenter_;
  Session session_;
  ProgressBar bar_;
  io::Append append_;
  tools::ResultTable table_;
  int64_t done_ = 0;
  int64_t failed_ = 0;
  std::deque<std::pair<fs::path, std::future<FedFile>>> pending_;
};

}  // namespace

int run_many(const Arguments& arguments, const Job& job, const std::vector<fs::path>& files) {
  require(!job.open_inputs().empty(), "{}: no input is left for the files", arguments.model.string());
  job.require_fed(1);
  check_target(arguments.save, files);
  check_target(arguments.draw, files);
  int status = 0;
  const auto run_all = [&](const io::Append& append) {
    Pipeline pipeline(arguments, job, count_files(arguments, files), append);
    for_each_file(arguments, files, [&](const fs::path& file) {
      refuse_overwriting(arguments.save, file);
      pipeline.add(file);
    });
    status = pipeline.finish();
  };
  is_one_table(arguments.save) ? io::write_pieces(arguments.save, run_all) : run_all(nullptr);
  return status;
}

}  // namespace thaw::cli
