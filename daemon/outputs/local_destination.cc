#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <utility>

#include "daemon/outputs/destination.h"
#include "lib/base/file.h"
#include "lib/base/state_files.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

constexpr auto kLocalPatience = std::chrono::milliseconds(250);

class LineWriter final : public Destination {
 public:
  enum class Kind : uint8_t { kFile, kSocket };

  LineWriter(Kind kind, std::string path) : kind_(kind), path_(std::move(path)) {}
  LineWriter(const LineWriter&) = delete;
  LineWriter& operator=(const LineWriter&) = delete;
  ~LineWriter() override { Close(); }

  // A line that failed goes on where it stopped.
  absl::Status Write(std::string_view line) override {
    if (kind_ == Kind::kFile && WasRotated()) Close();
    if (descriptor_ < 0) RETURN_IF_ERROR(Open());
    while (sent_ < line.size()) {
      pollfd room{descriptor_, POLLOUT, 0};
      poll(&room, 1, kLocalPatience.count());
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

  absl::Status Open() override {
    if (kind_ == Kind::kFile) {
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

  std::chrono::milliseconds Pause(int) const override { return kLocalPatience; }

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

  const Kind kind_;
  const std::string path_;
  int descriptor_ = -1;
  // Of the line in hand.
  size_t sent_ = 0;
};

}  // namespace

std::unique_ptr<Destination> FileDestination(std::string path) {
  return std::make_unique<LineWriter>(LineWriter::Kind::kFile, std::move(path));
}

std::unique_ptr<Destination> SocketDestination(std::string path) {
  return std::make_unique<LineWriter>(LineWriter::Kind::kSocket, std::move(path));
}

}  // namespace driftgate
