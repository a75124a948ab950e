#include "service/dispatcher.h"

#include <algorithm>

namespace thaw::serve {
namespace {

int count_workers(const Options& options) {
  return options.workers > 0 ? std::min(options.workers, SessionPool::most_runs()) : SessionPool::most_runs();
}

Status status_of_client(const Job& job) {
  const RunOptions& stop = job.call.stop;
  if (stop.deadline && Clock::now() >= *stop.deadline)
    return {Code::DeadlineExceeded, "the deadline passed while the request waited"};
  return stop.cancellation.stop_requested() ? Status{Code::Cancelled, "the request was cancelled"} : Status();
}

size_t count_text_bytes(const Inference& inference) {
  size_t bytes = 0;
  for (const Inference::Run& run : inference.runs) {
    for (const auto& [key, feed] : run.feeds) {
      if (feed.dtype() != DType::String) continue;
      for (const std::string& value : feed.values<std::string>()) bytes += value.size();
    }
  }
  return bytes;
}

}  // namespace

Dispatcher::Dispatcher(const Options& options, const Repository& repository, Metrics& metrics)
    : capacity_(options.capacity),
      repository_(repository),
      metrics_(metrics),
      feeds_({.tensor_bytes = capacity_.total_bytes(), .memory_bytes = capacity_.total_bytes()}),
      workers_(count_workers(options)) {
  if (options.batching) batcher_.emplace(*options.batching, workers_, [this](const Jobs& jobs) { run_batch(jobs); });
  watcher_.repeat([this] { drop_unwanted(); }, std::chrono::milliseconds(20));
}

Status Dispatcher::admit(const std::shared_ptr<Job>& job) {
  const std::scoped_lock lock(mutex_);
  if (std::ssize(pending_) >= capacity_.pending_requests || pending_bytes_ + job->bytes > capacity_.total_bytes())
    return {Code::Overloaded, text("the server is overloaded, with {} requests pending", pending_.size())};
  if (*unsent_bytes_ > capacity_.total_bytes())
    return {Code::Overloaded, "the server is overloaded with answers that its clients have not read"};
  pending_[job.get()] = job;
  pending_bytes_ += job->bytes;
  return {};
}

void Dispatcher::submit(Call call, Metrics::Request labels, ReadRequest read) {
  const int64_t bytes = std::ssize(call.body);
  auto job = std::make_shared<Job>(std::move(call), std::move(labels), Clock::now(), bytes);
  if (Status status = admit(job); !status.is_ok()) {
    metrics_.count_request(job->labels, status.code, {});
    return job->call.answer({std::move(status)});
  }
  workers_.post([this, job = std::move(job), read = std::move(read)] {
    if (job->take()) read_and_run(job, read);
  });
}

void Dispatcher::drop_unwanted() {
  Jobs unwanted;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [address, job] : pending_) {
      if (!status_of_client(*job).is_ok() && job->take()) unwanted.push_back(job);
    }
  }
  for (const auto& job : unwanted) finish(*job, {status_of_client(*job)});
}

void Dispatcher::read_and_run(const std::shared_ptr<Job>& job, const ReadRequest& read) {
  const FindServable find = [&](const ModelChoice& choice) {
    std::shared_ptr<Servable> servable = repository_.find(choice);
    job->labels.model = servable->name();
    return servable;
  };
  const auto read_body = [&] {
    std::string body = std::move(job->call.body);
    job->inference = read(body, find);
    job->text.emplace(count_text_bytes(job->inference));
  };
  Status status = status_of_client(*job);
  if (status.is_ok()) status = attempt([&] { feeds_.govern(read_body); });
  if (status.code == Code::ResourceExhausted) {
    status.message = text(
        "once it is read, the request does not fit in what is left of {} bytes. That is 8 times "
        "--max_request_bytes, for all pending requests",
        capacity_.total_bytes());
  }
  if (!status.is_ok()) return finish(*job, {status});
  job->is_waiting = true;
  if ((!batcher_ || !batcher_->add(job)) && job->take()) run_alone(*job);
}

void Dispatcher::run_alone(Job& job) {
  if (const Status status = status_of_client(job); !status.is_ok()) return finish(job, {status});
  finish(job, reply_of([&] {
           const Clock::time_point start = Clock::now();
           std::vector<Tensors> results;
           results.reserve(job.inference.runs.size());
           for (const Inference::Run& run : job.inference.runs)
             results.push_back(run.signature->run(run.feeds, job.call.stop, workers_.demand()));
           metrics_.count_run(job.labels, Clock::now() - start);
           return job.inference.write(results);
         }));
}

void Dispatcher::run_batch(const Jobs& jobs) {
  const Clock::time_point start = Clock::now();
  Jobs wanted;
  int64_t rows = 0;
  for (const auto& job : jobs) {
    if (!job->take()) continue;
    metrics_.count_wait_for_batch(start - job->accepted_at);
    if (const Status status = status_of_client(*job); !status.is_ok()) {
      finish(*job, {status});
    } else {
      wanted.push_back(job);
      rows += Batcher::rows_of(*job);
    }
  }
  if (wanted.empty()) return;
  std::vector<Tensors> results;
  if (!attempt([&] { results = batcher_->run_together(wanted, workers_.demand()); }).is_ok()) {
    // One request's mistake must not fail the others, or show them its data.
    for (const auto& job : wanted) {
      job->is_waiting = true;
      workers_.post([this, job] {
        if (job->take()) run_alone(*job);
      });
    }
    return;
  }
  metrics_.count_batch(rows);
  const Clock::duration time = Clock::now() - start;
  for (size_t i = 0; i < wanted.size(); ++i) {
    Job& job = *wanted[i];
    metrics_.count_run(job.labels, time);
    finish(job, reply_of([&] { return job.inference.write({std::move(results[i])}); }));
  }
}

void Dispatcher::finish(Job& job, Reply reply) {
  metrics_.count_request(job.labels, reply.status.code, Clock::now() - job.accepted_at);
  std::string().swap(job.call.body);
  const int64_t size = std::ssize(reply.body);
  *unsent_bytes_ += size;
  reply.hold = {nullptr, [unsent = unsent_bytes_, size](void*) { *unsent -= size; }};
  {
    const std::scoped_lock lock(mutex_);
    pending_.erase(&job);
    pending_bytes_ -= job.bytes;
  }
  job.call.answer(std::move(reply));
}

}  // namespace thaw::serve
