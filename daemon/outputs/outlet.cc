#include "daemon/outputs/outlet.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include <spdlog/spdlog.h>

#include "lib/base/file.h"
#include "lib/base/state_files.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

constexpr auto kOutletPatience = std::chrono::milliseconds(250);
constexpr auto kOutletGrace = std::chrono::seconds(2);

// The far end of an outlet.
class LineWriter {
 public:
  LineWriter(Outlet::Kind kind, std::string path) : kind_(kind), path_(std::move(path)) {}
  LineWriter(const LineWriter&) = delete;
  LineWriter& operator=(const LineWriter&) = delete;
  ~LineWriter() { Close(); }

  // After a failure, give the same line again: it goes on where it stopped.
  absl::Status Write(std::string_view line) {
    if (kind_ == Outlet::Kind::kFile && WasRotated()) Close();
    if (descriptor_ < 0) RETURN_IF_ERROR(Open());
    while (sent_ < line.size()) {
      pollfd room{descriptor_, POLLOUT, 0};
      poll(&room, 1, kOutletPatience.count());
      const ssize_t written = write(descriptor_, line.data() + sent_, line.size() - sent_);
      if (written >= 0) {
        sent_ += written;
        continue;
      }
      if (errno == EAGAIN) return absl::UnavailableError(Printable(path_) + " is not being read");
      const bool may_go_on = errno == ENOSPC || errno == EDQUOT;
      const absl::Status failed = FileError("write", path_);
      if (!may_go_on) Close();
      return failed;
    }
    sent_ = 0;
    return absl::OkStatus();
  }

  absl::Status Open() {
    if (kind_ == Outlet::Kind::kFile) {
      RETURN_IF_ERROR(RefuseStateFile(path_));
      descriptor_ =
          open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0640);
      return descriptor_ >= 0 ? absl::OkStatus() : FileError("open", path_);
    }
    sockaddr_un address{.sun_family = AF_UNIX};
    path_.copy(address.sun_path, sizeof(address.sun_path) - 1);
    descriptor_ = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0)
      return absl::OkStatus();
    const absl::Status failed = FileError("connect to", path_);
    Close();
    return failed;
  }

 private:
  bool WasRotated() const {
    struct stat named{};
    struct stat held{};
    return descriptor_ >= 0 &&
           (stat(path_.c_str(), &named) != 0 || fstat(descriptor_, &held) != 0 ||
            named.st_ino != held.st_ino || named.st_dev != held.st_dev);
  }

  void Close() {
    if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
    sent_ = 0;
  }

  const Outlet::Kind kind_;
  const std::string path_;
  int descriptor_ = -1;
  // Of the line in hand.
  size_t sent_ = 0;
};

}  // namespace

class Outlet::Queue {
 public:
  Queue(std::string name, const std::string& path) {
    status_.set_name(std::move(name));
    status_.set_path(ValidUtf8(path));
  }

  void Push(std::string line, int64_t number) {
    const std::lock_guard lock(mutex_);
    if (bytes_ + line.size() > kMaxQueuedBytes) return status_.set_dropped(status_.dropped() + 1);
    bytes_ += line.size();
    lines_.emplace_back(std::move(line), number);
    changed_.notify_all();
  }

  void Drain(Kind kind, const std::string& path) {
    LineWriter writer(kind, path);
    // So that a wrong path shows before the first alert is due.
    absl::Status result = writer.Open();
    std::unique_lock lock(mutex_);
    while (!abandoned_) {
      Note(result);
      if (!result.ok()) {
        if (closing_) break;
        changed_.wait_for(lock, kOutletPatience, [&] { return closing_; });
      }
      changed_.wait(lock, [&] { return closing_ || !lines_.empty(); });
      if (lines_.empty()) break;
      // Adding to a deque moves nothing that is in it.
      const auto& [line, number] = lines_.front();
      lock.unlock();
      result = writer.Write(line);
      lock.lock();
      if (!result.ok()) continue;
      bytes_ -= line.size();
      written_through_ = std::max(written_through_, number);
      lines_.pop_front();
      changed_.notify_all();
      status_.set_written(status_.written() + 1);
    }
    drained_ = true;
    changed_.notify_all();
  }

  void Flush() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, kOutletGrace,
                      [&] { return lines_.empty() || !status_.problem().empty(); });
  }

  int64_t written_through() const {
    const std::lock_guard lock(mutex_);
    return written_through_;
  }

  // Whether Drain has returned.
  bool Close() {
    std::unique_lock lock(mutex_);
    closing_ = true;
    changed_.notify_all();
    abandoned_ = !changed_.wait_for(lock, kOutletGrace, [&] { return drained_; });
    if (!lines_.empty())
      spdlog::warn("{}: {} not written", status_.name(), Counted(std::ssize(lines_), "line"));
    return drained_;
  }

  v1::OutputStatus Describe() const {
    const std::lock_guard lock(mutex_);
    v1::OutputStatus status = status_;
    status.set_queued(std::ssize(lines_));
    return status;
  }

 private:
  void Note(const absl::Status& result) {
    const std::string problem = MessageOf(result);
    if (problem == status_.problem()) return;
    status_.set_problem(problem);
    spdlog::warn("{}: {}", status_.name(), result.ok() ? "it works again" : problem);
  }

  // Guards all that follows.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  v1::OutputStatus status_;
  std::deque<std::pair<std::string, int64_t>> lines_;
  int64_t written_through_ = 0;
  size_t bytes_ = 0;
  bool closing_ = false;
  bool drained_ = false;
  bool abandoned_ = false;
};

Outlet::Outlet(Kind kind, std::string name, std::string path)
    : kind_(kind),
      queue_(std::make_shared<Queue>(std::move(name), path)),
      thread_(&Queue::Drain, queue_, kind, std::move(path)) {}

Outlet::~Outlet() {
  if (queue_->Close()) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

void Outlet::Write(std::string_view prefix, const std::string& line, int64_t number) {
  queue_->Push(kind_ == Kind::kFile ? line + "\n" : std::string(prefix) + line, number);
}

int64_t Outlet::written_through() const { return queue_->written_through(); }

void Outlet::Flush() { queue_->Flush(); }

v1::OutputStatus Outlet::Describe() const { return queue_->Describe(); }

}  // namespace driftgate
