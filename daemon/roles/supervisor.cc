#include "daemon/roles/supervisor.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <utility>

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <systemd/sd-daemon.h>

#include "lib/base/text.h"

namespace driftgate {
namespace {

// A program that a service starts inherits the variable even if its output goes elsewhere.
bool LogsToJournal() {
  const char* stream =
      std::getenv("JOURNAL_STREAM");  // NOLINT(concurrency-mt-unsafe): no threads yet.
  struct stat own{};
  return stream != nullptr && fstat(STDERR_FILENO, &own) == 0 &&
         stream == fmt::format("{}:{}", own.st_dev, own.st_ino);
}

// What the journal reads a line's priority from, as `journalctl --priority` needs.
class JournalPriority final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm&,
              spdlog::memory_buf_t& line) override {
    constexpr auto kByLevel =
        std::to_array<std::string_view>({SD_DEBUG, SD_DEBUG, SD_INFO, SD_WARNING, SD_ERR, SD_CRIT});
    line.append(kByLevel.at(message.level));
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JournalPriority>();
  }
};

}  // namespace

void Supervisor::StartLogging(const std::string& level) {
  spdlog::set_default_logger(spdlog::stderr_color_mt("driftgated"));
  spdlog::set_level(spdlog::level::from_str(level));
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  // The journal adds its own time.
  formatter->add_flag<JournalPriority>('*').set_pattern(
      LogsToJournal() ? "%*%l: %v" : "%Y-%m-%dT%H:%M:%S.%eZ %^%l%$: %v");
  spdlog::set_formatter(std::move(formatter));
}

Supervisor::Supervisor() : has_watchdog_(sd_watchdog_enabled(0, nullptr) > 0) {}

void Supervisor::Ready() { sd_notify(0, "READY=1"); }

void Supervisor::Reloading() { sd_notify(0, "RELOADING=1"); }

void Supervisor::Stopping() { sd_notify(0, "STOPPING=1"); }

void Supervisor::Alive(const std::string& status) {
  if (has_watchdog_) sd_notify(0, "WATCHDOG=1");
  Show(status);
}

void Supervisor::Failing(const absl::Status& failure) {
  if (Show(MessageOf(failure))) spdlog::error("{}", MessageOf(failure));
}

bool Supervisor::Show(const std::string& status) {
  if (std::exchange(status_, status) == status) return false;
  // A line break would begin another assignment.
  sd_notify(0, ("STATUS=" + Printable(status)).c_str());
  return true;
}

}  // namespace driftgate
