#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "lib/base/status.h"

namespace driftgate {

// A temporary folder, and running in it the driftgated that lies beside this program: alone, or as
// a fleet around a NATS server. They listen on the loopback interface, and go away with this
// object.
class TrialDaemon {
 public:
  static absl::StatusOr<std::unique_ptr<TrialDaemon>> Prepare();
  ~TrialDaemon();

  std::string Path(const std::string& name) const { return folder_ + "/" + name; }
  // Of the daemon that has the controller.
  std::string socket() const { return Path("state/api.sock"); }
  pid_t pid() const { return pid_; }
  // Of those that score flows.
  const std::vector<std::string>& scoring_sockets() const { return scoring_sockets_; }

  // These return once every daemon answers. The console is on a free port.
  absl::Status Start(std::vector<std::string> settings);
  absl::Status StartFleet(const std::string& model_path, int sensors);

 private:
  TrialDaemon() = default;

  // Returns what it has logged, once that holds `ready`.
  absl::StatusOr<std::string> Launch(const std::string& name, std::vector<std::string> command,
                                     std::string_view ready);
  absl::Status LaunchDaemon(const std::string& name, const std::vector<std::string>& settings);
  absl::StatusOr<std::string> LaunchNats();

  std::string folder_;
  pid_t pid_ = 0;
  std::vector<pid_t> children_;
  std::vector<std::string> scoring_sockets_;
};

}  // namespace driftgate
